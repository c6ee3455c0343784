package sandboxed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

type outputEndpoint struct{ URL, Server string }

type outputNode struct {
	Name, Pool, Role, Host, ServerType, Location, Zone, APIEndpoint string
	PublicAddresses, PrivateAddresses, PodRanges                    []string
}

type outputs struct {
	InitServer string
	API        struct{ Public, Private []outputEndpoint }
	Network    struct {
		ID, Zone, Range string
		Subnets         []struct{ Range string }
		Pods            []string
	}
	Balancers []struct{ Name, IPv4, IPv6, PrivateAddress string }
	CNI       struct{ Backend string }
	Addons    []struct{ Name, State string }
	Nodes     []outputNode
}

func (w *world) outputs() (o outputs) {
	w.t.Helper()
	text := must(w.k3yard.Outputs(w.ctx, shop, "json"))(w)
	assert.NotContains(w.t, string(text), "null")
	require.NoError(w.t, json.Unmarshal(text, &o))
	return o
}

// inventory has Ansible read the inventory, whose variables must say what the JSON says.
func (w *world) inventory(secrets ...string) scenario.Inventory {
	w.t.Helper()
	file, text := must(w.k3yard.Outputs(w.ctx, shop, "ansible"))(w), must(w.k3yard.Outputs(w.ctx, shop, ""))(w)
	for _, secret := range secrets {
		assert.NotContains(w.t, string(file)+string(text), secret)
	}
	var summary map[string]json.RawMessage
	var nodes []json.RawMessage
	require.NoError(w.t, json.Unmarshal(text, &summary))
	require.NoError(w.t, json.Unmarshal(summary["nodes"], &nodes))
	delete(summary, "nodes")

	read := must(scenario.ReadInventory(w.ctx, file))(w)
	require.Len(w.t, read.Hosts, len(nodes)+len(read.Groups["role_nat"]))
	for _, node := range nodes {
		var named struct{ Name string }
		require.NoError(w.t, json.Unmarshal(node, &named))
		assert.JSONEq(w.t, string(node), string(read.Hosts[named.Name].Node))
		assert.JSONEq(w.t, string(must(json.Marshal(summary))(w)), string(read.Hosts[named.Name].Cluster))
	}
	return read
}

func apiAt(address string) string {
	return "https://" + netip.AddrPortFrom(netip.MustParseAddr(address), 6443).String()
}

func TestOutputsTellWhatTheCloudAndKubernetesHave(t *testing.T) {
	w := start(t)
	w.put(threeServers + "pools: [{name: web-eu, count: 1, serverTypes: [cx33], locations: [nbg1]}]\n")
	assert.Equal(t, []string{"10.42.0.0/16"}, w.outputs().Network.Pods, "while it is being created")
	c := w.awaitPhase("Ready")
	o := w.outputs()

	network, balancer := must(w.console().Network.All(w.ctx))(w)[0], must(w.console().LoadBalancer.All(w.ctx))(w)[0]
	zone, private := string(network.Subnets[0].NetworkZone), balancer.PrivateNet[0].IP.String()
	require.Len(t, o.Network.Subnets, 1)
	assert.Equal(t, []string{strconv.FormatInt(network.ID, 10), zone, network.IPRange.String(), network.Subnets[0].IPRange.String()},
		[]string{o.Network.ID, o.Network.Zone, o.Network.Range, o.Network.Subnets[0].Range})
	assert.Equal(t, []struct{ Name, IPv4, IPv6, PrivateAddress string }{
		{balancer.Name, balancer.PublicNet.IPv4.IP.String(), balancer.PublicNet.IPv6.IP.String(), private},
	}, o.Balancers)
	assert.Equal(t, []outputEndpoint{{URL: apiAt(balancer.PublicNet.IPv4.IP.String())}}, o.API.Public)
	assert.Equal(t, []outputEndpoint{{URL: apiAt(private)}}, o.API.Private)
	assert.Equal(t, []string{"vxlan", "vxlan"}, []string{o.CNI.Backend, w.k3sReads(c.server()).Critical.FlannelBackend})
	assert.Equal(t, []struct{ Name, State string }{{"hcloud-ccm", "installed"}, {"hcloud-csi", "installed"}}, o.Addons)
	assert.Contains(t, w.shell(o.InitServer, "cat "+k3sConfigFile), "cluster-init: true")

	worker := c.pool("web-eu")[0].Name
	assert.Contains(t, w.shell(worker, "cat "+k3sConfigFile), "server: "+apiAt(private))
	read := w.inventory(w.account.Token, w.k3sConfig(worker).password(), w.k3sConfig(c.server().Name).password())
	require.Len(t, o.Nodes, 4)
	for _, n := range o.Nodes {
		server := got(w.console().Server.GetByName(w.ctx, n.Name))(w)
		want := outputNode{
			Name: server.Name, Pool: "control", Role: "control-plane", ServerType: server.ServerType.Name, Location: server.Location.Name, Zone: zone,
			PublicAddresses: []string{server.PublicNet.IPv4.IP.String()}, PrivateAddresses: []string{server.PrivateNet[0].IP.String()},
			PodRanges: w.kubeNode(n.Name).Spec.PodCIDRs, APIEndpoint: apiAt(server.PrivateNet[0].IP.String()),
		}
		if n.Name == worker {
			want.Pool, want.Role, want.APIEndpoint = "web-eu", "worker", apiAt(private)
		}
		assert.Equal(t, want, n)
		assert.Len(t, n.PodRanges, 1)
		assert.Equal(t, "root@"+want.PublicAddresses[0]+":22 false ", signIn(read.Hosts[n.Name]))
	}
	servers := each(c.pool("control"), func(n scenario.Node) string { return n.Name })
	assert.ElementsMatch(t, c.nodeNames(), read.Groups["cluster_shop"])
	assert.ElementsMatch(t, servers, read.Groups["role_control_plane"])
	assert.ElementsMatch(t, servers, read.Groups["pool_control"])
	assert.Equal(t, []string{worker}, read.Groups["role_worker"])
	assert.Equal(t, []string{worker}, read.Groups["pool_web_eu"])

	assert.Equal(t, []string{"format"}, locations(w.refused(http.MethodGet, "/clusters/shop/outputs?format=ini", nil, http.StatusUnprocessableEntity)))
	w.restart()
	assert.Equal(t, o, w.outputs())
}

func signIn(h scenario.InventoryHost) string {
	return fmt.Sprintf("%s@%s:%d %t %s", h.User, h.Address, h.Port, h.Become, h.SSHArguments)
}

func TestTheInventoryOfExistingHostsSaysHowToReachEach(t *testing.T) {
	const password = "tangerine-marmalade"
	r := startRack(t)
	r.stock(
		machine.HostOptions{Name: rackBastion, User: "jump", Port: 2200, Family: machine.DualStack},
		machine.HostOptions{Name: "a", Family: machine.DualStack},
		machine.HostOptions{Name: "b", Family: machine.DualStack, Hidden: true, User: "ops", Port: 2222, Sudo: machine.SudoPassword, Password: password},
	)
	r.create(onHosts("a", "{name: b, nodeName: edge}") + "network: {pods: '10.50.0.0/16,fd00:50::/56', services: '10.51.0.0/16,fd00:51::/112'}\n")
	a, b, gate := r.simulated("a"), r.simulated("b"), r.simulated(rackBastion)

	o := r.outputs()
	assert.Equal(t, []outputNode{{
		Name: "a", Pool: "control", Role: "control-plane", Host: "a", APIEndpoint: apiAt(a.IPv4.String()),
		PublicAddresses: []string{a.Address.String()}, PrivateAddresses: []string{a.IPv4.String(), a.IPv6.String()}, PodRanges: []string{"10.50.0.0/24", "fd00:50::/64"},
	}, {
		Name: "edge", Pool: "web", Role: "worker", Host: "b", APIEndpoint: apiAt(a.IPv4.String()),
		PublicAddresses: []string{}, PrivateAddresses: []string{b.IPv4.String(), b.IPv6.String()}, PodRanges: []string{"10.50.1.0/24", "fd00:50:0:1::/64"},
	}}, o.Nodes)
	assert.Equal(t, []outputEndpoint{{URL: apiAt(a.IPv4.String()), Server: "a"}}, o.API.Private)
	assert.Empty(t, o.Network.ID+o.Network.Zone+o.Network.Range)
	assert.Empty(t, o.Balancers)

	read := r.inventory(password, "PRIVATE KEY")
	assert.Equal(t, fmt.Sprintf("root@%s:22 false ", a.Address), signIn(read.Hosts["a"]))
	assert.Equal(t, fmt.Sprintf("ops@%s:2222 true -o 'ProxyJump=jump@%s:2200'", b.Address, gate.Address), signIn(read.Hosts["edge"]))
	assert.Equal(t, []string{"edge"}, read.Groups["pool_web"])
}
