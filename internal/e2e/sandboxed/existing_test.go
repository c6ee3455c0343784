package sandboxed

import (
	"fmt"
	"net"
	"net/http"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestAnExistingNetworkAndPlacementGroupAreUsedAndOutliveTheCluster(t *testing.T) {
	w := start(t)
	const (
		machines = "controlPlane: {count: 3, locations: [fsn1], placementGroup: Spread}\npools: [{name: web, count: %d}]\n"
		network  = "network: {existing: Office, range: 172.16.0.0/16}\n"
	)
	refusal := func(spec string) string {
		return fmt.Sprint(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, spec), http.StatusUnprocessableEntity))
	}
	assert.Contains(t, refusal(network), `The project has no network "Office"`)

	console := w.console()
	_, whole, err := net.ParseCIDR("172.16.0.0/16")
	require.NoError(t, err)
	_, subnet, err := net.ParseCIDR("172.16.7.0/24")
	require.NoError(t, err)
	office := got(console.Network.Create(w.ctx, hcloud.NetworkCreateOpts{Name: "Office", IPRange: whole, Subnets: []hcloud.NetworkSubnet{
		{Type: hcloud.NetworkSubnetTypeCloud, IPRange: subnet, NetworkZone: hcloud.NetworkZoneEUCentral},
	}}))(w)
	spread := got(console.PlacementGroup.Create(w.ctx, hcloud.PlacementGroupCreateOpts{Name: "Spread", Type: hcloud.PlacementGroupTypeSpread}))(w).PlacementGroup
	before := w.project.Resources()
	assert.Contains(t, refusal("network: {existing: Office}"), "has the range 172.16.0.0/16")
	assert.Contains(t, refusal(network+"controlPlane: {locations: [ash]}"), "is in the zone eu-central")
	assert.Contains(t, refusal("pools: [{name: web, count: 11, placementGroup: Spread}]"), "no room for 11 more")

	w.create(network + fmt.Sprintf(machines, 0))
	got(console.Network.Update(w.ctx, office, hcloud.NetworkUpdateOpts{Name: "Renamed"}))(w)
	for _, n := range w.create(network + fmt.Sprintf(machines, 1)).Status.Nodes {
		assert.True(t, subnet.Contains(net.ParseIP(n.PrivateIP)), "%s has %s", n.Name, n.PrivateIP)
	}
	assert.Equal(t, []string{"Renamed"}, w.names(hetzner.Networks))
	assert.Len(t, got(console.PlacementGroup.GetByID(w.ctx, spread.ID))(w).Servers, 3)
	assert.Contains(t, refusal("network: {range: 172.16.0.0/16}\n"+fmt.Sprintf(machines, 1)), "network.existing")

	got(console.Network.Update(w.ctx, office, hcloud.NetworkUpdateOpts{Name: "Office"}))(w)
	w.delete()
	assert.ElementsMatch(t, before, w.project.Resources())
}
