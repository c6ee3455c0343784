package sandboxed

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

var otherClouds = []string{standin.Azure.Name, standin.GCE.Name}

// abroad is a world with an account on Azure or Google Compute Engine. Those of a world's methods that look into Hetzner's project do not work in it.
type abroad struct {
	*world
	estate *standin.Project
}

// startAbroad makes the test parallel.
func startAbroad(t *testing.T, provider string) abroad {
	t.Parallel()
	box := sandboxtest.Start(t, speed)
	account, estate, err := box.Account(provider, "shop-test")
	require.NoError(t, err)
	w := startK3yard(t, scenario.Options{})
	w.box, w.account = box, scenario.Account(account)
	w.addAccount()
	return abroad{w, estate}
}

func onOtherClouds(t *testing.T, test func(*testing.T, abroad)) {
	t.Parallel()
	for _, provider := range otherClouds {
		t.Run(provider, func(t *testing.T) { test(t, startAbroad(t, provider)) })
	}
}

func (a abroad) machineNames() []string {
	return each(a.estate.Resources(standin.MachineKind), func(r standin.Resource) string { return r.Name })
}

// census counts the project's resources by kind.
func (a abroad) census() map[string]int {
	counts := map[string]int{}
	for _, r := range a.estate.Resources() {
		counts[r.Kind]++
	}
	return counts
}

// assertWhole compares k3yard's nodes with the cloud, with Kubernetes and with etcd.
func (a abroad) assertWhole(c cluster) {
	a.t.Helper()
	assert.ElementsMatch(a.t, c.nodeNames(), a.machineNames())
	nodes := must(a.kubernetes().CoreV1().Nodes().List(a.ctx, metav1.ListOptions{}))(a.world).Items
	assert.ElementsMatch(a.t, c.nodeNames(), each(nodes, func(n corev1.Node) string { return n.Name }))
	members := must(a.box.Machines().Members(c.server().Name))(a.world)
	assert.ElementsMatch(a.t, each(c.pool("control"), func(n scenario.Node) string { return n.Name }), each(members, func(m machine.Member) string { return m.Node }))
	assert.Equal(a.t, 1, a.box.Machines().ClustersFounded())
}

// dial connects to a node's port from an address on the internet.
func (a abroad) dial(source string, node scenario.Node, port uint16) (net.Conn, error) {
	cloud := must(a.box.StandIn(a.account.Provider))(a.world)
	return cloud.Dial(a.ctx, netip.MustParseAddr(source), netip.AddrPortFrom(netip.MustParseAddr(node.PublicIP), port))
}

// admits reports whether the firewall lets that through, whether or not anything listens.
func (a abroad) admits(source string, node scenario.Node, port uint16) bool {
	conn, err := a.dial(source, node, port)
	if err == nil {
		require.NoError(a.t, conn.Close())
	}
	return !errors.Is(err, compute.ErrFiltered)
}

func (a abroad) deleteLeavesNothing() {
	a.t.Helper()
	a.delete()
	assert.Empty(a.t, a.estate.Resources())
	assert.Empty(a.t, a.box.Machines().Machines())
}
