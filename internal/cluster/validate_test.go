package cluster_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop"

type refusal struct{ keys, location, words string }

func (r refusal) assertOnly(t *testing.T, problems cluster.Problems) {
	t.Helper()
	require.Len(t, problems, 1)
	assert.Equal(t, r.location, problems[0].Location)
	assert.Contains(t, problems[0].Message, r.words)
}

// named gives the keys a name and an account, unless they set their own.
func named(keys string) string { return "<<: {name: shop, account: main}\n" + keys }

func list(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func TestEachFaultIsReportedAtItsField(t *testing.T) {
	for _, r := range []refusal{
		{"apiVersion: v2", "apiVersion", "Use k3yard/v1"},
		{"name: ''", "name", "required"},
		{"name: new", "name", "reserved"},
		{"name: shop-", "name", `Try "shop"`},
		{"name: " + strings.Repeat("a", 41), "name", "41 characters"},
		{"name: " + strings.Repeat("я", 21), "name", "lower-case letters"},
		{"team: A_B", "team", `Try "a-b"`},
		{"account: ''", "account", "Name the cloud account"},
		{"template: so big", "template", `Try "so-big"`},
		{"kubernetes: {distribution: k0s}", "kubernetes.distribution", "Use k3s"},
		{"kubernetes: {version: 1.36.5}", "kubernetes.version", "Try v1.36.5+k3s1"},
		{"kubernetes: {version: 'stable; reboot'}", "kubernetes.version", "neither a channel"},
		{"controlPlane: {count: 2}", "controlPlane.count", "1, 3, 5 or 7"},
		{"controlPlane: {count: 0}", "controlPlane.count", "1, 3, 5 or 7"},
		{"controlPlane: {count: 99999999999}", "controlPlane.count", "whole number"},
		{"pools: [{name: a, count: 100}]", "pools[0].count", "0 to 99"},
		{"controlPlane: {count: 3}\npools: [{name: a, count: 90}, {name: b, count: 7}]", "pools[0].count", "Remove 1 node."},
		{"pools: " + list("{name: p%d}", 51), "pools", "51 pools"},
		{"pools: {name: a}", "pools", "Expected a list"},
		{"pools: [{name: control}]", "pools[0].name", "reserved"},
		{"pools: [{name: a}, {name: a}]", "pools[1].name", "already named"},
		{"name: " + strings.Repeat("a", 40) + "\npools: [{name: twelve-chars}]", "pools[0].name", "by 1."},
		{"controlPlane: {serverTypes: [cx23, CX23]}", "controlPlane.serverTypes[1]", "twice"},
		{"controlPlane: {serverTypes: " + list("t%d", 21) + "}", "controlPlane.serverTypes", "21 choices"},
		{"controlPlane: {locations: [$(id)]}", "controlPlane.locations[0]", "not a name"},
		{"controlPlane: {image: Ubuntu 24}", "controlPlane.image", "not an image"},
		{"controlPlane: {labels: {a b: c}}", "controlPlane.labels.a b", "The key"},
		{"controlPlane: {labels: {a: b c}}", "controlPlane.labels.a", "The value"},
		{"controlPlane: {labels: {kubernetes.io/os: x}}", "controlPlane.labels.kubernetes.io/os", "itself"},
		{"controlPlane: {annotations: {k3yard/pool: x}}", "controlPlane.annotations.k3yard/pool", "k3yard's own"},
		{"controlPlane: {annotations: {a: " + strings.Repeat("x", 128<<10) + "}}", "controlPlane.annotations", "128 KiB"},
		{"pools: [{name: a, taints: [a=b]}]", "pools[0].taints[0]", "no effect"},
		{"pools: [{name: a, taints: ['a:Never']}]", "pools[0].taints[0]", "the effect must be"},
		{"pools: [{name: a, taints: ['=b:NoExecute']}]", "pools[0].taints[0]", "the key must be"},
		{"pools: [{name: a, taints: ['a=b c:NoExecute']}]", "pools[0].taints[0]", "the value must be"},
		{"pools: [{name: a, taints: ['a=b:NoExecute', 'a=c:NoExecute']}]", "pools[0].taints[1]", "Another taint"},
		{"pools: [{name: a, taints: ['node.kubernetes.io/x:NoExecute']}]", "pools[0].taints[0]", "itself"},
		{"pools: [{name: a, taints: " + list("'k%d:NoExecute'", 21) + "}]", "pools[0].taints", "21 taints"},
		{"controlPlane: {taints: ['a:NoSchedule']}\npools: [{name: a}]", "controlPlane.taints[0]", "does not tolerate"},
		{"controlPlane: {taints: ['CriticalAddonsOnly:NoExecute']}", "controlPlane.taints", "nowhere to run"},
		{"network: {range: 10.0.0.0}", "network.range", "not an address range"},
		{"network: {range: 10.0.0.1/16}", "network.range", "Try 10.0.0.0/16"},
		{"network: {range: 192.0.2.0/24}", "network.range", "private IPv4"},
		{"network: {range: 10.0.0.0/25}", "network.range", "between /8 and /24"},
		{"network: {range: 172.16.0.0/12}", "network.range", "gateway"},
		{"network: {pods: 10.0.0.0/17}", "network.pods", "Overlaps the node range 10.0.0.0/16. Try 10.42.0.0/16"},
		{"template: development\nnetwork: {pods: 10.42.0.0/23}", "network.pods", "room for 2 nodes, not 3"},
		{"network: {services: 'fd00::/108'}", "network.services", "private IPv4"},
		{"network: {allow: {ssh: []}}", "network.allow.ssh", "at least one IPv4"},
		{"network: {allow: {api: ['::/0']}}", "network.allow.api", "at least one IPv4"},
		{"network: {allow: {ssh: [192.0.2.1, 192.0.2.1/32]}}", "network.allow.ssh[1]", "twice"},
		{"network: {allow: {ssh: " + list("192.0.2.%d", 101) + "}}", "network.allow.ssh", "101 ranges"},
		{"controlPlane: {count: 3}\nnetwork: {apiBalancers: {public: true}, allow: {api: [192.0.2.0/24]}}", "network.allow.api", "load balancer"},
		{"sshKeys: [~/.ssh/id.pub]", "sshKeys[0]", "not an SSH public key"},
		{"sshKeys: [ssh-rsa" + strings.TrimPrefix(publicKey, "ssh-ed25519") + "]", "sshKeys[0]", "not an SSH public key"},
		{"sshKeys: ['-----BEGIN OPENSSH PRIVATE KEY-----']", "sshKeys[0]", "This is a private key"},
		{`sshKeys: ["` + publicKey + `\n` + publicKey + `"]`, "sshKeys[0]", "item of its own"},
		{`sshKeys: ["` + publicKey + ` a\u2028b"]`, "sshKeys[0]", "invisible character"},
		{"sshKeys: [no-pty " + publicKey + "]", "sshKeys[0]", "without options"},
	} {
		t.Run(r.location+" "+r.words, func(t *testing.T) {
			_, problems := check(t, named(r.keys))
			r.assertOnly(t, problems)
		})
	}
}

func TestValuesAtTheLimitsAreAccepted(t *testing.T) {
	for _, keys := range []string{
		"name: " + strings.Repeat("a", 40) + "\npools: [{name: eleven-char}]",
		"controlPlane: {count: 7}\npools: [{name: a, count: 92}]",
		"pools: [{name: a, count: 99}, {name: b, count: 0}]",
		"pools: " + list("{name: p%d}", 50),
		"kubernetes: {version: 1.30}",
		"kubernetes: {version: V1.36.0-rc1+K3S1}",
		"network: {range: 192.168.0.0/24, pods: 100.64.0.0/10, services: 198.18.0.0/27, allow: {api: 192.0.2.7}}",
		"sshKeys: ['" + publicKey + " Zoë on her laptop']",
	} {
		_, problems := check(t, named(keys))
		assert.Empty(t, problems, keys)
	}
}

func TestWhatTheCatalogueLacksIsReportedUnlessItIsBuilt(t *testing.T) {
	for _, r := range []refusal{
		{"controlPlane: {locations: [mars]}", "controlPlane.locations[0]", "Use ash, fsn1, nbg1 or hel1"},
		{"controlPlane: {locations: [fsn1]}\npools: [{name: a, locations: [ash]}]", "pools[0].locations[0]", "network is in eu-central"},
		{"controlPlane: {serverTypes: [cx24]}", "controlPlane.serverTypes[0]", "can is cx23"},
		{"controlPlane: {serverTypes: [cpx21], locations: [fsn1]}", "controlPlane.serverTypes[0]", "only in ash"},
		{"controlPlane: {serverTypes: [tiny1]}", "controlPlane.serverTypes[0]", "needs 2 GB"},
		{"controlPlane: {serverTypes: [cax11], locations: [fsn1, nbg1]}", "controlPlane.locations[1]", "nbg1 does not offer cax11"},
		{"template: production\ncontrolPlane: {locations: [ash]}", "pools[0].serverTypes", "Name one"},
		{"controlPlane: {image: fedora-44}", "controlPlane.image", "debian-13 or ubuntu-24.04"},
		{"controlPlane: {image: debian-13, serverTypes: [cax11]}", "controlPlane.image", "not built for arm"},
	} {
		t.Run(r.words, func(t *testing.T) {
			spec := clustertest.Spec(t, r.keys)
			r.assertOnly(t, spec.ValidateAgainst(clustertest.Catalogue(), nothingBuilt))
			assert.Empty(t, spec.ValidateAgainst(clustertest.Catalogue(), func(cluster.Group) bool { return true }))
		})
	}
}

func TestOverlongListsNeverMeetTheCatalogue(t *testing.T) {
	spec, _ := check(t, named("controlPlane: {locations: "+list("l%d", 21)+"}\npools: [{name: a}]"))
	spec.FillFrom(clustertest.Catalogue())
	assert.Empty(t, spec.Pools[0].Locations)
	refusal{location: "controlPlane.locations", words: "21 choices"}.assertOnly(t, spec.ValidateAgainst(clustertest.Catalogue(), nothingBuilt))
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../docs/spec.md")
	require.NoError(t, err)
	examples := strings.Split(string(page), "```yaml\n")[1:]
	require.NotEmpty(t, examples)
	for _, rest := range examples {
		example, _, _ := strings.Cut(rest, "```")
		spec, problems := check(t, named(example))
		require.Empty(t, problems.Merge(addon.Check(&spec)), example)
		spec.FillFrom(clustertest.Catalogue())
		assert.Empty(t, spec.ValidateAgainst(clustertest.Catalogue(), nothingBuilt), example)
	}
}
