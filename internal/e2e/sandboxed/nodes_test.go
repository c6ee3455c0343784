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
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestANodeShowsItsDetailsAndLogAndSaysWhenItCannot(t *testing.T) {
	w := start(t).withNodes(oneServer)
	server := w.built.server().Name
	w.place(scenario.Workload{Name: "front"})

	seen := w.details(server).Kubernetes
	require.NotNil(t, seen)
	assert.Contains(t, seen.Conditions, scenario.NodeCondition{Type: "Ready", Status: "True"})
	assert.True(t, slices.ContainsFunc(seen.Pods, func(p scenario.NodePod) bool { return strings.HasPrefix(p.Name, "front-") }), seen.Pods)
	assert.EqualValues(t, 2000, seen.Allocatable.MilliCPU)
	assert.Positive(t, seen.Requested.MilliCPU)
	assert.Equal(t, "control", seen.Labels["k3yard/pool"])
	assert.Equal(t, []string{"cordon", "drain", "reboot", "replace"}, w.details(server).Actions)
	assert.Contains(t, must(w.k3yard.NodeLog(w.ctx, shop, server))(w.world), "k3s")
	assert.Contains(t, strings.Join(w.foresee("reboot", server).Warnings, " "), "Kubernetes API is down")
	w.refused(http.MethodGet, "/clusters/shop/nodes/stranger", nil, http.StatusNotFound)

	w.afflict(machine.Fault{Kind: machine.Dies})
	w.seen("an unknown node", func(r nodeReport) bool { return r.node(server).Phase == "Unknown" })
	dead := w.details(server)
	assert.Nil(t, dead.Kubernetes)
	assert.Contains(t, dead.Trouble, "Kubernetes did not answer")
	assert.NotContains(t, dead.Trouble, "https://")
	assert.Equal(t, w.built.server().PublicIP, dead.PublicIP)
	assert.Contains(t, w.refused(http.MethodGet, "/clusters/shop/nodes/"+server+"/log", nil, http.StatusServiceUnavailable).Detail, "did not answer")
}

func TestANodeIsCordonedDrainedRebootedAndReplaced(t *testing.T) {
	for pool, spec := range map[string]string{"web": oneServer + workers(2), "control": threeServers + "pools: []\n"} {
		t.Run(pool, func(t *testing.T) {
			w := start(t).withNodes(spec)
			front := scenario.Workload{Name: "front", Pool: pool}
			node := w.place(front)[0]

			w.do("cordon", node)
			w.seenCordoned(node, true)
			assert.Equal(t, []string{node}, w.placed(front))
			assert.Contains(t, strings.Join(w.foresee("drain", node).Pods, " "), "default/front-")
			w.do("drain", node)
			w.seenCordoned(node, true)
			next := w.placed(front)[0]
			assert.NotEqual(t, node, next)

			w.rebootAndRest(node)
			w.seenCordoned(node, true)
			w.do("uncordon", node)
			w.seenCordoned(node, false)

			w.rebootAndRest(next)
			w.seenCordoned(next, false)
			assert.NotContains(t, w.placed(front), next, "it was drained first")

			w.do("replace", node)
			after := w.rested()
			assert.Len(t, after.Nodes, len(w.built.Status.Nodes))
			assert.Empty(t, after.node(node).Name)
			assert.ElementsMatch(t, w.get().nodeNames(), w.names(hetzner.Servers))
			assert.ElementsMatch(t, w.get().nodeNames(), must(w.ctl.ReadyNodes(w.ctx))(w.world))
			assert.Len(t, must(w.box.Machines().Members(w.get().server().Name))(w.world), len(w.built.pool("control")))
			if pool == "control" {
				assert.Empty(t, w.box.Machines().Incidents())
			}
		})
	}
}

func (w nodeWorld) rebootAndRest(node string) {
	w.t.Helper()
	before := w.boot(node)
	w.do("reboot", node)
	w.rested()
	assert.NotContains(w.t, []string{"", before}, w.boot(node))
}

func TestAStuckDrainSurvivesACrashAndIsWithdrawnOrForced(t *testing.T) {
	w := start(t).withNodes(oneServer + workers(2) + "drain: {timeout: 5s}\n")
	front := scenario.Workload{Name: "front", Pool: "web", MinAvailable: 1}
	node := w.place(front)[0]
	draining := func(r nodeReport) bool { return r.node(node).Visit != nil && r.node(node).Cordoned }

	w.do("drain", node)
	w.seen("a drain", draining)
	w.refused(http.MethodPost, "/clusters/shop/nodes/"+node+"/uncordon", nil, http.StatusConflict)
	w.do("withdraw", node)
	w.seenCordoned(node, false)

	w.do("drain", node)
	w.seen("a drain", draining)
	w.restart()
	stuck := w.seen("a block", func(r nodeReport) bool { return r.Phase == "Blocked" }).Blocks[0]
	assert.Equal(t, []string{node, "force"}, []string{stuck.Node, stuck.Offer})
	assert.Regexp(t, `default/front-\S+ is held by the PodDisruptionBudget front`, stuck.Message)
	assert.Equal(t, []string{node}, w.placed(front))
	assert.Contains(t, w.foresee("force", node).Effects, stuck.Message)

	w.do("force", node)
	w.seenCordoned(node, true)
	assert.NotContains(t, w.placed(front), node)
}

func TestACrashDuringARebootNeitherRepeatsItNorLeavesTheCordon(t *testing.T) {
	w := start(t).withNodes(oneServer + oneWorker)
	node := w.built.worker().Name
	first, second := w.boot(node), ""
	w.afflict(machine.Fault{Kind: machine.NeverRegisters, Match: node}) // This keeps the reboot from ending before the crash.
	w.do("reboot", node)
	w.eventually("another boot", func() bool { second = w.boot(node); return second != "" && second != first })
	w.k3yard.Kill()
	require.NoError(t, w.box.Machines().ClearFaults())
	require.NoError(t, w.k3yard.Start(w.ctx))

	w.seenCordoned(node, false)
	assert.Equal(t, second, w.boot(node))
}

func TestLocalVolumesAreLostOnlyOnceEachIsNamed(t *testing.T) {
	w := start(t).withNodes(oneServer + oneWorker)
	node := w.built.worker().Name
	addVolume := func(name string) {
		require.NoError(t, w.ctl.MakeLocalVolume(w.ctx, name, node))
		w.seen("the volume", func(r nodeReport) bool { return slices.Contains(r.node(node).LocalVolumes, "default/"+name) })
	}
	addVolume("orders")
	assert.Equal(t, []string{"default/orders"}, w.foresee("replace", node).Volumes)
	assert.Contains(t, w.refused(http.MethodPost, "/clusters/shop/nodes/"+node+"/replace", nil, http.StatusConflict).Detail, "default/orders")

	w.place(scenario.Workload{Name: "front", Node: node, MinAvailable: 1}) // Its budget holds the drain until the second volume is there.
	w.do("replace", node, "default/orders")
	addVolume("uploads")
	require.NoError(t, w.ctl.DeleteBudget(w.ctx, "front"))
	asked := w.seen("a block", func(r nodeReport) bool { return r.Phase == "Blocked" }).Blocks[0]
	assert.Equal(t, "confirm-volumes", asked.Offer)
	assert.Contains(t, asked.Message, "default/uploads")
	w.refused(http.MethodPost, "/clusters/shop/nodes/"+node+"/confirm-volumes", nil, http.StatusConflict)
	assert.Contains(t, w.names(hetzner.Servers), node)

	w.do("confirm-volumes", node, "default/uploads")
	assert.Len(t, w.rested().Nodes, 2)
	assert.NotContains(t, w.names(hetzner.Servers), node)
}

func TestARebootThatTheSystemAsksForWaitsForTheWindow(t *testing.T) {
	window := func(opens time.Duration) string {
		start := time.Now().UTC().Add(opens).Format("15:04")
		return oneServer + oneWorker + fmt.Sprintf("upgrades: {reboots: true, window: {start: %q, duration: 2h, timeZone: UTC}}\n", start)
	}
	w := start(t).withNodes(window(6 * time.Hour))
	node := w.built.worker().Name
	before := w.boot(node)
	require.NoError(t, w.box.Machines().RequireReboot(node))
	w.checkUpUntil("a warning", func(r nodeReport) bool { return r.warning("reboots") != "" })
	assert.True(t, w.rested().node(node).RebootRequired)
	assert.Equal(t, before, w.boot(node))

	w.put(window(-time.Hour))
	w.seen("no warning", func(r nodeReport) bool { return r.atRest() && r.warning("reboots") == "" })
	assert.NotEqual(t, before, w.boot(node))
	w.seenCordoned(node, false)
}

// checkUpUntil has the machines asked again, once the first asking is over.
func (w nodeWorld) checkUpUntil(what string, holds func(nodeReport) bool) nodeReport {
	w.t.Helper()
	w.seen("every machine asked", func(r nodeReport) bool {
		return !slices.ContainsFunc(r.Nodes, func(n scenario.NodeState) bool { return n.CertificatesExpire.IsZero() })
	})
	w.ask("retry")
	return w.seen(what, holds)
}
