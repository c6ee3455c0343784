package azure

import (
	"context"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
)

func (r *rig) retag(machine cloud.Resource, marks tags) {
	r.t.Helper()
	at := placeOf(machine)
	require.NoError(r.t, carryOut(r.ctx, func(ctx context.Context) (operation, error) {
		return begun(r.api.machines.BeginUpdate(ctx, at.group, at.name, armcompute.VirtualMachineUpdate{Tags: marks}, nil))
	}))
}

func TestADataDiskWithItsMachinesTagsIsNotTheClusters(t *testing.T) {
	r := newRig(t)
	machine := r.order(r.base(shop))
	require.NoError(t, r.azure.AddDataDisk(r.account.Subscription, shop.Name, machine.Name, "database"))
	r.recount()
	disk := r.named(cloud.Disk, "database")
	assert.Empty(t, disk.Owner)
	assert.Empty(t, disk.PartOf)

	group := r.named(cloud.Group, shop.Name)
	assert.Equal(t, []cloud.Ref{disk.Ref()}, group.Users)
	var stuck *cloud.StuckError
	require.ErrorAs(t, r.Delete(r.ctx, group), &stuck)
}

func TestACopyOfAMachineInAnotherGroupIsNotTheClusters(t *testing.T) {
	r := newRig(t)
	machine := r.order(r.base(shop))
	original, err := r.readMachine(r.ctx, placeOf(machine))
	require.NoError(t, err)
	elsewhere := r.base(cloud.Order{Name: "restored", Owner: "other"})
	elsewhere.Name = machine.Name
	r.retag(r.order(elsewhere), original.Tags)

	assert.Equal(t, cloud.Resources{machine}, r.recount().OfKind(cloud.Machine).Where(func(m cloud.Resource) bool { return m.Owner == shop.Owner }))
}

func TestAMachineThatLosesItsTagsKeepsItsAddressesAndItsPower(t *testing.T) {
	r := newRig(t)
	machine := r.order(r.base(shop))
	r.retag(machine, tags{"team": new("sales")})
	machine.Owner = ""
	assert.Equal(t, cloud.Resources{machine}, r.recount().OfKind(cloud.Machine))
}

func TestADeallocatedMachineKeepsItsDisksSizeAndStartsAgain(t *testing.T) {
	r := newRig(t)
	machine := r.order(r.base(shop))
	at := placeOf(machine)
	require.NoError(t, carryOut(r.ctx, func(ctx context.Context) (operation, error) {
		return begun(r.api.machines.BeginDeallocate(ctx, at.group, at.name, nil))
	}))
	listed := func() cloud.Resource { return r.recount().OfKind(cloud.Machine)[0] }
	assert.Equal(t, cloud.Off, listed().State)
	assert.Equal(t, 40, listed().SizeGB)
	require.NoError(t, r.PowerOn(r.ctx, machine))
	r.until(func() bool { return listed().State == cloud.Available })
}
