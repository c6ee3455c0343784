package outputs_test

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/outputs"
	"github.com/k3yard/k3yard/internal/plan"
)

func written(t *testing.T, o outputs.Outputs, format string) []byte {
	t.Helper()
	file, err := o.File(format)
	require.NoError(t, err)
	return file.Content
}

// onHosts has a worker on each host that is not only a bastion, under the host's name.
func onHosts(hosts ...*inventory.Host) outputs.Outputs {
	c := &cluster.Cluster{Spec: cluster.Spec{Name: "my-shop", Provider: cluster.Hosts}}
	for _, h := range hosts {
		if !h.BastionOnly {
			c.Nodes = append(c.Nodes, cluster.Node{Name: h.Name, Pool: "2-web", Role: cluster.RoleWorker, Host: h.Name, Address: h.Address})
		}
	}
	return outputs.Describe(c, hosts)
}

func TestAClusterThatHasNothingYetHasEveryNameAndNoNull(t *testing.T) {
	t.Parallel()
	c := clustertest.Cluster(t, "addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}\nkubernetes: {settings: {flannel-backend: wireguard-native}}")
	c.Status.Phase = cluster.Creating
	c.Nodes = []cluster.Node{{Name: "a", Pool: "control", Role: cluster.RoleControlPlane, Choice: cluster.Choice{ServerType: "cx23", Location: "fsn1"}}}
	described := outputs.Describe(c, nil)
	assert.JSONEq(t, `{
		"name": "shop", "provider": "hetzner", "phase": "Creating", "version": "v1.36.5+k3s1", "initServer": "",
		"api": {"public": [], "private": [], "reach": "open"},
		"network": {"id": "", "zone": "", "range": "10.0.0.0/16", "pods": ["10.42.0.0/16"], "services": ["10.43.0.0/16"],
			"subnets": [{"range": "10.0.0.0/24", "for": ["control-plane", "worker", "balancer"]}]},
		"balancers": [], "cni": {"name": "flannel", "backend": "wireguard-native", "wireguard": true},
		"ingress": {"controller": "none", "proxyProtocol": false, "addresses": []}, "registryMirrors": [], "embeddedMirror": false, "addons": [],
		"nodes": [{"name": "a", "pool": "control", "role": "control-plane", "phase": "Pending", "host": "", "autoscaled": false, "publicAddresses": [], "privateAddresses": [],
			"serverType": "cx23", "location": "fsn1", "zone": "", "podRanges": [], "apiEndpoint": ""}]
	}`, string(written(t, described, "")))

	read, err := scenario.ReadInventory(t.Context(), written(t, described, outputs.Ansible))
	require.NoError(t, err)
	assert.Empty(t, read.Hosts)
}

var ip = netip.MustParseAddr

// private is a settled cluster with everything that the network, the ingress and the registries can have.
func private(t *testing.T) *cluster.Cluster {
	c := clustertest.Cluster(t, `
controlPlane: {count: 1, locations: [fsn1]}
pools: [{name: batch, serverTypes: [cx33], locations: [nbg1], autoscale: {min: 0, max: 2}}]
network:
  subnets: {controlPlane: 10.0.1.0/24, workers: 10.0.2.0/24, balancers: 10.0.3.0/24}
  apiBalancers: {locations: [fsn1, nbg1], public: false, port: 443}
  nat: {enabled: true}
  cni: {plugin: cilium, routing: native, wireguard: true}
ingress: {controller: traefik}
registries:
  embedded: true
  mirrors: [{registry: docker.io, endpoints: [https://mirror.example.com], username: the-user, passwordSecret: the-secret}]
`)
	c.SettledGeneration = c.Generation
	c.NAT = &cluster.Node{Name: "gate", Role: cluster.RoleNAT, Choice: cluster.Choice{ServerType: "cx23", Location: "fsn1"}, PublicIP: ip("192.0.2.7"), PrivateIP: ip("10.0.3.1")}
	c.Balancers = []cluster.Balancer{
		{Name: "api-fsn1", Location: "fsn1", Private: true, Port: 443, PublicIP: ip("192.0.2.1"), PrivateIP: ip("10.0.3.2")},
		{Name: "api-nbg1", Location: "nbg1", Private: true, Port: 443, PrivateIP: ip("10.0.3.3")},
	}
	c.Ingress = []cluster.Balancer{{Name: "web", Location: "fsn1", PublicIP: ip("192.0.2.2"), PublicIPv6: ip("2001:db8::2"), PrivateIP: ip("10.0.3.4")}}
	c.Nodes = []cluster.Node{
		{Name: "server", Pool: "control", Role: cluster.RoleControlPlane, Milestone: cluster.Joined, PrivateIP: ip("10.0.1.1")},
		{Name: "worker", Pool: "batch", Role: cluster.RoleWorker, Milestone: cluster.Joined, PrivateIP: ip("10.0.2.1"), Autoscaled: true},
	}
	for i := range c.Nodes {
		c.Nodes[i].Setup = plan.SetupFor(c, &c.Nodes[i], ip("10.0.3.3"))
	}
	return c
}

func TestAPrivateClusterHasEveryRangeAndAddressAndNoCredential(t *testing.T) {
	o := outputs.Describe(private(t), nil)
	assert.NotContains(t, string(written(t, o, outputs.JSON)), "the-")
	assert.Equal(t, []string{"https://10.0.1.1:6443", "https://10.0.3.3:443"}, []string{o.Nodes[0].APIEndpoint, o.Nodes[1].APIEndpoint})
	assert.Empty(t, o.Nodes[1].PublicAddresses)
	assert.True(t, o.Nodes[1].Autoscaled)

	o.Nodes, o.Addons = nil, nil
	assert.JSONEq(t, `{
		"name": "shop", "provider": "hetzner", "phase": "", "version": "v1.36.5+k3s1", "initServer": "",
		"api": {"public": [], "private": [{"url": "https://10.0.3.2:443", "server": ""}, {"url": "https://10.0.3.3:443", "server": ""}], "reach": "private"},
		"network": {"id": "", "zone": "", "range": "10.0.0.0/16", "pods": ["10.0.128.0/17"], "services": ["10.43.0.0/16"], "subnets": [
			{"range": "10.0.1.0/24", "for": ["control-plane"]}, {"range": "10.0.2.0/24", "for": ["worker"]}, {"range": "10.0.3.0/24", "for": ["balancer", "nat"]}]},
		"balancers": [
			{"name": "api-fsn1", "purpose": "api", "location": "fsn1", "public": false, "ipv4": "", "ipv6": "", "privateAddress": "10.0.3.2"},
			{"name": "api-nbg1", "purpose": "api", "location": "nbg1", "public": false, "ipv4": "", "ipv6": "", "privateAddress": "10.0.3.3"},
			{"name": "web", "purpose": "ingress", "location": "fsn1", "public": true, "ipv4": "192.0.2.2", "ipv6": "2001:db8::2", "privateAddress": "10.0.3.4"}],
		"nat": {"name": "gate", "serverType": "cx23", "location": "fsn1", "publicAddress": "192.0.2.7", "privateAddress": "10.0.3.1",
			"ssh": {"address": "192.0.2.7", "port": 22, "user": "root", "become": false}},
		"cni": {"name": "cilium", "backend": "native", "wireguard": true},
		"ingress": {"controller": "traefik", "proxyProtocol": true, "addresses": ["192.0.2.2", "2001:db8::2"]},
		"registryMirrors": [{"registry": "docker.io", "endpoints": ["https://mirror.example.com"]}], "embeddedMirror": true,
		"addons": null, "nodes": null
	}`, string(written(t, o, outputs.JSON)))
}

func TestAnsibleReachesPrivateNodesThroughTheNATMachineAndNoOtherWay(t *testing.T) {
	t.Parallel()
	c := private(t)
	read, err := scenario.ReadInventory(t.Context(), written(t, outputs.Describe(c, nil), outputs.Ansible))
	require.NoError(t, err)
	assert.Equal(t, []string{"server", "worker"}, read.Groups["cluster_shop"])
	assert.Equal(t, []string{"gate"}, read.Groups["role_nat"])
	assert.Equal(t, scenario.InventoryHost{Address: "192.0.2.7", Port: 22, User: "root"}, read.Hosts["gate"])
	worker := read.Hosts["worker"]
	assert.Equal(t, []string{"10.0.2.1", "-o 'ProxyJump=root@192.0.2.7:22'"}, []string{worker.Address, worker.SSHArguments})

	c.NAT.Gone = true
	assert.Nil(t, outputs.Describe(c, nil).Nodes[1].SSH)
}

func TestNoSubnetIsClaimedInAnExistingNetwork(t *testing.T) {
	c := clustertest.Cluster(t, "")
	c.Spec.Network.Existing = "office"
	assert.Equal(t, []outputs.SubnetOutput{}, outputs.Describe(c, nil).Network.Subnets)
}

func TestAMachineThatIsGoneOrGoingIsNotSignedInTo(t *testing.T) {
	c := clustertest.Cluster(t, "")
	address := netip.MustParseAddr("192.0.2.1")
	c.Nodes = []cluster.Node{{PublicIP: address}, {PublicIP: address, Gone: true}, {PublicIP: address, Discarded: true}}
	nodes := outputs.Describe(c, nil).Nodes
	assert.Equal(t, "root@192.0.2.1:22", nodes[0].SSH.String())
	assert.Nil(t, nodes[1].SSH)
	assert.Nil(t, nodes[2].SSH)
}

func TestAFormatIsReadInAnyCaseAndAnUnknownOneRefused(t *testing.T) {
	o := onHosts()
	assert.Equal(t, written(t, o, outputs.Ansible), written(t, o, " Ansible "))
	_, err := o.File("ini")
	assert.Equal(t, cluster.Problems{{Location: "format", Message: `"ini" is no format. Choose json or ansible.`}}, err)
}

func TestAnsibleReadsAwkwardNamesAndAddressesAsTheyAre(t *testing.T) {
	t.Parallel()
	read, err := scenario.ReadInventory(t.Context(), written(t, onHosts(
		&inventory.Host{Name: "gate", Address: "2001:db8::1", Port: 2200, User: "ops@example.com", BastionOnly: true},
		&inventory.Host{Name: "door", Address: "door.example.com", Port: 22, User: `CORP\ops`, BastionOnly: true},
		&inventory.Host{Name: "no", Address: "2001:1:2:3:4:5:6:7", Port: 22, User: "on", Bastion: "gate"},
		&inventory.Host{Name: "all", Address: "null", Port: 22, User: "root", Bastion: "door"},
		&inventory.Host{Name: "0755", Address: "192.0.2.1", Port: 22, User: "1_000"},
		&inventory.Host{Name: "hosts", Address: "192.0.2.2", Port: 22, User: "a\"\nansible_port: 1"},
	), outputs.Ansible))
	require.NoError(t, err)

	require.Len(t, read.Groups, 3)
	for _, group := range []string{"cluster_my_shop", "role_worker", "pool_2_web"} {
		assert.ElementsMatch(t, []string{"no", "node_all", "0755", "hosts"}, read.Groups[group], group)
	}
	for name, want := range map[string]scenario.InventoryHost{
		"no":       {Address: "2001:1:2:3:4:5:6:7", Port: 22, User: "on", Become: true, SSHArguments: "-o 'ProxyJump=ops@example.com@[2001:db8::1]:2200'"},
		"node_all": {Address: "null", Port: 22, User: "root", SSHArguments: `-o 'ProxyCommand=ssh -l '\''CORP\ops'\'' -p 22 -W '\''[%h]:%p'\'' '\''door.example.com'\'''`},
		"0755":     {Address: "192.0.2.1", Port: 22, User: "1_000", Become: true},
		"hosts":    {Address: "192.0.2.2", Port: 22, User: "a\"\nansible_port: 1", Become: true},
	} {
		host := read.Hosts[name]
		host.Node, host.Cluster = nil, nil
		assert.Equal(t, want, host, name)
	}
}

func TestAnsibleEvaluatesNoText(t *testing.T) {
	t.Parallel()
	const text = "{{ 6 * 7 }} {% if true %}x{% endif %} {# y #}"
	o := onHosts(&inventory.Host{Name: "a", Address: "127.0.0.1", Port: 22, User: "root"})
	o.Nodes[0].Location = text
	printed, err := scenario.Ansible(t.Context(), written(t, o, outputs.Ansible), "ansible", "a", "--connection=local", "-m", "debug", "-a", "var=k3yard_node.location")
	require.NoError(t, err)
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	assert.Contains(t, string(printed), string(quoted))
}
