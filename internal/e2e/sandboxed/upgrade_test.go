package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// The sandbox's latest of each minor.
const latest34, latest35, latest36, latest37 = "v1.34.12+k3s1", "v1.35.9+k3s1", "v1.36.6+k3s1", "v1.37.2+k3s1"

func atVersion(version string) string { return "kubernetes: {version: " + version + "}\n" }

func (w *world) assertEveryNodeRuns(c cluster, version string) {
	w.t.Helper()
	assert.Equal(w.t, version, c.Status.Version)
	for _, name := range c.nodeNames() {
		assert.Equal(w.t, version, w.kubeNode(name).Status.NodeInfo.KubeletVersion, name)
	}
}

func TestAnUpgradeGoesThroughEachMinorAndNeverBack(t *testing.T) {
	w := start(t)
	before := w.create(threeServers + workers(3) + atVersion("v1.34"))
	var available struct{ Items []struct{ Version string } }
	w.call(http.MethodGet, "/clusters/shop/upgrades", nil, http.StatusOK, &available)
	assert.Equal(t, []struct{ Version string }{{latest35}, {latest36}, {latest37}}, available.Items)

	wanted := scenario.UpgradeRequest{Version: "v1.36", Concurrency: 2}
	var shown scenario.Preview
	w.call(http.MethodPost, "/clusters/shop/upgrade?dryRun=true", wanted, http.StatusOK, &shown)
	assert.Equal(t, []string{latest35, latest36}, shown.Route)
	assert.Len(t, shown.Names("restart", "node"), 2*6)
	assert.EqualValues(t, 1, w.get().Generation)

	must(w.k3yard.Upgrade(w.ctx, shop, wanted))(w)
	most := map[string]int{}
	w.eventually("the upgrade to end", func() bool {
		p, visited := w.progress(), map[string]int{}
		for _, n := range p.Status.Nodes {
			if n.Visit.Stage != "" {
				visited[n.Pool]++
				most[n.Pool] = max(most[n.Pool], visited[n.Pool])
			}
		}
		assert.Less(t, len(visited), 2, "a server and a worker at once")
		return p.Status.ObservedGeneration == p.Generation && p.Status.Phase != "Updating"
	})
	c := w.awaitEdited()
	assert.Equal(t, map[string]int{"control": 1, "web": 2}, most)
	assert.Equal(t, before.nodeNames(), c.nodeNames())
	w.assertEveryNodeRuns(c, latest36)
	w.assertNothingLeftOver(c)
	assert.Empty(t, w.box.Machines().Incidents())

	refusal := w.refused(http.MethodPost, "/clusters/shop/upgrade", scenario.UpgradeRequest{Version: latest35}, http.StatusUnprocessableEntity)
	require.Equal(t, []string{"version"}, locations(refusal))
	assert.Contains(t, refusal.Errors[0].Message, "cannot be downgraded")
	refusal = w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, threeServers+workers(3)+atVersion("v1.34")), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"kubernetes.version"}, locations(refusal))
}

func TestAnUpgradeStopsAtTheFirstFailureWithTheNodesLog(t *testing.T) {
	w := start(t)
	w.create(oneServer + workers(2) + atVersion("v1.35"))
	w.afflict(machine.Fault{Kind: machine.BadRelease, Match: "-web-", Version: latest36})
	w.put(oneServer + workers(2) + atVersion("v1.36"))
	c := w.await("Blocked", func(c cluster) bool { return c.Status.Phase == "Blocked" })
	require.Len(t, c.Status.Blocks, 1)
	failed := c.Status.Blocks[0]
	assert.Contains(t, strings.Join(failed.Log, "\n"), "invalid kernel flag")
	spared := slices.DeleteFunc(c.pool("web"), func(n scenario.Node) bool { return n.Name == failed.Node })
	require.Len(t, spared, 1)
	assert.Contains(t, w.shell(spared[0].Name, "k3s --version"), latest35)
	assert.False(t, w.kubeNode(spared[0].Name).Spec.Unschedulable)

	require.NoError(t, w.box.Machines().ClearFaults())
	w.ask("retry")
	w.assertEveryNodeRuns(w.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" }), latest36)
}

func TestAPatchWaitsForItsWindow(t *testing.T) {
	w := start(t)
	const pinned = "v1.35.2+k3s1"
	opening := func(after time.Duration) string {
		window := fmt.Sprintf("upgrades: {patches: true, window: {start: %q, duration: 2h, timeZone: UTC}}\n", time.Now().UTC().Add(after).Format("15:04"))
		return oneServer + oneWorker + atVersion(pinned) + window
	}
	w.create(opening(6 * time.Hour))
	w.put(opening(12 * time.Hour))
	w.assertEveryNodeRuns(w.awaitEdited(), pinned)

	open := opening(-time.Hour)
	w.put(open)
	w.assertEveryNodeRuns(w.await("the patch", func(c cluster) bool { return c.Status.Version == latest35 && c.Status.Phase == "Ready" }), latest35)
	assert.EqualValues(t, 3, w.put(open).Generation, "the spec that names the older release is no downgrade")
}

func TestKillsInTheMiddleOfAnUpgradeLoseNoQuorum(t *testing.T) {
	w := start(t)
	w.create(threeServers + oneWorker + atVersion(latest34))
	must(w.k3yard.Upgrade(w.ctx, shop, scenario.UpgradeRequest{Version: latest35}))(w)
	c := w.killAtEachStage()
	w.assertEveryNodeRuns(c, latest35)
	w.assertNothingLeftOver(c)
	assert.Empty(t, w.box.Machines().Incidents())
}
