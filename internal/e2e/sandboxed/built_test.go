package sandboxed

import (
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func (w *world) taints(node scenario.Node) []string {
	w.t.Helper()
	return each(w.kubeNode(node.Name).Spec.Taints, func(t corev1.Taint) string { return t.ToString() })
}

const criticalAddonsOnly = "CriticalAddonsOnly=true:NoExecute"

func TestAHighlyAvailableClusterIsBuiltAsDescribed(t *testing.T) {
	w := start(t)
	c := w.create(threeServers + `pools:
  - {name: web, count: 11, serverTypes: [cx33], locations: [fsn1], labels: {tier: web}, annotations: {example.com/owner: "pay: ments"}}
  - {name: arm, count: 1, serverTypes: [cax11], taints: ["dedicated=batch:NoSchedule"]}
`)
	console := w.console()

	network := must(console.Network.All(w.ctx))(w)[0]
	require.Len(t, network.Subnets, 1)
	assert.Equal(t, "10.0.0.0/16", network.IPRange.String())
	assert.Equal(t, "10.0.0.0/24", network.Subnets[0].IPRange.String(), "the subnet leaves room for others")

	groups := must(console.PlacementGroup.All(w.ctx))(w)
	assert.ElementsMatch(t, []int{3, 10, 1, 1}, each(groups, func(g *hcloud.PlacementGroup) int { return len(g.Servers) }))
	assert.Len(t, w.names(hetzner.SSHKeys), 1)
	assert.ElementsMatch(t, []string{"fsn1", "nbg1", "hel1"}, each(c.pool("control"), func(n scenario.Node) string { return n.Location }))
	for _, r := range w.project.Resources(hetzner.Servers, hetzner.LoadBalancers, hetzner.Networks, hetzner.Firewalls, hetzner.PlacementGroups, hetzner.SSHKeys) {
		assert.Equal(t, c.ID, r.Labels["k3yard-cluster"], r.Name)
	}

	balancers := w.box.Hetzner().Topology().Balancers
	require.Len(t, balancers, 1)
	assert.Equal(t, "https://"+balancers[0].PublicIP.String()+":6443", c.Status.Endpoint)
	assert.ElementsMatch(t, each(c.pool("control"), func(n scenario.Node) string { return n.PrivateIP }),
		each(balancers[0].Targets, func(target hetzner.Target) string { return target.IP.String() }))

	web, arm := w.kubeNode(c.worker().Name), c.pool("arm")[0]
	assert.Subset(t, web.Labels, map[string]string{"tier": "web", corev1.LabelArchStable: "amd64"})
	assert.Equal(t, "pay: ments", web.Annotations["example.com/owner"])
	assert.Empty(t, web.Spec.Taints)
	assert.Equal(t, "arm64", w.kubeNode(arm.Name).Labels[corev1.LabelArchStable])
	assert.Equal(t, []string{"dedicated=batch:NoSchedule"}, w.taints(arm))

	for _, server := range c.pool("control") {
		assert.Equal(t, []string{criticalAddonsOnly}, w.taints(server))
		assert.True(t, w.k3sConfig(server.Name).SecretsEncryption)
	}
	for _, m := range w.box.Machines().Machines() {
		assert.LessOrEqual(t, m.Connections, int64(2), "SSH logins to %s", m.Name)
	}
	assert.Equal(t, 1, w.box.Machines().ClustersFounded())
	w.deleteLeavesNothing()
}

func TestServersTakeOrdinaryPodsUnlessAWorkerCan(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"no worker":            oneServer,
		"only tainted workers": oneServer + `pools: [{name: web, taints: ["a=b:NoSchedule"]}]`,
		"switched off":         "controlPlane: {dedicated: false}\n" + oneWorker,
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			assert.Empty(t, w.taints(w.create(spec).server()))
		})
	}
}

func TestASingleServerIsItsOwnEndpoint(t *testing.T) {
	w := start(t)
	c := w.create(oneServer)
	assert.Empty(t, w.names(hetzner.LoadBalancers))
	assert.Equal(t, "https://"+c.server().PublicIP+":6443", c.Status.Endpoint)
}

func TestAnEditGrowsAPoolAndChangesItsMetadata(t *testing.T) {
	w := start(t)
	w.create(oneServer + "pools: [{name: web, count: 1, labels: {old: x}}]")
	c := w.create(oneServer + "pools: [{name: web, count: 2, labels: {new: y}}]")
	require.Len(t, c.pool("web"), 2)
	for _, node := range c.pool("web") {
		labels := w.kubeNode(node.Name).Labels
		assert.Equal(t, "y", labels["new"])
		assert.NotContains(t, labels, "old")
	}
	w.assertBuiltOnce(c)
}

func TestAServerIsOrderedBehindItsFirewallAndWithNoSecret(t *testing.T) {
	w := startWithoutAccount(t)
	front := w.watchedAccount()
	c := w.create(oneServer + oneWorker + noCloudToken)
	server, agent := w.k3sConfig(c.server().Name), w.k3sConfig(c.worker().Name)
	authority := string(must(w.box.Machines().ReadFile(c.server().Name, "/var/lib/rancher/k3s/server/tls/server-ca.key"))(w))

	orders := front.serverOrders()
	require.Len(t, orders, 2)
	for _, o := range orders {
		require.Len(t, o.Firewalls, 1)
		assert.Equal(t, w.project.Resources(hetzner.Firewalls)[0].ID, o.Firewalls[0].Firewall)
		assert.Equal(t, []int64{w.project.Resources(hetzner.Networks)[0].ID}, o.Networks)
		assert.Len(t, o.SSHKeys, 1, "without a key, Hetzner mails a root password")
		for _, secret := range []string{w.account.Token, server.password(), agent.password(), strings.Fields(authority)[5]} {
			assert.NotContains(t, o.UserData, secret)
		}

		_, first, found := strings.Cut(o.UserData, "ed25519_public: ssh-ed25519 ")
		require.True(t, found)
		present := w.shell(o.Name, "cat /etc/ssh/ssh_host_ed25519_key.pub")
		assert.Contains(t, present, "ssh-ed25519 ")
		assert.NotContains(t, present, strings.Fields(first)[0], "pods can read the first host key")
	}
}

func TestAWorkerHoldsOnlyTheAgentTokenAndNoMachineTheClouds(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker)
	server, agent := w.k3sConfig(c.server().Name), w.k3sConfig(c.worker().Name)
	assert.Regexp(t, `^K10[0-9a-f]{64}::`, agent.Token, "the token pins the CA")
	assert.Equal(t, server.AgentToken, agent.password())

	serverDisk, workerDisk := w.disk(c.server().Name), w.disk(c.worker().Name)
	require.Contains(t, serverDisk, server.password())
	require.Contains(t, workerDisk, agent.password())
	assert.NotContains(t, workerDisk, server.password())
	assert.NotContains(t, serverDisk+workerDisk, w.account.Token)
}

func TestTheCloudsTokenEntersAClusterOnlyForHetznersAddons(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spec  string
		holds bool
	}{"on": {oneServer, true}, "off": {oneServer + noCloudToken, false}} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.create(test.spec)
			api := w.kubernetes()
			stored := string(must(api.Discovery().RESTClient().Get().AbsPath("/apis/helm.cattle.io/v1/helmcharts").DoRaw(w.ctx))(w))
			assert.NotContains(t, stored, w.account.Token, "a chart's values are no place for it")
			for _, secret := range must(api.CoreV1().Secrets("").List(w.ctx, metav1.ListOptions{}))(w).Items {
				for _, value := range secret.Data {
					stored += string(value)
				}
			}
			assert.Equal(t, test.holds, strings.Contains(stored, w.account.Token))
		})
	}
}
