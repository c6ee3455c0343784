package service

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
