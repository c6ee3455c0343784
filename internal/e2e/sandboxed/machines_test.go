package sandboxed

import (
	"io/fs"
	"net"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestAMachinesMendableTroublesAreRiddenOut(t *testing.T) {
	t.Parallel()
	for _, fault := range []machine.Fault{
		{Kind: machine.LateInterface, DelaySeconds: 4 * speed}, {Kind: machine.UnconfiguredInterface},
		{Kind: machine.WrongMTU}, {Kind: machine.DegradedCloudInit},
	} {
		t.Run(string(fault.Kind), func(t *testing.T) {
			w := start(t)
			w.afflict(fault)
			c := w.create(oneServer + oneWorker)
			w.assertBuiltOnce(c)
			for _, node := range c.Status.Nodes {
				link := strings.Fields(w.shell(node.Name, "ip -o -4 addr show to "+node.PrivateIP+"/32"))[1]
				assert.Contains(t, w.shell(node.Name, "ip link show dev "+link), "mtu 1450")
			}
		})
	}
}

func TestAFailedDownloadBlocksWithTheNodesLog(t *testing.T) {
	t.Parallel()
	for name, getOut := range map[string]func(w *world, node string){
		"until a retry": func(w *world, _ string) {
			require.NoError(w.t, w.box.Machines().ClearFaults())
			w.ask("retry")
		},
		"until the machine is replaced": func(w *world, node string) { w.ask("nodes/" + node + "/replace") },
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.afflict(machine.Fault{Kind: machine.FailedDownload, Match: "-web-", Count: 1})
			w.put(oneServer + oneWorker)
			c := w.await("the worker to hold up no other", func(c cluster) bool { return c.nodesIn("Blocked") == 1 && c.nodesIn("Ready") == 1 })
			require.Len(t, c.Status.Blocks, 1)
			block := c.Status.Blocks[0]
			assert.Equal(t, c.worker().Name, block.Node)
			assert.Contains(t, block.Message, c.worker().PublicIP)
			assert.Contains(t, strings.Join(block.Log, "\n"), "403")

			getOut(w, block.Node)
			w.assertBuiltOnce(w.awaitPhase("Ready"))
		})
	}
}

func TestAMachineThatNeverBootsCanBeReplaced(t *testing.T) {
	w := start(t)
	w.afflict(machine.Fault{Kind: machine.NeverBoots, Match: "-control-", Count: 1})
	w.put(threeServers)
	c := w.await("two servers to go ahead", func(c cluster) bool { return c.nodesIn("Ready") == 2 })
	var stuck string
	for _, node := range c.Status.Nodes {
		if node.Phase == "Booting" {
			stuck = node.Name
		}
	}
	w.ask("nodes/" + stuck + "/replace")
	c = w.awaitPhase("Ready")
	assert.NotContains(t, c.nodeNames(), stuck)
	w.assertBuiltOnce(c)
}

func TestAMachineWithTheWrongHostKeyIsNamedAndGetsNoSecret(t *testing.T) {
	w := start(t)
	w.afflict(machine.Fault{Kind: machine.WrongHostKey, Match: "-web-", Count: 1})
	w.put(oneServer + oneWorker)
	w.await("a server for it to join", func(c cluster) bool { return c.nodesIn("Ready") == 1 })
	impostor := w.awaitMessage("unknown host key").worker().Name
	assert.Zero(t, w.machine(impostor).Connections)
	_, err := w.box.Machines().ReadFile(impostor, k3sConfigFile)
	require.ErrorIs(t, err, fs.ErrNotExist)

	w.ask("nodes/" + impostor + "/replace")
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}

func TestANewMachineMayHaveTheAddressOfAnEarlierOne(t *testing.T) {
	w := start(t)
	first := w.create(oneServer).server()
	w.deleteLeavesNothing()
	second := w.create(oneServer).server()
	assert.Equal(t, first.PublicIP, second.PublicIP)
	assert.NotEqual(t, first.Name, second.Name)
}

func TestAnAllowListThatShutsK3yardOutIsMendedByAnEdit(t *testing.T) {
	w := startWithoutAccount(t)
	front := w.watchedAccount()
	const spec = oneServer + noCloudToken
	w.put(spec + "network: {allow: {ssh: [198.51.100.7]}}")
	c := w.await("SSH to fail", func(c cluster) bool { return len(c.Status.Nodes) == 1 && front.sshAttempts(c.server().PublicIP) > 2 })
	assert.Zero(t, w.machine(c.server().Name).Connections)

	assert.Equal(t, c.nodeNames(), w.create(spec+"network: {allow: {ssh: [198.51.100.7, 127.0.0.1]}}").nodeNames())
}

func TestFirewallRulesAddedByHandSurviveAnEdit(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	firewalls := w.console().Firewall
	firewall := must(firewalls.All(w.ctx))(w)[0]
	_, office, err := net.ParseCIDR("203.0.113.0/24")
	require.NoError(t, err)
	byHand := hcloud.FirewallRule{Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocolTCP, Port: new("443"), SourceIPs: []net.IPNet{*office}}
	w.finish(got(firewalls.SetRules(w.ctx, firewall, hcloud.FirewallSetRulesOpts{Rules: append(firewall.Rules, byHand)}))(w)...)

	w.create(oneServer + "network: {allow: {api: [192.0.2.0/24]}}")
	sources := map[string]string{}
	for _, rule := range must(firewalls.All(w.ctx))(w)[0].Rules {
		if rule.Port != nil {
			sources[*rule.Port] = rule.SourceIPs[0].String()
		}
	}
	assert.Equal(t, map[string]string{"22": "0.0.0.0/0", "443": "203.0.113.0/24", "6443": "192.0.2.0/24"}, sources)
}

func TestADeadNodeMakesTheClusterDegradedUntilItIsBack(t *testing.T) {
	w := start(t)
	c := w.create(threeServers + oneWorker)
	// k3yard watches through the first server, so it has to turn to another.
	for _, dead := range []string{c.worker().Name, c.server().Name} {
		w.afflict(machine.Fault{Kind: machine.Dies, Match: dead})
		degraded := w.await("one node NotReady", func(c cluster) bool { return c.nodesIn("NotReady") == 1 })
		assert.Equal(t, "Degraded", degraded.Status.Phase)
		assert.Contains(t, degraded.Status.Message, dead[len(dead)-8:]+" is not Ready")

		require.NoError(t, w.box.Machines().ClearFaults())
		w.awaitPhase("Ready")
	}
	assert.ElementsMatch(t, c.nodeNames(), w.names(hetzner.Servers))
	assert.Equal(t, 1, w.box.Machines().ClustersFounded())
}
