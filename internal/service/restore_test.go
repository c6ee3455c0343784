package service

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/team"
)

func withStoredSnapshot(c *cluster.Cluster) {
	c.Snapshots = []cluster.Snapshot{{ID: "kept", Kind: cluster.Manual, TakenAt: now(), Storage: "main", Key: "kept"}}
}

func TestOnlyOwnersDeleteSnapshots(t *testing.T) {
	y := newYard(t)
	creator := y.staff("creator", team.Member)
	y.stillShop(creator, cheapSpec("shop", 0))
	y.tamper(withStoredSnapshot)

	assert.Equal(t, Forbidden, kindOf(y.DeleteSnapshot(t.Context(), creator, "shop", "kept")))
	assert.False(t, y.storedShop().Snapshot("kept").Doomed)
	assert.Len(t, y.refusedDeeds(), 1)
	require.NoError(t, y.DeleteSnapshot(t.Context(), y.staff("owner", team.Owner), "shop", "kept"))
	assert.True(t, y.storedShop().Snapshot("kept").Doomed)
}

func TestARestoreIsRefusedIfItsSnapshotWentDuringTheSurvey(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, cheapSpec("shop", 0))
	y.tamper(withStoredSnapshot)
	surveyed := y.storedShop()
	start := func() error {
		return y.startRestore(y.admin, surveyed, "cluster.restore", RestorePreview{Snapshot: surveyed.Snapshots[0]})
	}

	y.tamper(func(c *cluster.Cluster) { c.Snapshots[0].Doomed = true })
	require.ErrorContains(t, start(), "no copy that could be restored")
	y.tamper(func(c *cluster.Cluster) { c.Snapshots = nil })
	require.ErrorContains(t, start(), "has just been deleted")
	assert.Nil(t, y.storedShop().Restore)
}

func TestTheGuidePassesOverTheStateThatWasRolledBack(t *testing.T) {
	good := cluster.Snapshot{ID: "good", TakenAt: now().Add(-time.Hour), Key: "good"}
	undone := cluster.Snapshot{ID: "undone", Kind: cluster.Safety, Note: cluster.BeforeRestore, TakenAt: now(), Key: "undone"}
	assert.Equal(t, "good", adviseSnapshot(surveyed("X"), []cluster.Snapshot{good, undone}).Snapshot.ID)
	good.Doomed = true
	assert.Equal(t, "undone", adviseSnapshot(surveyed("X"), []cluster.Snapshot{good, undone}).Snapshot.ID)
}

func TestOnlyARestoreAsksTheCloudAndOnlyAboutASilentServer(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	require.NoError(t, second(y.apply(y.admin, cheapSpec("shop", 0))))
	require.Eventually(t, func() bool { return y.storedShop().Status.Phase == cluster.Ready }, time.Minute, 50*time.Millisecond)
	require.NoError(t, y.PauseCluster(ctx, y.admin, "shop"))
	y.tamper(withStoredSnapshot)
	server := y.storedShop().Nodes[0]
	credentials, err := y.store.Credentials(SandboxAccount)
	require.NoError(t, err)
	lookUps := func() int {
		return len(slices.DeleteFunc(y.box.Hetzner().Project(credentials.Token).Calls(), func(c hetzner.Call) bool {
			return c.Method != http.MethodGet || !strings.HasSuffix(c.Path, "/servers/"+server.MachineID)
		}))
	}
	lost := func() []Server {
		p, err := y.PreviewRestore(ctx, y.admin, "shop", RestoreRequest{Snapshot: "kept"})
		require.NoError(t, err)
		return p.Lost
	}
	before := lookUps()
	assert.Empty(t, lost())
	assert.Equal(t, before, lookUps(), "the server answers")

	console := hcloud.NewClient(hcloud.WithEndpoint(y.box.Endpoint()), hcloud.WithToken(credentials.Token), hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(10 * time.Millisecond)}))
	machine, _, err := console.Server.GetByName(ctx, server.Name)
	require.NoError(t, err)
	deletion, _, err := console.Server.DeleteWithResult(ctx, machine)
	require.NoError(t, err)
	require.NoError(t, console.Action.WaitFor(ctx, deletion.Action))
	silent := lost()
	require.Len(t, silent, 1)
	assert.True(t, silent[0].Gone)
	assert.Equal(t, before+1, lookUps())

	guide, err := y.Recovery(ctx, y.staff("viewer", team.Viewer), "shop")
	require.NoError(t, err)
	assert.Equal(t, RestoreSnapshot, guide.Recommended, "the listing has learnt from that look-up")
	assert.Equal(t, before+1, lookUps(), "the guide asks for none")
}

func TestWatchersShareASurveyForAFewSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var surveys sharedSurveys
		var asked atomic.Int32
		ask := func(ctx context.Context) []Server {
			asked.Add(1)
			time.Sleep(time.Second)
			assert.NotEqual(t, context.Canceled, ctx.Err(), "the first caller's leaving does not end it")
			return surveyed("H")
		}
		left, leave := context.WithCancel(t.Context())
		leave()
		assert.Empty(t, surveys.join(left, "shop", ask))
		var watchers sync.WaitGroup
		for range 5 {
			watchers.Go(func() { assert.Len(t, surveys.join(t.Context(), "shop", ask), 1) })
		}
		watchers.Wait()
		time.Sleep(surveyLasts / 2)
		surveys.join(t.Context(), "shop", ask)
		assert.EqualValues(t, 1, asked.Load())

		time.Sleep(surveyLasts)
		surveys.join(t.Context(), "shop", ask)
		surveys.join(t.Context(), "other", ask)
		assert.EqualValues(t, 3, asked.Load())
	})
}

func TestWorkAskedOfAPausedClusterIsSaidToWait(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, cheapSpec("shop", 1))
	require.NoError(t, y.ActOnNode(t.Context(), y.admin, "shop", NodeRequest{Node: "web-0", Action: cluster.DrainNode}))
	require.Eventually(t, func() bool { return y.storedShop().Status.Phase == cluster.Blocked }, time.Minute, 20*time.Millisecond)
	assert.Contains(t, y.storedShop().Status.Message, "Paused. The work that is left waits until you resume")
}
