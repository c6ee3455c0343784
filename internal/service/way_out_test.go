package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

func TestWhatSomeoneWasHandedIsToBeRotatedEvenAfterADetachment(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	exporter, reader, other := y.staff("exporter", team.Owner), y.staff("reader", team.Owner), y.staff("other", team.Owner)
	y.restingCluster("{name: shop, account: sandbox}", y.admin)
	y.restingCluster("{name: hub, account: sandbox, addons: {rancher: {enabled: true}}}", y.admin)
	shop, _, err := y.store.UpdateCluster("shop", func(c *cluster.Cluster) error {
		c.SettledGeneration, c.Generation = 1, 1
		return nil
	})
	require.NoError(t, err)
	script := y.bearing(y.CreateTeamToken(ctx, exporter, "default", NewToken{Name: "ci", Role: team.Owner}))
	require.NoError(t, second(y.ExportCluster(ctx, script, "shop")))
	require.NoError(t, second(y.RevealPasswords(ctx, reader, "hub")))
	require.NoError(t, y.DetachCluster(ctx, other, "shop", "shop"))
	require.ErrorIs(t, second(y.store.ClusterSecrets(shop.ID)), store.ErrNotFound)
	held, err := y.store.Holdings()
	require.NoError(t, err)
	billed, kept := sourcesOf(held)
	assert.Len(t, append(billed, kept...), 1, "only hub counts against the budget")

	const keys, passwords = "cluster-keys shop", "cluster-passwords hub"
	for _, test := range []struct {
		who            Actor
		listed, spared []string
	}{{exporter, []string{keys}, []string{passwords}}, {reader, []string{passwords}, []string{keys}}, {other, []string{"cloud-token sandbox"}, []string{keys, passwords}}} {
		rotate := toRotate(y.RemoveMember(ctx, y.admin, "default", test.who.ID))
		assert.Subset(t, rotate, test.listed)
		for _, secret := range test.spared {
			assert.NotContains(t, rotate, secret)
		}
	}
}
