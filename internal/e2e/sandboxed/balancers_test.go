package sandboxed

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func (w *world) balancers() []*hcloud.LoadBalancer {
	return must(w.console().LoadBalancer.All(w.ctx))(w)
}

func (w *world) balancerIn(location string) *hcloud.LoadBalancer {
	w.t.Helper()
	all := w.balancers()
	i := slices.IndexFunc(all, func(b *hcloud.LoadBalancer) bool { return b.Location.Name == location })
	require.GreaterOrEqual(w.t, i, 0, "no balancer in %s", location)
	return all[i]
}

// joinsThrough is the server that a node's k3s is pointed at.
func (w *world) joinsThrough(name string) string {
	w.t.Helper()
	var config struct{ Server string }
	require.NoError(w.t, yaml.Unmarshal(must(w.box.Machines().ReadFile(name, k3sConfigFile))(w), &config))
	return config.Server
}

func insideURL(b *hcloud.LoadBalancer, port int) string {
	return fmt.Sprintf("https://%s:%d", b.PrivateNet[0].IP, port)
}

// answers reports whether a client on the internet gets a connection.
func (w *world) answers(source, address string, port uint16) bool {
	ctx, cancel := context.WithTimeout(w.ctx, time.Second)
	defer cancel()
	conn, err := w.box.Hetzner().Dial(ctx, netip.MustParseAddr(source), netip.AddrPortFrom(netip.MustParseAddr(address), port))
	if err == nil {
		require.NoError(w.t, conn.Close())
	}
	return err == nil
}

func (w *world) applyConfirmed(spec string) cluster {
	w.t.Helper()
	w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, spec), http.StatusConflict)
	w.confirmEdit(spec)
	return w.awaitEdited()
}

const stranger, office = "198.51.100.9", "203.0.113.9"

func TestWorkersUseTheNearestBalancerAndFollowItsEdits(t *testing.T) {
	w := start(t)
	const machines = oneServer + noCloudToken + "pools: [{name: web, count: 1, serverTypes: [cx33], locations: [fsn1]}, {name: north, count: 1, serverTypes: [cx33], locations: [hel1]}]\n"
	const two = machines + "network: {apiBalancers: {locations: [hel1, nbg1], port: 443}}"
	promised := w.dryRun(two).Cost.Monthly
	c := w.create(two)
	web, north := c.worker().Name, c.pool("north")[0].Name
	assert.Equal(t, promised, c.Status.Cost.Monthly)
	assert.Equal(t, insideURL(w.balancerIn("nbg1"), 443), w.joinsThrough(web), "Falkenstein is nearer to Nuremberg")
	assert.Equal(t, insideURL(w.balancerIn("hel1"), 443), w.joinsThrough(north))
	kubectl := w.shopKubectl()
	for _, context := range []string{"k3yard-shop.direct", "k3yard-shop.direct.nbg1"} {
		assert.Contains(t, must(kubectl.Run(w.ctx, "--context", context, "get", "nodes"))(w), web)
	}
	assert.False(t, w.answers(stranger, c.server().PublicIP, 6443))

	kept := w.balancerIn("nbg1")
	w.applyConfirmed(machines + "network: {apiBalancers: {locations: [nbg1, fsn1], port: 8443}}")
	require.Len(t, w.balancers(), 2)
	assert.Equal(t, kept.ID, w.balancerIn("nbg1").ID)
	assert.Equal(t, insideURL(w.balancerIn("fsn1"), 8443), w.joinsThrough(web))
	assert.Contains(t, []string{insideURL(kept, 8443), insideURL(w.balancerIn("fsn1"), 8443)}, w.joinsThrough(north))
	assert.False(t, w.answers(stranger, kept.PublicNet.IPv4.IP.String(), 443))
	assert.Contains(t, must(w.shopKubectl().Run(w.ctx, "--context", "k3yard-shop.direct.fsn1", "get", "nodes"))(w), north)

	c = w.applyConfirmed(machines + "network: {apiBalancers: {enabled: false}}")
	assert.Empty(t, w.balancers())
	assert.Equal(t, "https://"+c.server().PrivateIP+":6443", w.joinsThrough(web))
	assert.Equal(t, web, w.kubeNode(web).Name)
	w.deleteLeavesNothing()
}

func TestARestrictedAPIHasAPrivateBalancerThatStaysSo(t *testing.T) {
	w := start(t)
	const machines, restricted = threeServers + noCloudToken, "network: {allow: {api: [203.0.113.0/24]}"
	assert.Contains(t, locations(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, machines+restricted+", apiBalancers: {public: true}}"), http.StatusUnprocessableEntity)), "network.allow.api")
	c := w.create(machines)
	balancer := w.balancers()[0]
	front := balancer.PublicNet.IPv4.IP.String()
	require.True(t, w.answers(stranger, front, 6443))

	w.applyConfirmed(machines + restricted + "}")
	assert.False(t, w.answers(stranger, front, 6443))
	assert.False(t, w.answers(stranger, c.server().PublicIP, 6443))
	assert.True(t, w.answers(office, c.server().PublicIP, 6443))
	assert.Contains(t, must(w.gatewayKubectl().Run(w.ctx, "get", "nodes"))(w), c.server().Name)

	w.finish(got(w.console().LoadBalancer.EnablePublicInterface(w.ctx, balancer))(w))
	w.restart()
	w.eventually("the balancer to be closed again", func() bool { return !w.balancers()[0].PublicNet.Enabled })
	assert.Contains(t, w.log(), "its public interface is on")
}

func (w *world) gatewayKubectl() scenario.Kubectl {
	w.t.Helper()
	return must(scenario.NewKubectl(scenario.Place{}, "kubectl", w.t.TempDir(), must(w.k3yard.PersonalKubeconfig(w.ctx, shop))(w).Text))(w)
}

func TestEachRoleTakesItsAddressesInOrderFromItsOwnRange(t *testing.T) {
	w := start(t)
	const ranges = "network: {subnets: {controlPlane: 10.0.1.0/24, workers: 10.0.2.0/24, balancers: 10.0.0.0/28}}\n"
	address := func(n scenario.Node) string { return n.PrivateIP }
	w.put(threeServers + workers(2) + noCloudToken + ranges)
	w.awaitCount(hetzner.Servers, 5)
	w.restart()
	c := w.awaitPhase("Ready")
	assert.Equal(t, []string{"10.0.1.1", "10.0.1.2", "10.0.1.3"}, each(c.pool("control"), address))
	assert.Equal(t, []string{"10.0.2.1", "10.0.2.2"}, each(c.pool("web"), address))
	assert.Equal(t, "https://10.0.0.2:6443", w.joinsThrough(c.worker().Name), "the first address is the gateway")
	w.assertBuiltOnce(c)

	// k3yard has not seen who has the next address.
	network := must(w.console().Network.All(w.ctx))(w)[0]
	other := w.addStranger(hcloud.ServerCreateOpts{Name: "other"})
	w.until(func() error {
		action, _, err := w.console().Server.AttachToNetwork(w.ctx, other, hcloud.ServerAttachToNetworkOpts{Network: network, IP: net.ParseIP("10.0.2.3")})
		if err != nil {
			return err
		}
		return w.console().Action.WaitFor(w.ctx, action)
	})
	c = w.create(threeServers + workers(3) + noCloudToken + ranges)
	assert.Equal(t, []string{"10.0.2.1", "10.0.2.2", "10.0.2.4"}, each(c.pool("web"), address))

	moved := w.spec(shop, threeServers+workers(3)+noCloudToken+strings.Replace(ranges, "10.0.2.", "10.0.3.", 1))
	assert.Equal(t, []string{"network.subnets"}, locations(w.refused(http.MethodPut, "/clusters/shop", moved, http.StatusUnprocessableEntity)))
}
