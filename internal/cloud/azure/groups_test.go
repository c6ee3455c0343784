package azure

import (
	"context"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
)

func TestAGroupThatHoldsAStrangersResourceIsNotDeleted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		add  func(*rig) error
		user cloud.Ref
	}{
		"of another type": {
			func(r *rig) error { return r.azure.AddStorageAccount(r.account.Subscription, shop.Name, "theirs") },
			cloud.Ref{Kind: "resource named theirs (Microsoft.Storage/storageAccounts)"},
		},
		"with the group's tags": {
			func(r *rig) error {
				return carryOut(r.ctx, func(ctx context.Context) (operation, error) {
					return begun(r.api.firewalls.BeginCreateOrUpdate(ctx, shop.Name, "theirs", armnetwork.SecurityGroup{Location: new("westeurope"), Tags: ownerTags(shop)}, nil))
				})
			},
			cloud.Ref{Kind: cloud.Firewall, ID: shop.Name + ":theirs"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.base(shop)
			r.recount()
			group := r.named(cloud.Group, shop.Name)
			assert.Empty(t, group.Users)

			require.NoError(t, test.add(r))
			var stuck *cloud.StuckError
			require.ErrorAs(t, r.Delete(r.ctx, group), &stuck)
			assert.Contains(t, stuck.Message, "holds theirs")
			r.recount()
			group = r.named(cloud.Group, shop.Name)
			assert.Equal(t, []cloud.Ref{test.user}, group.Users)
			assert.Equal(t, cloud.Available, group.State)
		})
	}
}

func TestAGroupStaysWhileAnotherUsesItsNetwork(t *testing.T) {
	r := newRig(t)
	order := r.base(cloud.Order{Name: "blog-ghjkm", Owner: "ghjkm"})
	guest := place{"blog-ghjkm", "guest"}
	order.Network = r.base(shop).Network
	require.NoError(t, r.ensureWiring(r.ctx, guest, order))
	r.recount()
	assert.Equal(t, []cloud.Ref{{Kind: cloud.Interface, ID: "blog-ghjkm:guest-nic"}}, r.named(cloud.Group, shop.Name).Users)
}

func TestALockIsProtection(t *testing.T) {
	r := newRig(t)
	order := r.base(shop)
	require.NoError(t, r.azure.SetLock(r.account.Subscription, shop.Name, true))
	require.ErrorIs(t, r.Delete(r.ctx, order.Firewall), cloud.ErrProtected)

	require.NoError(t, r.azure.SetLock(r.account.Subscription, shop.Name, false))
	group := r.named(cloud.Group, shop.Name)
	require.NoError(t, r.Delete(r.ctx, group))
	r.until(func() bool { return len(r.project.Resources()) == 0 })
	require.NoError(t, r.Delete(r.ctx, group))
	require.NoError(t, r.Delete(r.ctx, order.Firewall))
}
