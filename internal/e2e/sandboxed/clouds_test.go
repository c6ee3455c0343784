package sandboxed

import (
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// sized is a spec that leaves types and locations to the catalogue.
func sized(servers, workers int) string {
	return fmt.Sprintf("controlPlane: {count: %d}\npools: [{name: web, count: %d}]\n", servers, workers)
}

// answeringServers tries each context of a direct kubeconfig, and returns the addresses of those that answer.
func (a abroad) answeringServers(kubeconfig string) (addresses []string) {
	file := must(clientcmd.Load([]byte(kubeconfig)))(a.world)
	for name := range file.Contexts {
		config := must(clientcmd.NewNonInteractiveClientConfig(*file, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig())(a.world)
		config.ContentType = "application/json"
		if _, err := must(kubernetes.NewForConfig(config))(a.world).CoreV1().Nodes().List(a.ctx, metav1.ListOptions{}); err == nil {
			addresses = append(addresses, netip.MustParseAddrPort(strings.TrimPrefix(config.Host, "https://")).Addr().String())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

func publicIPs(nodes []scenario.Node) []string {
	return each(nodes, func(n scenario.Node) string { return n.PublicIP })
}

func TestWithoutABalancerAClusterOutlivesItsFirstServer(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		c := a.create(sized(3, 1) + quickRepair)
		a.assertWhole(c)
		built, direct, gateway := a.census(), must(a.k3yard.DirectKubeconfig(a.ctx, shop))(a.world).Text, a.gatewayKubectl()
		assert.ElementsMatch(t, publicIPs(c.pool("control")), a.answeringServers(direct))
		assert.ElementsMatch(t, c.nodeNames(), must(gateway.ReadyNodes(a.ctx))(a.world))

		first := slices.IndexFunc(c.pool("control"), func(n scenario.Node) bool { return a.k3sConfig(n.Name).ClusterInit })
		require.GreaterOrEqual(t, first, 0)
		founder, others := c.pool("control")[first], slices.Delete(c.pool("control"), first, first+1)
		a.afflict(machine.Fault{Kind: machine.Dies, Match: founder.Name})
		assert.ElementsMatch(t, publicIPs(others), a.answeringServers(direct))
		a.until(func() error { return gateway.WriteNote(a.ctx, "note", "without the first") })

		c = a.awaitSuccessor(c, founder.Name)
		a.assertWhole(c)
		a.awaitCensus(built)
		assert.Equal(t, "without the first", must(gateway.ReadNote(a.ctx, "note"))(a.world))
		assert.ElementsMatch(t, publicIPs(c.pool("control")), a.answeringServers(must(a.k3yard.DirectKubeconfig(a.ctx, shop))(a.world).Text))
		assert.Empty(t, a.box.Machines().Incidents())
		a.deleteLeavesNothing()
	})
}

// awaitCensus waits, since a machine's parts can go after its node has.
func (a abroad) awaitCensus(want map[string]int) {
	a.t.Helper()
	a.until(func() error {
		if have := a.census(); !assert.ObjectsAreEqual(want, have) {
			return fmt.Errorf("the project holds %v, and not %v", have, want)
		}
		return nil
	})
}

func (a abroad) edit(spec string) cluster {
	a.t.Helper()
	a.confirmEdit(spec)
	c := a.awaitEdited()
	a.assertWhole(c)
	return c
}

func TestOnOtherCloudsNodesComeAndGoAndLeaveNoPart(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		require.NoError(t, a.estate.Inject(standin.Faults{FailedCreates: 1}))
		first := a.create(sized(1, 1)).worker()
		assert.Zero(t, a.estate.Faults().FailedCreates)
		built := a.census()

		require.NoError(t, a.estate.Inject(standin.Faults{MostMachines: new(2)}))
		a.put(sized(1, 2))
		blocked := a.await("a block", func(c cluster) bool { return len(c.Status.Blocks) > 0 })
		assert.Contains(t, blocked.Status.Blocks[0].Message, "limit")
		a.estate.Clear()
		a.ask("retry")
		a.assertWhole(a.await("two workers", func(c cluster) bool { return c.Status.Phase == "Ready" && c.nodesIn("Ready") == 3 }))

		c := a.edit(sized(1, 1))
		a.awaitCensus(built)

		require.NoError(t, a.k3yard.AskOfNode(a.ctx, shop, c.worker().Name, "replace"))
		c = a.awaitSuccessor(c, c.worker().Name)
		a.assertWhole(c)
		a.awaitCensus(built)
		assert.Equal(t, first.ServerType, c.worker().ServerType)
		a.deleteLeavesNothing()
	})
}

func TestOnOtherCloudsKeysAndTheAllowListFollowTheSpec(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		const office, elsewhere = "192.0.2.7", "203.0.113.9"
		first, second := a.newSigner(), a.newSigner()
		withKey := func(signer ssh.Signer) string {
			return sized(1, 1) + "sshKeys: [" + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + "]\n"
		}
		// Cilium's stand-in crashes unless it is told an MTU that the network carries.
		c := a.create(withKey(first) + "network: {cni: {plugin: cilium}}\n")
		for _, n := range c.Status.Nodes {
			assert.Equal(t, "ubuntu\n0\n", a.signIn(elsewhere, n, "ubuntu", first))
			assert.Contains(t, a.signIn(elsewhere, n, "root", first), "Please login as")
			assert.False(t, a.admits(elsewhere, n, 10250), "the kubelet is open to the internet")
		}
		assert.True(t, a.admits(elsewhere, c.server(), 6443))

		c = a.edit(withKey(second) + "network: {cni: {plugin: cilium}, allow: {ssh: [127.0.0.1, 192.0.2.0/24], api: [127.0.0.1]}}\n")
		for _, n := range c.Status.Nodes {
			a.eventually("the second key", func() bool { return a.signIn(office, n, "ubuntu", second) == "ubuntu\n0\n" })
			assert.Contains(t, a.signIn(office, n, "ubuntu", first), "unable to authenticate")
			assert.False(t, a.admits(elsewhere, n, 22))
		}
		assert.False(t, a.admits(office, c.server(), 6443))

		// k3yard's own key has to have outlasted the rewriting of the file.
		a.restart()
		assert.NotEmpty(t, must(a.k3yard.NodeLog(a.ctx, shop, c.worker().Name))(a.world))
		a.deleteLeavesNothing()
	})
}

func (a abroad) newSigner() ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(a.t, err)
	return must(ssh.NewSignerFromKey(key))(a.world)
}

// signIn returns who a person is on a node, without sudo and with it, or else why they are not let in.
func (a abroad) signIn(source string, node scenario.Node, user string, signer ssh.Signer) string {
	conn := must(a.dial(source, node, 22))(a.world)
	defer conn.Close()
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey(must(a.box.Machines().ReadFile(node.Name, "/etc/ssh/ssh_host_ed25519_key.pub"))(a.world))
	require.NoError(a.t, err)
	config := &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: ssh.FixedHostKey(hostKey)}
	secured, channels, requests, err := ssh.NewClientConn(conn, node.PublicIP, config)
	if err != nil {
		return err.Error()
	}
	output, _ := must(ssh.NewClient(secured, channels, requests).NewSession())(a.world).Output("id -un; sudo -n id -u") // the output tells
	return string(output)
}
