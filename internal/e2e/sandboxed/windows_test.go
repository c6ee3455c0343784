package sandboxed

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// withWindows has one server, whose commands and packages are not for the pool.
func withWindows(version, pool string) string {
	return fmt.Sprintf(`kubernetes: {distribution: rke2, version: %s}
network: {cni: {plugin: flannel}}
controlPlane: {count: 1, serverTypes: [standard_d2s_v5]}
setup: {packages: [jq], before: ['true'], after: ['true']}
pools: [{name: win, serverTypes: [standard_d2s_v5], %s}]
`, version, pool)
}

// computerName is how the sandbox knows a machine of the pool win.
func computerName(n scenario.Node) string { return n.Name[strings.LastIndex(n.Name, "win-"):] }

func (a abroad) assertPasswordIsForOwners() {
	a.t.Helper()
	const path = "/clusters/shop/passwords/reveal"
	var revealed struct {
		Items []struct{ Name, User, Password string }
	}
	a.call(http.MethodPost, path, nil, http.StatusOK, &revealed)
	require.Len(a.t, revealed.Items, 1)
	assert.Equal(a.t, []string{"windows", "k3yard"}, []string{revealed.Items[0].Name, revealed.Items[0].User})
	_, member, err := a.k3yard.TeamToken(a.ctx, "default", "ci", "member")
	require.NoError(a.t, err)
	require.NoError(a.t, member.Call(a.ctx, http.MethodPost, path, nil, http.StatusForbidden, nil))

	trail := string(a.send(http.MethodGet, "/audit", nil, "").Body)
	assert.Equal(a.t, 2, strings.Count(trail, "password.reveal"))
	assert.NotContains(a.t, trail+a.log()+a.k3yard.Output(), revealed.Items[0].Password)
}

func TestAWindowsWorkerLivesWithoutSSH(t *testing.T) {
	a := startAbroad(t, "azure")
	const before, after = "v1.37.1+rke2r1", "v1.37.2+rke2r1"
	spec := withWindows(before, "os: windows")
	monthly := func(spec string) float64 { return must(strconv.ParseFloat(a.dryRun(spec).Cost.Monthly, 64))(a.world) }
	assert.Greater(t, monthly(spec), monthly(withWindows(before, "diskGB: 128")), "the licence")

	a.afflict(machine.Fault{Kind: machine.FailedDownload, Match: "win-"})
	a.put(spec)
	a.eventually("the first script", func() bool { return strings.Contains(a.log(), "Switching on the Containers feature") })
	a.restart()
	blocked := a.await("a block", func(c cluster) bool { return len(c.Status.Blocks) > 0 }).Status.Blocks[0]
	assert.Contains(t, blocked.Message, "could not be installed on win-")
	assert.Contains(t, strings.Join(blocked.Log, "\n"), "error: 403")
	require.NoError(t, a.box.Machines().ClearFaults())
	a.ask("retry")
	c := a.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })

	first := c.pool("win")[0]
	bootOfFirst := func() string { return a.kubeNode(first.Name).Status.NodeInfo.BootID }
	assert.Equal(t, "windows", a.kubeNode(first.Name).Labels["kubernetes.io/os"])
	assert.Equal(t, "2", bootOfFirst(), "one restart, for the Containers feature")
	assert.Equal(t, []string{"os=windows:NoSchedule"}, a.taints(first))
	assert.Contains(t, must(a.k3yard.NodeLog(a.ctx, shop, first.Name))(a.world), "is up and running")
	assert.NotContains(t, string(must(a.k3yard.Outputs(a.ctx, shop, "ansible"))(a.world)), first.Name)
	assert.InDelta(t, monthly(spec), must(strconv.ParseFloat(c.Status.Cost.Monthly, 64))(a.world), 0.01)
	a.assertPasswordIsForOwners()

	require.NoError(t, a.k3yard.AskOfNode(a.ctx, shop, first.Name, "reboot"))
	a.eventually("a reboot", func() bool { return bootOfFirst() == "3" })
	a.put(withWindows(after, "os: windows, count: 2, settings: {kubelet-arg: [max-pods=50]}"))
	c = a.awaitEdited()
	require.Len(t, c.pool("win"), 2)
	a.assertEveryNodeRuns(c, after)
	settings := must(a.box.Machines().ReadFile(computerName(first), "/etc/rancher/rke2/config.yaml.d/50-k3yard-settings.yaml"))(a.world)
	assert.Contains(t, string(settings), "max-pods=50")

	// A reboot of a node that is not Ready is repair's own step.
	a.afflict(machine.Fault{Kind: machine.BrokenK3s, Match: computerName(first)})
	a.await("a broken node", func(c cluster) bool { return c.nodesIn("NotReady") == 1 })
	require.NoError(t, a.k3yard.AskOfNode(a.ctx, shop, first.Name, "reboot"))
	a.eventually("a restart through the cloud", func() bool {
		return strings.Contains(string(must(a.box.Machines().ReadFile(computerName(first), "/Windows/registry.json"))(a.world)), `"Boots":4`)
	})
	require.NoError(t, a.k3yard.AskOfNode(a.ctx, shop, first.Name, "replace"))
	a.awaitSuccessor(c, first.Name)
	a.deleteLeavesNothing()
}
