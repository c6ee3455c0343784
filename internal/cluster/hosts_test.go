package cluster_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestEachFaultOfASpecForHostsIsReportedAtItsField(t *testing.T) {
	for _, r := range []refusal{
		{"controlPlane: {count: 0}", "controlPlane.count", "needs a server"},
		{"controlPlane: {hosts: [a, b]}", "controlPlane.hosts", "an even number"},
		{"controlPlane: {hosts: [a, b, A]}", "controlPlane.hosts[2]", "already in the control plane"},
		{"controlPlane: {hosts: [a]}\npools: [{name: web, hosts: [a]}]", "pools[0].hosts[0]", "only one node"},
		{"controlPlane: {count: 3, hosts: [a]}", "controlPlane.count", "1 host is named"},
		{"pools: [{name: web, hosts: [{nodeName: a}]}]", "pools[0].hosts[0]", "Name a host"},
		{"pools: [{name: web, hosts: [{name: a, nodeName: a_b}]}]", "pools[0].hosts[0].nodeName", "no node name"},
		{"pools: [{name: web, hosts: [{name: a, nodeName: x}, {name: b, nodeName: X}]}]", "pools[0].hosts[1].nodeName", "already has this name"},
		{"pools: [{name: web, hosts: [{name: a, taints: [gpu]}]}]", "pools[0].hosts[0].taints[0]", "not a taint"},
		{"pools: [{name: web, hosts: [{name: a, settings: {node-ip: 10.0.0.1}}]}]", "pools[0].hosts[0].settings.node-ip", "cannot be set"},
		{"pools: [{name: web, hosts: " + list("h%d", 251) + "}]", "pools[0].hosts", "the most is 250"},
		{"controlPlane: {hosts: [{name: a, settings: {flannel-backend: vxlan}}]}", "controlPlane.hosts[0].settings.flannel-backend", "have to agree"},
		{"controlPlane: {hosts: [{name: a, taints: ['a:NoSchedule']}]}", "controlPlane.taints", "nowhere to run"},
		{"controlPlane: {serverTypes: [cx23]}", "controlPlane.serverTypes", "taken as they are"},
		{"sshKeys: [" + publicKey + "]", "sshKeys", "does not change who can sign in"},
		{"network: {allow: {api: [192.0.2.0/24]}}", "network.allow.api", "restrict nothing"},
		{"network: {range: 10.0.0.0/16}", "network.range", "makes no network"},
		{"addons: {hcloud-csi: {enabled: true}}", "addons.hcloud-csi.enabled", "only on Hetzner"},
		{"network: {pods: '10.42.0.0/16,10.44.0.0/16'}", "network.pods", "at most one"},
		{"network: {pods: 'fd00:42::/32'}", "network.pods", "between /48 and /64"},
		{"network: {pods: 'fe80::/56'}", "network.pods", "cannot be routed"},
		{"network: {pods: 'fd00:42::/56', services: 'fd00:42::/112'}", "network.services", "Try fd00:43::/112"},
		{"network: {pods: '10.42.0.0/16,fd00:42::/56', services: 10.43.0.0/16}", "network.services", "each family"},
		{"network: {domain: my_cluster}", "network.domain", "not a domain"},
		{"network: {domain: a.local}\nkubernetes: {settings: {cluster-domain: b.local}}", "kubernetes.settings.cluster-domain", "another domain"},
		{"network: {apiAddress: 'k8s.example.com:0'}", "network.apiAddress", "not a name or an address"},
		{"network: {apiAddress: 192.168.1.300}", "network.apiAddress", "not a name or an address"},
		{"network: {apiAddress: 'http://k8s.example.com'}", "network.apiAddress", "not a name or an address"},
	} {
		t.Run(r.location+" "+r.words, func(t *testing.T) {
			_, problems := check(t, named("provider: hosts\n"+r.keys))
			r.assertOnly(t, problems)
		})
	}
	_, problems := check(t, named("provider: hetzner\ncontrolPlane: {hosts: [a]}"))
	refusal{location: "controlPlane.hosts", words: "no hosts to name"}.assertOnly(t, problems)
}

func TestHostsReadTheSameHoweverTheyAreWritten(t *testing.T) {
	want := clustertest.Spec(t, "provider: hosts\ncontrolPlane: {hosts: [{name: a}, {name: b}, {name: c}]}")
	for _, keys := range []string{"hosts: [a, b, c]", "hosts: 'A, B c'", "count: 3, hosts: [a, ' b', {name: C}]"} {
		assert.Equal(t, want, clustertest.Spec(t, "controlPlane: {"+keys+"}"), keys)
	}
	var decoded cluster.Machines
	require.NoError(t, json.Unmarshal([]byte(`{"hosts": ["a", {"name": "b"}, "c"]}`), &decoded))
	assert.Equal(t, want.ControlPlane.Hosts, decoded.Hosts)
}

func TestASpecForHostsReadsBackAsItIsPrinted(t *testing.T) {
	spec := clustertest.Spec(t, `pools: [{name: web, hosts: ["true", {name: b, annotations: {note: "\tone\ntwo"}, settings: {kubelet-arg: max-pods=200}}]}]
network: {services: [10.43.0.0/16, "fd00:43::/112"], apiAddress: "[2001:DB8::1]"}`)
	assert.Equal(t, cluster.Network{Pods: "10.42.0.0/16,fd00:42::/56", Services: "10.43.0.0/16,fd00:43::/112", APIAddress: "2001:db8::1"}, spec.Network)
	printed, err := spec.YAML()
	require.NoError(t, err)
	again, problems := check(t, string(printed))
	require.Empty(t, problems)
	assert.Equal(t, spec, again)
}

func TestTheDomainCannotChange(t *testing.T) {
	now, next := clustertest.Spec(t, ""), clustertest.Spec(t, "network: {domain: Shop.Local.}")
	refusal{location: "network.domain", words: "must stay cluster.local"}.assertOnly(t, cluster.CheckSettingsEdit(&now, &next))
}
