package sandboxed

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// natMachine waits until the project has exactly one, with an address.
func (w *world) natMachine() (nat *hcloud.Server) {
	w.t.Helper()
	w.eventually("one NAT machine", func() bool {
		found := must(w.console().Server.AllWithOpts(w.ctx, hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "k3yard-role=nat"}}))(w)
		if len(found) == 1 {
			nat = found[0]
		}
		return len(found) == 1 && len(nat.PrivateNet) > 0
	})
	return nat
}

func (w *world) awaitInternet(node string) {
	w.t.Helper()
	w.until(func() error { return w.box.Machines().Internet(node) })
}

func TestPrivateNodesAreBuiltAndKeptThroughTheirNATMachine(t *testing.T) {
	w := start(t)
	spec := func(count int, nat string) string {
		return oneServer + workers(count) + "network: {nat: {enabled: true, serverTypes: [" + nat + "], locations: [fsn1]}}\n"
	}
	promised := w.dryRun(spec(1, "cx23")).Cost.Monthly
	c := w.create(spec(1, "cx23"))
	nat := w.natMachine()
	assert.Equal(t, promised, c.Status.Cost.Monthly)
	assert.Len(t, w.names(hetzner.PrimaryIPs), 2, "only the NAT machine is public")
	assert.Empty(t, c.server().PublicIP+c.worker().PublicIP)
	assert.Equal(t, []string{"tcp 22 0.0.0.0/0\n"}, w.inbound())
	assert.NotContains(t, w.disk(nat.Name), w.k3sConfig(c.worker().Name).password())
	assert.Contains(t, must(w.gatewayKubectl().Run(w.ctx, "get", "nodes"))(w), c.worker().Name)
	w.await("a list without k3yard to be refused", func(cluster) bool {
		_, err := w.k3yard.PreviewCluster(w.ctx, shop, string(w.spec(shop, strings.Replace(spec(1, "cx23"), "{nat:", "{allow: {ssh: [10.0.0.0/8]}, nat:", 1))))
		return err != nil && strings.Contains(err.Error(), "k3yard reaches the nodes from 127.0.0.1")
	})
	assert.Contains(t, locations(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, oneServer+workers(1)), http.StatusUnprocessableEntity)), "network.nat.enabled")

	w.finish(got(w.console().Server.DeleteWithResult(w.ctx, nat))(w).Action)
	require.Error(t, w.box.Machines().Internet(c.worker().Name))
	w.awaitInternet(c.worker().Name)
	assert.NotEqual(t, nat.Name, w.natMachine().Name)
	assert.Equal(t, c.nodeNames(), w.awaitPhase("Ready").nodeNames(), "no node is repaired for it")

	grown := w.applyConfirmed(spec(2, "cpx22"))
	assert.Equal(t, "cpx22", w.natMachine().ServerType.Name)
	assert.Equal(t, 3, grown.nodesIn("Ready"))
	w.deleteLeavesNothing()
}

func TestANATMachinesRouteLeavesAnExistingNetworkAsItWas(t *testing.T) {
	w := start(t)
	const spec = oneServer + noCloudToken + "network: {existing: office, nat: {enabled: true}, subnets: {controlPlane: 10.0.1.0/24, workers: 10.0.2.0/24, balancers: 10.0.3.0/24}}"
	ipRange := func(text string) *net.IPNet {
		_, parsed, err := net.ParseCIDR(text)
		require.NoError(t, err)
		return parsed
	}
	subnet := func(text string) hcloud.NetworkSubnet {
		return hcloud.NetworkSubnet{Type: hcloud.NetworkSubnetTypeCloud, IPRange: ipRange(text), NetworkZone: hcloud.NetworkZoneEUCentral}
	}
	api := w.console().Network
	vpn := hcloud.NetworkRoute{Destination: ipRange("192.168.0.0/16"), Gateway: net.ParseIP("10.0.2.200")}
	theirs := hcloud.NetworkRoute{Destination: ipRange("0.0.0.0/0"), Gateway: net.ParseIP("10.0.2.200")}
	network := got(api.Create(w.ctx, hcloud.NetworkCreateOpts{
		Name: "office", IPRange: ipRange("10.0.0.0/16"), Subnets: []hcloud.NetworkSubnet{subnet("10.0.1.0/24"), subnet("10.0.2.0/24")}, Routes: []hcloud.NetworkRoute{vpn, theirs},
	}))(w)
	assert.ElementsMatch(t, []string{"network.subnets", "network.nat.enabled"}, locations(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, spec), http.StatusUnprocessableEntity)))

	w.finish(got(api.AddSubnet(w.ctx, network, hcloud.NetworkAddSubnetOpts{Subnet: subnet("10.0.3.0/24")}))(w))
	w.finish(got(api.DeleteRoute(w.ctx, network, hcloud.NetworkDeleteRouteOpts{Route: theirs}))(w))
	before := got(api.GetByID(w.ctx, network.ID))(w)
	c := w.create(spec)
	assert.Equal(t, "10.0.3.1", w.natMachine().PrivateNet[0].IP.String())
	require.NoError(t, w.box.Machines().Internet(c.server().Name))

	w.delete()
	assert.Equal(t, before, got(api.GetByID(w.ctx, network.ID))(w))
}
