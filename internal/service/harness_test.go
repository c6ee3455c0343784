package service

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud/providers"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/store"
)

const adminEmail, adminPassword, here = "admin@example.com", "a long enough password", "192.0.2.1"

// yard is the service over a real store and engine, with the sandbox as its one account.
type yard struct {
	*Service
	t     *testing.T
	box   *sandboxtest.Server
	admin Actor
}

func unclaimedYard(t *testing.T) *yard {
	t.Helper()
	db, err := store.Open(t.TempDir(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	box := sandboxtest.Start(t, 100)
	require.NoError(t, EnsureSandbox(db, box.URL))
	log, broker := slog.New(slog.DiscardHandler), new(events.Broker)
	connect := providers.Connector(db)
	eng := engine.New(db, broker, connect, log)
	t.Cleanup(eng.Close)
	require.NoError(t, eng.Resume())
	return &yard{Service: New(db, eng, broker, connect, log), t: t, box: box}
}

func newYard(t *testing.T) *yard {
	t.Helper()
	y := unclaimedYard(t)
	session, err := y.Claim(t.Context(), y.SetupToken(), adminEmail, adminPassword, here)
	require.NoError(t, err)
	y.admin, err = y.ActorForSession(t.Context(), session.Token, here)
	require.NoError(t, err)
	return y
}

func (y *yard) parse(spec string) cluster.Document {
	y.t.Helper()
	doc, err := cluster.Parse([]byte(spec))
	require.NoError(y.t, err)
	return doc
}

func (y *yard) apply(actor Actor, spec string) (ClusterInfo, error) {
	y.t.Helper()
	return y.ApplyCluster(y.t.Context(), actor, y.parse(spec), Precondition{})
}

// locations lists the fields that an error finds fault with.
func locations(err error) []string {
	problems, _ := errors.AsType[cluster.Problems](err)
	var fields []string
	for _, p := range problems {
		fields = append(fields, p.Location)
	}
	return fields
}
