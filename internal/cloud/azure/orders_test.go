package azure

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestAMachineIsListedAsItWasMadeAndTakesItsPartsAlong(t *testing.T) {
	r := newRig(t)
	order := r.base(shop)
	machine := r.order(order)
	assert.Equal(t, order.Name, machine.Name)
	assert.Equal(t, order.Choice, machine.Choice())
	assert.Equal(t, cloud.Available, machine.State)
	assert.Equal(t, netip.MustParseAddr("10.0.0.4"), machine.Link(order.Network.ID).IP)
	assert.Equal(t, []string{order.Firewall.ID}, machine.FirewallIDs)
	assert.True(t, machine.PublicIP.Is4())
	assert.Equal(t, 40, machine.SizeGB)
	assert.Equal(t, "87.6", machine.Price.Monthly.String())

	r.connect(r.account)
	assert.Len(t, r.recount().Where(func(part cloud.Resource) bool { return part.PartOf == order.Name && len(part.Users) == 1 }), 3)
	assert.Equal(t, machine, r.named(cloud.Machine, order.Name))

	require.NoError(t, r.Delete(r.ctx, machine))
	r.until(func() bool { return len(r.parts()) == 0 })
}

// The writes are the address, the interface, the machine, and its tags.
func TestAnOrderThatIsCutOffAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for write, cut := range []disturb.Request{
		{Method: http.MethodPut}, {Method: http.MethodPut, Skip: 1}, {Method: http.MethodPut, Skip: 2}, {Method: http.MethodPatch},
	} {
		for _, effect := range []disturb.Effect{disturb.Refuse, disturb.LoseReply} {
			t.Run(fmt.Sprint(effect, write), func(t *testing.T) {
				r := newRig(t)
				order := r.base(shop)
				r.recount()
				r.disturb(disturb.Request{Effect: effect, Method: cut.Method, Skip: cut.Skip})
				_, err := r.CreateMachine(r.ctx, order)
				require.Error(t, err)
				assert.False(t, r.Listing().Known)

				r.connect(r.account)
				_, adoptable := r.recount().Named(cloud.Machine, order.Name)
				assert.Equal(t, cut.Method == http.MethodPatch && effect == disturb.LoseReply, adoptable)
				assert.Equal(t, order.Name, r.order(order).Name)
				assert.ElementsMatch(t, oneMachine, r.parts())
			})
		}
	}
}

func TestAFailedOrderLeavesNothingInTheWayOfTheNextChoice(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		faults     standin.Faults
		serverType string
		want       error
		says       string
	}{
		"no room":    {standin.Faults{SoldOut: []standin.SoldOut{{Location: "westeurope-3"}}}, "standard_d2s_v5", cloud.ErrSoldOut, "capacity"},
		"restricted": {standin.Faults{}, "standard_d8s_v5", cloud.ErrSoldOut, "not available"},
		"quota":      {standin.Faults{MostMachines: new(0)}, "standard_d2s_v5", cloud.ErrLimit, "Total Regional Cores"},
		"internal":   {standin.Faults{FailedCreates: 1}, "standard_d2s_v5", nil, "InternalExecutionError"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			order := r.base(shop)
			first := order
			first.ServerType, first.Location = test.serverType, "westeurope-3"
			r.inject(test.faults)
			_, err := r.CreateMachine(r.ctx, first)
			require.ErrorContains(t, err, test.says)
			if test.want != nil {
				require.ErrorIs(t, err, test.want)
			}
			assert.Subset(t, []string{"web-hjkm-nic", "web-hjkm-ip"}, r.parts())

			r.project.Clear()
			assert.Equal(t, order.Choice, r.order(order).Choice())
			assert.ElementsMatch(t, oneMachine, r.parts())
			r.recount()
			assert.Equal(t, cloud.Available, r.named(cloud.Machine, order.Name).State)
		})
	}
}

func TestAMachineThatFailsAfterACrashIsNeverAdopted(t *testing.T) {
	r := newRig(t)
	order := r.base(shop)
	r.inject(standin.Faults{SoldOut: []standin.SoldOut{{Location: order.Location}}})
	ctx, crash := context.WithCancel(r.ctx)
	defer crash()
	r.project.SetHooks(disturb.Hooks{After: func(disturb.Call) {
		if len(r.project.Resources(standin.MachineKind)) > 0 {
			crash()
		}
	}})
	_, err := r.CreateMachine(ctx, order)
	require.ErrorIs(t, err, context.Canceled)

	r.connect(r.account)
	machines := r.recount().OfKind(cloud.Machine)
	require.Len(t, machines, 1)
	assert.Equal(t, order.Name+" (unfinished)", machines[0].Name)
	assert.Equal(t, order.Name, machines[0].PartOf)

	order.Location = "westeurope-2"
	assert.Equal(t, order.Choice, r.order(order).Choice())
	assert.ElementsMatch(t, oneMachine, r.parts())
}

func TestWhatIsAnothersIsNeverOverwritten(t *testing.T) {
	r := newRig(t)
	order := r.base(shop)
	r.order(order)
	before := r.project.Resources()
	order.Owner = "other"
	_, err := r.CreateMachine(r.ctx, order)
	require.ErrorIs(t, err, cloud.ErrNameTaken)
	other := cloud.Order{Name: shop.Name, Owner: order.Owner}
	require.ErrorIs(t, r.CreateNetwork(r.ctx, cloud.NetworkOrder{Order: other, Range: order.Network.Range, Subnets: order.Network.Subnets, Zone: "westeurope"}), cloud.ErrNameTaken)
	require.ErrorIs(t, r.CreateFirewall(r.ctx, cloud.FirewallOrder{Order: other, Network: order.Network}), cloud.ErrNameTaken)
	assert.Equal(t, before, r.project.Resources())
}

func TestResetStartsAMachineThatIsOff(t *testing.T) {
	r := newRig(t)
	machine := r.order(r.base(shop))
	at := placeOf(machine)
	require.NoError(t, carryOut(r.ctx, func(ctx context.Context) (operation, error) {
		return begun(r.api.machines.BeginPowerOff(ctx, at.group, at.name, nil))
	}))
	state := func() cloud.State { return r.recount().OfKind(cloud.Machine)[0].State }
	assert.Equal(t, cloud.Off, state())
	require.NoError(t, r.Reset(r.ctx, machine))
	r.until(func() bool { return state() == cloud.Available })
}
