package sandboxed

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// assortedHosts has every way in.
var assortedHosts = []machine.HostOptions{
	{Name: rackBastion, User: "jump", SignIn: machine.ByKeyboardInteractive, Port: 2200},
	{Name: "a", Hidden: true, Passphrase: "open sesame street"},
	{Name: "b", User: "ops", SignIn: machine.ByPassword, Sudo: machine.SudoPassword, Password: `tangerine it's $a "pass" \word`, Hostname: "Box-B"},
	{Name: "c", SignIn: machine.ByCertificate, HostKeyTypes: []string{"rsa"}},
	{Name: "d", User: "ops", Sudo: machine.SudoPassword, Arch: "aarch64", Port: 2222, HostKeyTypes: []string{"ecdsa", "ed25519"}},
}

func TestAClusterIsBuiltOnHostsOfEveryKindAndGivesThemBack(t *testing.T) {
	r := startRack(t)
	r.stock(assortedHosts...)
	spec := func(taints string) string {
		return `controlPlane: {dedicated: false, hosts: [a, b, {name: c, taints: [` + taints + `]}]}
pools:
  - name: web
    labels: {example.com/pool: web, example.com/disk: slow}
    settings: {kubelet-arg: [max-pods=50]}
    hosts:
      - {name: d, nodeName: edge, labels: {example.com/disk: fast}, annotations: {example.com/rack: r7}, settings: {snapshotter: native}}
`
	}
	assert.ElementsMatch(t, []string{"a", "box-b", "c", "edge"}, r.previewEdit(spec("")).Names("create", "node"))
	r.assertUntouched("a", "b", "c", "d")
	c := r.create(spec("'example.com/role=db:NoSchedule'"))
	r.assertOn(c, "a", "b", "c", "d")
	assert.Equal(t, 1, r.box.Machines().ClustersFounded())
	assert.Equal(t, nodeMarks{labels: "disk=fast pool=web", annotations: "rack=r7"}, marksOf(r.kubeNode("edge")))
	assert.Contains(t, r.config("d"), "max-pods=50")
	assert.Contains(t, r.config("d"), "snapshotter: native")
	assert.NotContains(t, r.config("c"), "snapshotter")
	assert.Equal(t, nodeMarks{}, marksOf(r.kubeNode("a")))

	assert.Equal(t, "role=db", marksOf(r.kubeNode("c")).taints)
	for _, step := range [][2]string{{"'example.com/role=cache:NoSchedule'", "role=cache"}, {"", ""}} {
		r.change(spec(step[0]))
		r.eventually("the taints "+step[1], func() bool { return marksOf(r.kubeNode("c")).taints == step[1] })
	}

	r.assertAContextForEach(c.pool("control"))
	said := r.everyAnswer() + r.everyPage()
	for _, h := range assortedHosts {
		said += r.disk(h.Name)
	}
	r.delete()
	r.assertReleased("a", "b", "c", "d")
	r.assertUntouched(rackBastion)
	r.assertNoSecretIn(said)
}

// assertAContextForEach tries the direct kubeconfig on every server that can be reached without a bastion.
func (r rack) assertAContextForEach(servers []scenario.Node) {
	r.t.Helper()
	text := must(r.k3yard.DirectKubeconfig(r.ctx, shop))(r.world).Text
	file := must(clientcmd.Load([]byte(text)))(r.world)
	contexts := map[string]string{}
	for name, context := range file.Contexts {
		contexts[file.Clusters[context.Cluster].Server] = name
	}
	kubectl := must(scenario.NewKubectl(scenario.Place{}, "kubectl", r.t.TempDir(), text))(r.world)
	assert.NotEmpty(r.t, must(kubectl.ReadyNodes(r.ctx))(r.world), "the default context is no server behind a bastion")
	for _, server := range servers {
		h := r.simulated(server.Host)
		context := contexts[fmt.Sprintf("https://%s:6443", h.Address)]
		require.NotEmpty(r.t, context, "%s among %v", server.Name, contexts)
		if !h.Hidden {
			assert.Contains(r.t, must(kubectl.Run(r.ctx, "--context", context, "get", "nodes"))(r.world), server.Name)
		}
	}
}

// everyAnswer joins those that tell of the account, its hosts and the cluster.
func (r rack) everyAnswer() string {
	r.t.Helper()
	paths := []string{"/accounts", "/accounts/rack", "/accounts/rack/hosts", "/clusters/shop", "/clusters/shop/log", "/clusters/shop/nodes/edge", "/audit"}
	for name := range r.untouched {
		paths = append(paths, "/accounts/rack/hosts/"+name)
	}
	var said strings.Builder
	for _, path := range paths {
		reply := r.send(http.MethodGet, path, nil, "")
		require.Equal(r.t, http.StatusOK, reply.Status, path)
		said.Write(reply.Body)
	}
	return said.String()
}

// assertNoSecretIn stops k3yard, and also looks through its output and its database.
func (r rack) assertNoSecretIn(said string) {
	r.t.Helper()
	require.NoError(r.t, r.k3yard.Stop())
	database := string(must(os.ReadFile(filepath.Join(r.dataDir, "k3yard.db")))(r.world))
	for _, h := range r.box.Hosts().List("") {
		require.Contains(r.t, database, h.Address.String())
		assert.Zero(r.t, h.SudoFailures, h.Name)
		// A password's first word is the same however the rest is escaped. A key's fifth line is secret.
		word, _, _ := strings.Cut(h.Password, " ")
		secrets := []string{word, h.Passphrase, strings.Split(h.PrivateKey+"\n\n\n\n", "\n")[4]}
		for _, secret := range slices.DeleteFunc(secrets, func(s string) bool { return s == "" }) {
			for place, text := range map[string]string{"answers, pages and disks": said, "output": r.k3yard.Output(), "database": database} {
				assert.Zero(r.t, strings.Count(text, secret), "%s: %s of %s", place, secret, h.Name)
			}
		}
	}
}

func TestACountTakesFreeHostsAndNoHostServesTwice(t *testing.T) {
	r := startRack(t)
	require.Equal(t, "failed", r.enrol(r.plugIn(machine.HostOptions{Name: "a", Installed: machine.InstalledK3s})).State)
	unconfirmed := r.plugIn(machine.HostOptions{Name: "b"})
	unconfirmed.HostKey = ""
	require.Equal(t, "unconfirmed", r.enrol(unconfirmed).State)
	r.stock(plainHosts("c", "d", "e")...)

	assert.Regexp(t, `^controlPlane.count: `, r.refusal(shop, "controlPlane: {count: 0}\npools: [{name: web, hosts: [c]}]"))
	assert.Regexp(t, `^controlPlane.hosts: .*(odd|even)`, r.refusal(shop, onHosts("c, d", "")))
	assert.Regexp(t, `^pools\[0\].hosts\[0\]: .*already in`, r.refusal(shop, onHosts("c", "c")))
	assert.Regexp(t, `^controlPlane.hosts\[0\]: `, r.refusal(shop, onHosts("a", "")))
	assert.Regexp(t, `^controlPlane.hosts\[0\]: `, r.refusal(shop, onHosts("b", "")))
	assert.Regexp(t, `^pools\[0\].count: .*too few`, r.refusal(shop, "controlPlane: {count: 3}\npools: [{name: web, count: 1}]"))

	c := r.create("controlPlane: {count: 1}\npools: [{name: web, count: 1}]\n")
	r.assertOn(c, "c", "d")
	assert.Regexp(t, `^controlPlane.hosts\[0\]: Another cluster holds d`, r.refusal("other", onHosts("d", "")))
	r.put("controlPlane: {count: 1}\npools: [{name: web, count: 2}]\n")
	r.assertOn(r.awaitEdited(), "c", "d", "e")
	r.assertUntouched("a", "b")
	assert.Zero(t, r.simulated("b").AuthAttempts)
}

func internalIPs(node *corev1.Node) (ips []string) {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			ips = append(ips, address.Address)
		}
	}
	return ips
}

func TestADualStackClusterHasItsOwnDomainAndAPIAddress(t *testing.T) {
	r := startRack(t)
	r.stock(machine.HostOptions{Name: "a", Family: machine.DualStack, Aliases: []string{"api"}}, machine.HostOptions{Name: "narrow"})
	byName := r.plugIn(machine.HostOptions{Name: "b", Family: machine.DualStack})
	byName.Address = r.simulated("b").DNSName
	require.Equal(t, "free", r.enrol(byName).State)
	const network = `network:
  pods: 10.50.0.0/16,fd00:50::/56
  services: 10.51.0.0/16,fd00:51::/112
  domain: shop.internal
  apiAddress: api.sandbox.test
`
	assert.Contains(t, r.refusal(shop, onHosts("a", "narrow")+network), "no IPv6 address")
	c := r.create(onHosts("a", "b") + network)
	for _, name := range []string{"a", "b"} {
		h := r.simulated(name)
		assert.Equal(t, []string{h.IPv4.String(), h.IPv6.String()}, internalIPs(r.kubeNode(name)))
	}
	for _, setting := range []string{"10.50.0.0/16,fd00:50::/56", "10.51.0.0/16,fd00:51::/112", "cluster-domain: shop.internal"} {
		assert.Contains(t, r.config("a"), setting)
	}

	assert.Equal(t, "https://api.sandbox.test:6443", c.Status.Endpoint)
	file := must(clientcmd.Load([]byte(must(r.k3yard.DirectKubeconfig(r.ctx, shop))(r.world).Text)))(r.world)
	require.Len(t, file.Clusters, 1)
	assert.Equal(t, c.Status.Endpoint, slices.Collect(maps.Values(file.Clusters))[0].Server)
}

func TestNodesMeetOnThePrivateNetworkOrOverIPv6Alone(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		options machine.HostOptions
		network string
	}{
		"private": {options: machine.HostOptions{PrivateNetwork: true}},
		"IPv6":    {machine.HostOptions{Family: machine.IPv6}, "network: {pods: 'fd00:42::/56', services: 'fd00:43::/112'}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRack(t)
			r.stock(hostsLike(test.options, "a", "b")...)
			r.assertOn(r.create(onHosts("a", "b")+test.network), "a", "b")
			h := r.simulated("b")
			want := h.Address
			if h.PrivateNetwork {
				want = h.PrivateAddress
			}
			assert.Equal(t, []string{want.String()}, internalIPs(r.kubeNode("b")))
		})
	}
}
