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
		"api": {"public": [], "private": []},
		"network": {"id": "", "zone": "", "range": "10.0.0.0/16", "pods": ["10.42.0.0/16"], "services": ["10.43.0.0/16"],
			"subnets": [{"range": "10.0.0.0/24", "for": ["control-plane", "worker", "balancer"]}]},
		"balancers": [], "cni": {"name": "flannel", "backend": "wireguard-native"},
		"ingress": {"controller": "none", "proxyProtocol": false}, "registryMirrors": [], "addons": [],
		"nodes": [{"name": "a", "pool": "control", "role": "control-plane", "phase": "Pending", "host": "", "publicAddresses": [], "privateAddresses": [],
			"serverType": "cx23", "location": "fsn1", "zone": "", "podRanges": [], "apiEndpoint": ""}]
	}`, string(written(t, described, "")))

	read, err := scenario.ReadInventory(t.Context(), written(t, described, outputs.Ansible))
	require.NoError(t, err)
	assert.Empty(t, read.Hosts)
}

func TestABalancerIsListedWithEachOfItsAddresses(t *testing.T) {
	c := clustertest.Cluster(t, "controlPlane: {count: 3}")
	c.Balancer = cluster.Balancer{PublicIP: netip.MustParseAddr("192.0.2.1"), PublicIPv6: netip.MustParseAddr("2001:db8::1"), PrivateIP: netip.MustParseAddr("10.0.0.2")}
	assert.Equal(t, []outputs.BalancerOutput{{Name: "shop-bcdfg-api", Purpose: "api", IPv4: "192.0.2.1", IPv6: "2001:db8::1", PrivateAddress: "10.0.0.2"}},
		outputs.Describe(c, nil).Balancers)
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
