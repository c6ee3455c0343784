package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

const (
	threeServers = "controlPlane: {count: 3}\n"
	noController = "addons: {hcloud-ccm: {enabled: false}}\n"
	onHosts      = "provider: hosts\n"
	native       = "cni: {plugin: cilium, routing: native}"
)

func assertRefusals(t *testing.T, refusals []refusal) {
	t.Helper()
	for _, r := range refusals {
		t.Run(r.location+" "+r.words, func(t *testing.T) {
			_, problems := check(t, named(r.keys))
			r.assertOnly(t, problems)
		})
	}
}

func subnets(control, workers, balancers string) string {
	return fmt.Sprintf("subnets: {controlPlane: %s, workers: %s, balancers: %s}", control, workers, balancers)
}

func TestEachFaultOfTheTopologyIsReportedAtItsField(t *testing.T) {
	network := func(keys ...string) string { return "network: {" + strings.Join(keys, ", ") + "}\n" }
	const first, second, third, nat = "10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24", "nat: {enabled: true}"
	const ingresses = "ingress: {controller: traefik, locations: [fsn1, nbg1]}\n"
	assertRefusals(t, []refusal{
		{network(subnets(first, second, "none")), "network.subnets.balancers", "or none of them"},
		{network(subnets("10.0.1.1/24", second, third)), "network.subnets.controlPlane", "Try 10.0.1.0/24"},
		{network(subnets(first, "10.1.0.0/24", third)), "network.subnets.workers", "not inside the network's range, 10.0.0.0/16"},
		{network(subnets(first, "'fd00::/64'", third)), "network.subnets.workers", "not inside"},
		{network(subnets(first, second, "10.0.2.128/25")), "network.subnets.balancers", "Overlaps the workers' range"},
		{network(subnets(first, second, "10.0.3.0/31")), "network.subnets.balancers", "/30 or larger"},
		{network(subnets("10.0.0.0/30", second, third)), "network.subnets.controlPlane", "1 address to hand out, and 2 are needed"},
		{network(subnets(first, "10.0.2.0/29", third)) + "pools: [{name: a, count: 2}, {name: b, autoscale: {max: 4}}]", "network.subnets.workers", "6 addresses to hand out, and 7 are needed"},
		{network(subnets(first, second, "10.0.3.0/30"), nat) + ingresses, "network.subnets.balancers", "3 are needed"},

		{network("apiBalancers: {enabled: false, locations: fsn1}"), "network.apiBalancers.locations", "switched off"},
		{network("apiBalancers: {enabled: false, public: true}"), "network.apiBalancers.public", "switched off"},
		{network("apiBalancers: {enabled: false, port: 443}"), "network.apiBalancers.port", "switched off"},
		{network("apiBalancers: {port: 0}"), "network.apiBalancers.port", "1 to 65535"},
		{network("apiBalancers: {port: 65536}"), "network.apiBalancers.port", "1 to 65535"},
		{network("apiBalancers: {locations: [fsn1, FSN1]}"), "network.apiBalancers.locations[1]", "twice"},
		{network("apiBalancers: {locations: " + list("l%d", 21) + "}"), "network.apiBalancers.locations", "21 choices"},
		{network("apiBalancers: {enabled: true, public: true}, allow: {api: 192.0.2.1}"), "network.allow.api", "would answer everyone"},
		{threeServers + network("apiBalancers: {public: true}, allow: {api: []}"), "network.allow.api", "would answer everyone"},
		{threeServers + network("apiBalancers: {enabled: false}, allow: {api: []}"), "network.allow.api", "at least one IPv4"},

		{network("nat: {serverTypes: cx23}"), "network.nat.serverTypes", "no NAT machine"},
		{network("nat: {enabled: false, locations: fsn1}"), "network.nat.locations", "no NAT machine"},
		{network(nat, "allow: {nodePorts: 192.0.2.1}"), "network.allow.nodePorts", "no public address"},
		{network(nat, "allow: {api: 192.0.2.1}"), "network.allow.api", "would let nobody in"},
		{threeServers + network(nat, "apiBalancers: {public: false}, allow: {api: 0.0.0.0/0}"), "network.allow.api", "would let nobody in"},
		{network(nat) + "pools: [{name: nat}]", "pools[0].name", "reserved for the NAT machine"},

		{network("cni: {plugin: weave}"), "network.cni.plugin", "Use flannel, cilium or none"},
		{network("cni: {routing: bgp}"), "network.cni.routing", "Use tunnel or native"},
		{network("cni: {routing: native}"), "network.cni.routing", "Only Cilium"},
		{network(native) + noController, "network.cni.routing", "The cloud controller makes the routes"},
		{network("cni: {plugin: none, wireguard: true}"), "network.cni.wireguard", "installs no plugin"},
		{network(native, "pods: 10.42.0.0/16"), "network.pods", "inside the network's, 10.0.0.0/16, and outside every subnet. Try 10.0.128.0/17."},
		{network(native, "pods: 10.0.0.0/17"), "network.pods", "Overlaps the subnet 10.0.0.0/24"},
		{network(native, subnets(first, second, third), "pods: 10.0.0.0/24"), "network.pods", "the network's gateway"},
		{network(native, "range: 10.0.0.0/24"), "network.pods", "Use a larger network.range"},
		{network(native, "range: 10.0.0.0/8"), "network.services", "Overlaps the node range"},
		{"kubernetes: {settings: {flannel-backend: none}}", "kubernetes.settings.flannel-backend", "set network.cni.plugin"},
		{network("cni: {plugin: cilium}") + "kubernetes: {settings: {flannel-backend: vxlan}}", "kubernetes.settings.flannel-backend", "Flannel does not run"},
		{network("cni: {wireguard: true}") + "kubernetes: {settings: {flannel-backend: vxlan}}", "kubernetes.settings.flannel-backend", "sets flannel-backend to wireguard-native"},
		{network("cni: {wireguard: false}") + "kubernetes: {settings: {flannel-backend: wireguard-native}}", "network.cni.wireguard", "Keep only one"},

		{"ingress: {controller: nginx}", "ingress.controller", "addons.charts"},
		{"ingress: {locations: fsn1}", "ingress.locations", "no ingress unless"},
		{"ingress: {controller: traefik, locations: [fsn1, fsn1]}", "ingress.locations[1]", "twice"},
		{ingresses + noController, "ingress.locations", "The cloud controller makes"},
		{"ingress: {controller: traefik}\n" + noController + network(nat), "ingress.controller", "only a load balancer can reach"},
		{"ingress: {controller: traefik}\nkubernetes: {settings: {disable: servicelb}}\n" + noController, "ingress.controller", "Take servicelb out"},

		{threeServers + network(nat) + ingresses + "pools: [{name: a, count: 94}]", "pools[0].count", "101 servers and load balancers, and a Hetzner network holds 100. Remove 1 node."},

		{onHosts + network(subnets(first, second, third)), "network.subnets", "makes no network"},
		{onHosts + network(nat), "network.nat", "bastion"},
		{onHosts + network("apiBalancers: {port: 443}"), "network.apiBalancers", "network.apiAddress"},
		{onHosts + network(native), "network.cni.routing", "makes no network"},
		{onHosts + network("cni: {plugin: cilium}, pods: 'fd00:42::/56'"), "network.cni.plugin", "IPv4 only"},
		{onHosts + network("cni: {plugin: cilium}") + "controlPlane: {taints: 'a:NoSchedule'}\npools: [{name: a}]", "controlPlane.taints[0]", "The network plugin is installed from a server"},
		{onHosts + ingresses, "ingress.locations", "machines' own ports"},
	})
}

func TestTheCatalogueBindsBalancersAndTheNATMachine(t *testing.T) {
	for _, r := range []refusal{
		{"network: {apiBalancers: {locations: [fsn1, ash]}}", "network.apiBalancers.locations[1]", "network is in eu-central"},
		{"ingress: {controller: traefik, locations: mars}", "ingress.locations[0]", "no location"},
		{"network: {nat: {enabled: true, serverTypes: cx24}}", "network.nat.serverTypes[0]", "can is cx23"},
		{"controlPlane: {image: debian-13}\nnetwork: {nat: {enabled: true, serverTypes: cax11}}", "network.nat.serverTypes[0]", "control plane's image"},
	} {
		spec := clustertest.Spec(t, r.keys)
		r.assertOnly(t, spec.ValidateAgainst(clustertest.Catalogue(), nothingBuilt))
	}
}

func TestWhoReachesTheAPIDecidesOnItsBalancers(t *testing.T) {
	const everyone = "[0.0.0.0/0 ::/0]"
	for keys, want := range map[string]string{
		"":           `[] false 6443 ` + everyone,
		threeServers: `[""] true 6443 ` + everyone,
		threeServers + "network: {allow: {api: 192.0.2.1}}":         `[""] false 6443 [192.0.2.1/32]`,
		threeServers + "network: {allow: {api: []}}":                `[""] false 6443 []`,
		threeServers + "network: {apiBalancers: {public: false}}":   `[""] false 6443 []`,
		threeServers + "network: {apiBalancers: {enabled: false}}":  `[] false 6443 ` + everyone,
		threeServers + "network: {nat: {enabled: true}}":            `[""] true 6443 ` + everyone,
		"network: {nat: {enabled: true}}":                           `[] false 6443 []`,
		"network: {allow: {api: 192.0.2.1}}":                        `[] false 6443 [192.0.2.1/32]`,
		"network: {apiBalancers: {enabled: true, port: 443}}":       `[""] true 443 ` + everyone,
		"network: {apiBalancers: {locations: 'FSN1, hel1'}}":        `["fsn1" "hel1"] true 6443 ` + everyone,
		onHosts + threeServers + "network: {apiAddress: a.example}": `[] false 6443 []`,
	} {
		spec := clustertest.Spec(t, keys)
		assert.Equal(t, want, fmt.Sprintf("%q %t %d %v", spec.BalancerPlaces(), spec.HasPublicBalancer(), spec.BalancerPort(), spec.Network.Allow.API), keys)
		requireReadsBack(t, spec)
	}
}

func TestRoutedPodsTakeTheLargestFreeBlockOfTheNetwork(t *testing.T) {
	for keys, want := range map[string]string{
		"":                       "10.0.128.0/17",
		"range: 192.168.16.0/20": "192.168.24.0/21",
		subnets("10.0.1.0/24", "10.0.128.0/24", "10.0.255.0/24"): "10.0.64.0/18",
	} {
		assert.Equal(t, want, clustertest.Spec(t, "network: {"+native+", "+keys+"}").Network.Pods, keys)
	}
}

func TestTheNATMachineIsTheCheapestBesideTheServers(t *testing.T) {
	const keys = "network: {nat: {enabled: true}}"
	current := clustertest.Spec(t, keys)
	assert.Equal(t, cluster.NAT{Enabled: new(true), ServerTypes: []string{"tiny1", "cax11"}, Locations: []string{"fsn1"}}, current.Network.NAT)

	again := clustertest.Written(t, keys)
	again.Inherit(&current)
	again.FillFrom(clustertest.Catalogue("tiny1@fsn1"))
	assert.Equal(t, current, again, "an edit keeps it, whatever is in stock")
}

func TestTheCNIAndTheEmbeddedMirrorReachOnlyTheServersSettings(t *testing.T) {
	without := cluster.Settings{"flannel-backend": {"none"}, "disable-network-policy": {"true"}}
	for keys, want := range map[string]cluster.Settings{
		"network: {cni: {plugin: Flannel, routing: tunnel}}": {},
		"network: {cni: {wireguard: true}}":                  {"flannel-backend": {"wireguard-native"}},
		"network: {cni: {plugin: cilium, wireguard: true}}":  without,
		"network: {cni: {plugin: none}}":                     without,
		"registries: {embedded: true}":                       {"embedded-registry": {"true"}},
	} {
		spec := clustertest.Spec(t, keys+"\npools: [{name: a}]")
		assert.Equal(t, want, spec.SettingsOf(spec.Groups()[0]), keys)
		assert.Empty(t, spec.SettingsOf(spec.Groups()[1]), keys)
	}
}

func TestWhatK3sFixesAtFoundingIsRefusedAtTheFieldThatChangesIt(t *testing.T) {
	for _, edit := range []struct {
		now string
		refusal
	}{
		{"", refusal{"network: {cni: {plugin: cilium}}", "network.cni.plugin", "must stay flannel"}},
		{"network: {cni: {plugin: cilium}}", refusal{"network: {" + native + "}", "network.cni.routing", "must stay tunnel"}},
		{"", refusal{"network: {cni: {wireguard: true}}", "network.cni.wireguard", "must stay false"}},
		{"registries: {embedded: true}", refusal{"", "registries.embedded", "must stay true"}},
	} {
		edit.assertOnly(t, cluster.CheckSettingsEdit(new(clustertest.Spec(t, edit.now)), new(clustertest.Spec(t, edit.keys))))
	}
	bySettings := clustertest.Spec(t, "kubernetes: {settings: {flannel-backend: wireguard-native, embedded-registry: true}}")
	byFields := clustertest.Spec(t, "network: {cni: {wireguard: true}}\nregistries: {embedded: true}")
	assert.Empty(t, cluster.CheckSettingsEdit(&bySettings, &byFields))
	assert.Equal(t, bySettings.SettingsOf(bySettings.Groups()[0]).Digest(), byFields.SettingsOf(byFields.Groups()[0]).Digest(), "so nothing restarts")
}

func TestASpecThatSpellsOutWhatItLacksMeansTheSame(t *testing.T) {
	for _, keys := range []string{
		"template: production", onHosts,
		"kubernetes: {settings: {flannel-backend: wireguard-native, embedded-registry: true, private-registry: /etc/own.yaml, disable: metrics-server}}",
		"pools: [{name: nat}]\nnetwork: {allow: {api: 192.0.2.1}}",
		"pools: [{name: a, autoscale: {max: 2}}]\nnetwork: {nat: {enabled: true}, " + native + "}\ningress: {controller: traefik}",
	} {
		spec := clustertest.Spec(t, keys)
		again := new(spec.Explicit()).WithDefaults()
		require.Empty(t, again.Validate(), keys)
		assert.Equal(t, spec.Clone(), again.Clone(), keys)
	}
}
