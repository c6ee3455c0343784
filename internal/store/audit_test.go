package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/notify"
)

func TestAFloodPushesOutOnlyItsLike(t *testing.T) {
	s, err := Open(t.TempDir(), "")
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.AppendAudit(audit.Entry{Action: "cluster.create", Target: "deed"}))
	require.NoError(t, s.AppendAudit(audit.Entry{Action: "cluster.edit", Target: "pushed out", Refused: true}))
	require.NoError(t, s.AppendAudit(audit.Entry{Action: "kubernetes.write", Target: "write"}))
	small := auditLane{auditRefusals.table, 2 * auditChunk}
	want := []string{"write", "deed"}
	require.NoError(t, s.db.Update(func(tx *bolt.Tx) error {
		for i := range int(small.kept) {
			want = append([]string{strconv.Itoa(i)}, want...)
			require.NoError(t, small.add(tx, audit.Entry{Target: want[0], Refused: true}))
		}
		return nil
	}))
	var got []string
	require.NoError(t, s.WalkAudit(0, func(e *audit.Entry) bool {
		got = append(got, e.Target)
		return true
	}))
	assert.Equal(t, want, got)
}

func TestOneActorsFloodLeavesTheHistoryOfOthers(t *testing.T) {
	s, err := Open(t.TempDir(), "")
	require.NoError(t, err)
	defer s.Close()
	const burst, flood = 2, 6
	s.auditRate = auth.NewLimiter(burst, time.Hour)
	for lane, entry := range map[auditLane]audit.Entry{
		auditDeeds: {Action: "token.create"}, auditRefusals: {Refused: true}, auditGateway: {Action: "kubernetes.write"},
	} {
		// The lane has room for the admin's entry and one burst.
		require.NoError(t, s.db.Update(func(tx *bolt.Tx) error { return lane.bucket(tx).SetSequence(lane.kept - 1 - burst) }))
		entry.Actor = "admin"
		require.NoError(t, s.AppendAudit(entry))
		entry.Actor = "viewer"
		for range flood {
			require.NoError(t, s.AppendAudit(entry))
		}
	}
	kept := map[string]int{}
	require.NoError(t, s.WalkAudit(0, func(e *audit.Entry) bool {
		kept[e.Actor]++
		return true
	}))
	assert.Equal(t, map[string]int{"admin": 3, "viewer": 3 * flood}, kept)
}

func TestTheOutboxIsBoundedAndSurvivesARestart(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, "")
	require.NoError(t, err)
	require.NoError(t, s.CreateWebhook(&notify.Webhook{ID: "id", Name: "ops", Kinds: notify.Kinds()}, &notify.Target{}))
	var events []notify.Event
	for i := range KeptDeliveries + 5 {
		events = append(events, notify.Event{Kind: notify.Ready, Text: strconv.Itoa(i)})
	}
	require.NoError(t, s.Announce(nil, events))
	require.NoError(t, s.Close())
	s, err = Open(dir, "")
	require.NoError(t, err)
	defer s.Close()
	waiting, err := s.Outbox("id")
	require.NoError(t, err)
	require.Len(t, waiting, KeptDeliveries)
	assert.Equal(t, "5", waiting[0].Event.Text)
}
