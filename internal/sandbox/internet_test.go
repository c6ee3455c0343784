package sandbox

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// oneMachine is a cloud whose firewall admits one address to port 22.
type oneMachine struct {
	machine  standin.Machine
	admitted netip.Addr
}

func (m *oneMachine) Machines() []standin.Machine       { return []standin.Machine{m.machine} }
func (*oneMachine) Resources(string) []standin.Resource { return nil }

func (m *oneMachine) Admits(flow standin.Flow) bool {
	return flow.From == 0 && flow.Source == m.admitted && flow.Port == 22
}

func TestCloudsReachEachOtherByPublicAddressThroughTheirFirewalls(t *testing.T) {
	box, err := New(Config{BaseURL: "http://127.0.0.1:1"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	joined := internet{&Sandbox{cloud: box.cloud}}
	add := func(site standin.Site, private, public, admitted string) standin.Machine {
		model := &oneMachine{admitted: netip.MustParseAddr(admitted), machine: standin.Machine{
			ID: site.MachineID(1), Network: "same", PrivateIP: netip.MustParseAddr(private), PublicIP: netip.MustParseAddr(public), On: true,
		}}
		base, err := standin.New(standin.Config{Backend: box.fleet}, site, model)
		require.NoError(t, err)
		joined.standIns = append(joined.standIns, StandIn{Base: base})
		return model.machine
	}
	sender := add(standin.Azure, "10.0.0.4", "127.65.0.2", "192.0.2.1")
	target := add(standin.GCE, "10.0.0.2", "127.66.0.2", "127.65.0.2")

	id, at, err := joined.Route(sender.ID, netip.AddrPortFrom(target.PublicIP, 22))
	require.NoError(t, err)
	assert.Equal(t, target.ID, id)
	assert.Equal(t, "10.0.0.2:22", at.String())
	for to, want := range map[string]error{
		"127.66.0.2:6443": compute.ErrFiltered,
		"127.65.0.2:22":   compute.ErrFiltered, // its own, by way of the internet
		"10.0.0.2:22":     compute.ErrNoRoute,
		"127.64.0.2:22":   compute.ErrNoRoute,
	} {
		_, _, err := joined.Route(sender.ID, netip.MustParseAddrPort(to))
		assert.ErrorIs(t, err, want, to)
	}
}
