package service

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/team"
)

// runChore runs one of Run's chores until the test ends.
func (y *yard) runChore(chore func(context.Context)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		chore(y.t.Context())
	}()
	y.t.Cleanup(func() { <-done })
}

func TestAnExpiredClusterGoesAfterItsWarning(t *testing.T) {
	y := newYard(t)
	messages, _ := y.webhookReceiver(NewWebhook{Name: "ops"})
	y.runChore(y.keepExpiry)
	y.runChore(y.keepNotifying)
	_, err := y.apply(y.admin, "{name: brief, account: sandbox, expiresAfter: 2s, expiryVolumes: delete}")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := y.Cluster(t.Context(), y.admin, "brief")
		return kindOf(err) == NotFound
	}, time.Minute, 20*time.Millisecond)

	warning := <-messages
	for warning.event.Kind != "expiring" {
		warning = <-messages
	}
	page, err := y.AuditTrail(t.Context(), y.admin, AuditQuery{Action: "cluster.expire", Actor: "k3yard"}, "", 10)
	require.NoError(t, err)
	require.Len(t, page.Entries, 1)
	assert.Contains(t, page.Entries[0].Detail, "delete its volumes")
	assert.True(t, warning.event.Time.Before(page.Entries[0].Time))
}

func TestALastSecondExtensionOrProtectionWins(t *testing.T) {
	y := newYard(t)
	for name, rescue := range map[string]func() (ClusterInfo, error){
		"extended": func() (ClusterInfo, error) { return y.ExtendCluster(t.Context(), y.admin, "extended", "") },
		"guarded": func() (ClusterInfo, error) {
			return y.apply(y.admin, "{name: guarded, account: sandbox, expiresAfter: 1d, protect: true}")
		},
	} {
		c, err := y.apply(y.admin, "{name: "+name+", account: sandbox, expiresAfter: 1d}")
		require.NoError(t, err)
		require.NoError(t, y.stepExpiry(c.Cluster, c.Expiry.WarnAt, c.CreatedAt))
		seen, err := y.store.Cluster(name)
		require.NoError(t, err)
		require.NotZero(t, seen.Expiry.WarnedAt)
		_, err = rescue()
		require.NoError(t, err)
		require.NoError(t, y.stepExpiry(seen, seen.Expiry.At, c.CreatedAt))
		stored, err := y.store.Cluster(name)
		require.NoError(t, err)
		assert.Nil(t, stored.Deletion, name)
	}
}

func TestNothingPassesTheTeamsLongestLifetime(t *testing.T) {
	y := newYard(t)
	_, err := y.store.UpdateTeam("default", func(t *team.Team) error {
		t.MaxLifetime = 36 * time.Hour
		return nil
	})
	require.NoError(t, err)
	for _, lifetime := range []string{"2d", "soon"} {
		_, err = y.apply(y.admin, "{name: shop, account: sandbox, expiryVolumes: burn, expiresAfter: "+lifetime+"}")
		assert.ElementsMatch(t, []string{"expiresAfter", "expiryVolumes"}, locations(err))
	}
	first, err := y.apply(y.admin, "{name: shop, account: sandbox}")
	require.NoError(t, err)
	assert.Equal(t, "1d12h", first.Spec.ExpiresAfter)
	again, err := y.apply(y.admin, "{name: shop, account: sandbox}")
	require.NoError(t, err)
	assert.Equal(t, first.Expiry, again.Expiry)
	_, err = y.apply(y.admin, "{name: shop, account: sandbox, expiryVolumes: delete}")
	assert.Equal(t, []string{"expiryVolumes"}, locations(err))

	_, err = y.ExtendCluster(t.Context(), y.admin, "shop", "12h")
	assert.Equal(t, []string{"by"}, locations(err))
	extended, err := y.ExtendCluster(t.Context(), y.admin, "shop", "")
	require.NoError(t, err)
	assert.True(t, extended.Expiry.At.After(first.Expiry.At))
	assert.False(t, extended.Expiry.At.After(now().Add(36*time.Hour)))

	_, err = y.ExtendCluster(t.Context(), Actor{ID: "m", Roles: team.Memberships{"default": team.Member}}, "shop", "")
	assert.Equal(t, Forbidden, kindOf(err))
	_, err = y.ExtendCluster(t.Context(), Actor{ID: "o", Roles: team.Memberships{"other": team.Owner}}, "shop", "")
	assert.Equal(t, NotFound, kindOf(err))
}

// reachTheEnd takes a cluster through its warning to its end, and returns it as it then is.
func (y *yard) reachTheEnd(c ClusterInfo) *cluster.Cluster {
	y.t.Helper()
	seen := c.Cluster
	for _, at := range []time.Time{c.Expiry.WarnAt, c.Expiry.At} {
		var err error
		require.NoError(y.t, y.stepExpiry(seen, at, c.CreatedAt))
		seen, err = y.store.Cluster(c.Name())
		require.NoError(y.t, err)
	}
	return seen
}

// holdDeletion has the cloud refuse to delete anything, once the cluster has something there.
func (y *yard) holdDeletion(name string) {
	y.t.Helper()
	y.awaitMachine(name, cluster.ControlPool)
	credentials, err := y.store.Credentials(SandboxAccount)
	require.NoError(y.t, err)
	refusal := hetzner.RequestFault{Effect: hetzner.Refuse, Method: http.MethodDelete, Count: -1}
	require.NoError(y.t, y.box.Hetzner().Project(credentials.Token).Inject(hetzner.Faults{Requests: []hetzner.RequestFault{refusal}}))
}

// awaitMachine names a pool's first node, once its machine exists.
func (y *yard) awaitMachine(name, pool string) (node string) {
	y.t.Helper()
	require.Eventually(y.t, func() bool {
		c, err := y.store.Cluster(name)
		if err != nil || len(c.Members(pool)) == 0 {
			return false
		}
		node = c.Members(pool)[0].Name
		return c.Node(node).MachineID != ""
	}, time.Minute, 10*time.Millisecond)
	return node
}

func TestOnlyAnOwnersPauseHoldsTheExpiry(t *testing.T) {
	y := newSpecYard(t)
	ctx := t.Context()
	c := y.build(y.member, "expiresAfter: 1d")
	y.holdDeletion("shop")
	require.NoError(t, y.PauseCluster(ctx, y.owner, "shop"))
	require.NoError(t, y.PauseCluster(ctx, y.member, "shop"))
	assert.Nil(t, y.reachTheEnd(c).Deletion)

	require.NoError(t, y.RetryCluster(ctx, y.member, "shop"))
	require.NoError(t, y.PauseCluster(ctx, y.member, "shop"))
	expired := y.reachTheEnd(c)
	assert.NotNil(t, expired.Deletion)
	assert.False(t, expired.Paused)

	assert.Equal(t, Forbidden, kindOf(y.PauseCluster(ctx, y.member, "shop")))
	assert.Equal(t, []audit.Action{"cluster.pause"}, y.refusedDeeds())
	require.NoError(t, y.PauseCluster(ctx, y.owner, "shop"))
	assert.True(t, y.reachTheEnd(c).Paused)
}

func TestADeletionThatAMemberHaltedGoesOnAtTheEnd(t *testing.T) {
	y := newSpecYard(t)
	c := y.build(y.member, "expiresAfter: 1d\nexpiryVolumes: delete")
	y.holdDeletion("shop")
	require.NoError(t, y.DeleteCluster(t.Context(), y.member, "shop", cluster.KeepVolumes))
	require.NoError(t, y.PauseCluster(t.Context(), y.member, "shop"))
	expired := y.reachTheEnd(c)
	assert.False(t, expired.Paused)
	assert.Equal(t, cluster.KeepVolumes, expired.Deletion.Volumes)
	assert.Equal(t, Forbidden, kindOf(y.PauseCluster(t.Context(), y.member, "shop")))
}

func TestAnExtensionStaysWithinTheTemplate(t *testing.T) {
	y := newSpecYard(t)
	extend := func(actor Actor, by string) error { return second(y.ExtendCluster(t.Context(), actor, "shop", by)) }
	y.build(y.member, "template: ci")
	require.ErrorContains(t, extend(y.member, "6d"), "at most 7d from now")
	require.NoError(t, extend(y.member, "4d"))

	y.writeTemplate("spec: {expiresAfter: 2d}")
	require.ErrorContains(t, extend(y.member, ""), "at most 2d from now", "the lifetime is locked")
	require.NoError(t, extend(y.owner, "30d"))
	y.limitWeb(team.Limits{TemplatesOnly: true})
	require.ErrorContains(t, extend(y.owner, ""), "at most 2d from now")
	assert.NoError(t, extend(y.admin, "30d"))
}

func TestClearingProtectionLongAfterTheEndGivesAWholeLifetime(t *testing.T) {
	y := newSpecYard(t)
	y.build(y.owner, "expiresAfter: 7d\nprotect: true")
	_, _, err := y.store.UpdateCluster("shop", func(c *cluster.Cluster) error {
		c.ExpireAt(now().AddDate(0, -1, 0))
		return nil
	})
	require.NoError(t, err)
	cleared := now()
	c := y.build(y.owner, "expiresAfter: 7d\nprotect: false")
	assert.WithinRange(t, c.Expires().Add(-7*24*time.Hour), cleared, now())
}

func TestANewMaximumGivesNoPermanentClusterALifetimeUnasked(t *testing.T) {
	y := newSpecYard(t)
	y.build(y.owner, "")
	y.limitWeb(team.Limits{MaxLifetime: time.Hour})
	y.expect(y.owner, map[string]string{"controlPlane: {labels: {a: b}}": "expiresAfter", "expiresAfter: 1h": ""})
	assert.Zero(t, y.build(y.owner, "protect: true").Expiry)
	y.expect(y.owner, map[string]string{"controlPlane: {labels: {a: b}}": "", "protect: false": "expiresAfter"})
}

func TestTheWarningSaysThatTheNodesDisksAreLost(t *testing.T) {
	y := newSpecYard(t)
	messages, _ := y.webhookReceiver(NewWebhook{Name: "ops", Kinds: []notify.Kind{notify.Expiring}})
	y.runChore(y.keepNotifying)
	c := y.build(y.owner, "expiresAfter: 1d")
	require.NoError(t, y.stepExpiry(c.Cluster, c.Expiry.WarnAt, c.CreatedAt))
	assert.Contains(t, (<-messages).event.Text, "volumes will be kept, but data on the nodes' own disks will be lost")
}
