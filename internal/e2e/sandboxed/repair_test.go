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
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// quickRepair is the shortest wait that a spec allows.
const quickRepair = "repair: {after: 10s}\n"

// findings is the part of a status that tells of repair and drift.
type findings struct {
	Warnings []struct{ Text string }
	Drift    []struct {
		What     string
		MendedAt time.Time
	}
}

func (w *world) findings() findings {
	w.t.Helper()
	var answer struct{ Status findings }
	w.call(http.MethodGet, "/clusters/shop", nil, http.StatusOK, &answer)
	return answer.Status
}

func (f findings) warnOf(part string) error {
	for _, warning := range f.Warnings {
		if strings.Contains(warning.Text, part) {
			return nil
		}
	}
	return fmt.Errorf("no warning says %q: %v", part, f.Warnings)
}

func (w *world) awaitRepairWarning(part string) {
	w.t.Helper()
	w.until(func() error { return w.findings().warnOf(part) })
}

// relist has k3yard list the project, which is otherwise minutes away.
func (w *world) relist() {
	w.t.Helper()
	w.send(http.MethodGet, "/accounts/main/orphans", nil, "")
}

func (w *world) loseMachine(name string) {
	w.t.Helper()
	w.finish(got(w.console().Server.DeleteWithResult(w.ctx, w.server(name)))(w).Action)
}

func (w *world) hang(name string) {
	w.t.Helper()
	w.afflict(machine.Fault{Kind: machine.Hangs, Match: name})
}

func resetCall(c hetzner.Call) bool { return strings.HasSuffix(c.Path, "/actions/reset") }

// measures counts the reboots, by SSH or by the cloud, and the replacements that repair has begun.
func (w *world) measures() (reboots, replacements int) {
	w.t.Helper()
	log := w.log()
	return strings.Count(log, "Rebooting "), strings.Count(log, "Repair replaces ")
}

// awaitSuccessor waits until the cluster is whole again, without one of its nodes.
func (w *world) awaitSuccessor(before cluster, lost string) cluster {
	w.t.Helper()
	size := len(before.Status.Nodes)
	return w.await("a successor of "+lost, func(c cluster) bool {
		return c.Status.Phase == "Ready" && len(c.Status.Nodes) == size && c.nodesIn("Ready") == size && !slices.Contains(c.nodeNames(), lost)
	})
}

func (w *world) awaitCure(resets int) cluster {
	w.t.Helper()
	w.eventually("a reset", func() bool { return w.calls(resetCall) == resets })
	return w.await("every node to be Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })
}

// outwaitRepair breaks a node of a second cluster, in another project, and waits for its
// reboot. By then repair's wait has run out for any node of shop that broke earlier.
func (w *world) outwaitRepair() {
	w.t.Helper()
	other := *w
	other.account.Name, other.account.Token = "other", sandboxtest.NewToken()
	other.project = w.box.Hetzner().Project(other.account.Token)
	other.addAccount()
	other.putNamed("witness", oneServer+oneWorker+quickRepair)
	w.hang(w.awaitNamed("witness", inPhase("Ready")).worker().Name)
	w.eventually("the witness's reboot", func() bool { return other.calls(resetCall) == 1 })
}

// assertLeftAlone checks that no machine is rebooted or ordered, although repair is due.
func (w *world) assertLeftAlone(warning string) {
	w.t.Helper()
	changes := w.calls(mutating)
	reboots, _ := w.measures()
	w.awaitRepairWarning(warning)
	w.outwaitRepair()
	require.NoError(w.t, w.findings().warnOf(warning))
	require.Equal(w.t, changes, w.calls(mutating))
	rebootsNow, replacements := w.measures()
	require.Equal(w.t, []int{reboots, 0}, []int{rebootsNow, replacements})
}

func TestRepairReplacesAWorkerWhoseMachineIsDeleted(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	lost := c.worker().Name
	w.loseMachine(lost)

	w.assertBuiltOnce(w.awaitSuccessor(c, lost))
	assert.Equal(t, 3, w.calls(serverOrder))
	nodes := w.kubernetes().CoreV1().Nodes()
	w.eventually("the old Node to go", func() bool { return len(must(nodes.List(w.ctx, metav1.ListOptions{}))(w).Items) == 2 })
}

func TestRepairReplacesTheFirstServerThroughACrash(t *testing.T) {
	w := start(t)
	c := w.create(threeServers + oneWorker + quickRepair)
	founder := slices.IndexFunc(c.pool("control"), func(n scenario.Node) bool { return w.k3sConfig(n.Name).ClusterInit })
	require.GreaterOrEqual(t, founder, 0)
	lost := c.pool("control")[founder].Name
	w.loseMachine(lost)
	w.eventually("the successor's order", func() bool { return w.calls(serverOrder) == 5 })
	w.restart()

	c = w.awaitSuccessor(c, lost)
	w.assertBuiltOnce(c)
	servers := each(c.pool("control"), func(n scenario.Node) string { return n.Name })
	members := must(w.box.Machines().Members(servers[0]))(w)
	assert.ElementsMatch(t, servers, each(members, func(m machine.Member) string { return m.Node }))
	assert.Empty(t, w.box.Machines().Incidents())
	for _, server := range servers {
		assert.False(t, w.k3sConfig(server).ClusterInit, server)
	}
}

func TestRepairCuresAHungMachineByARebootAndKeepsIt(t *testing.T) {
	w := start(t)
	before := w.create(oneServer + oneWorker + quickRepair)
	w.hang(before.worker().Name)
	w.awaitCure(1)

	w.outwaitRepair()
	assert.Equal(t, before.nodeNames(), w.awaitPhase("Ready").nodeNames())
	assert.Equal(t, []int{1, 2}, []int{w.calls(resetCall), w.calls(serverOrder)})
}

func TestRepairReplacesAMachineThatARebootDoesNotCure(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	w.afflict(machine.Fault{Kind: machine.BrokenK3s, Match: c.worker().Name})

	w.assertBuiltOnce(w.awaitSuccessor(c, c.worker().Name))
	reboots, replacements := w.measures()
	assert.Equal(t, []int{1, 1}, []int{reboots, replacements})
	assert.Zero(t, w.calls(resetCall), "a machine that answers is rebooted in good order")
}

func TestRepairCanBeSwitchedOffForAPool(t *testing.T) {
	w := start(t)
	spec := func(repair bool) string {
		return fmt.Sprintf("%s%spools: [{name: web, count: 1, serverTypes: [cx33], locations: [fsn1], repair: %t}]", oneServer, quickRepair, repair)
	}
	w.hang(w.create(spec(false)).worker().Name)
	w.assertLeftAlone("repair is switched off")

	w.put(spec(true))
	w.awaitCure(1)
}

func TestRepairSparesAMachineWithLocalVolumes(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	worker, volumes := c.worker().Name, w.kubernetes().CoreV1().PersistentVolumes()
	must(volumes.Create(w.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "ledger"},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/ledger"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{worker}}},
			}}}},
		},
	}, metav1.CreateOptions{}))(w)
	w.afflict(machine.Fault{Kind: machine.BrokenK3s, Match: worker})
	const warning = "it holds local volumes (ledger)"
	w.awaitRepairWarning(warning)
	w.assertLeftAlone(warning)
	reboots, _ := w.measures()
	assert.Equal(t, 1, reboots, "a reboot loses no data")

	require.NoError(t, volumes.Delete(w.ctx, "ledger", metav1.DeleteOptions{}))
	w.awaitSuccessor(c, worker)
}

func TestRepairHoldsBackWhenManyNodesFailTogether(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + workers(2) + quickRepair)
	w.hang("-web-")
	w.assertLeftAlone("2 of 3 nodes have failed together")

	w.finish(got(w.console().Server.Reset(w.ctx, w.server(c.worker().Name)))(w))
	assert.Equal(t, c.nodeNames(), w.awaitCure(2).nodeNames())
}

func TestRepairHoldsBackWhileTheCloudCannotBeSeen(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	w.disturb(hetzner.RequestFault{Effect: hetzner.Refuse, Method: http.MethodGet, Path: "/v1/networks", Count: -1})
	w.relist()
	w.hang(c.worker().Name)
	w.await("the worker to be down", func(c cluster) bool { return c.nodesIn("Ready") == 1 })
	w.assertLeftAlone("The cloud project cannot be read")

	w.project.Clear()
	w.awaitCure(1)
}

func TestRepairHoldsBackWhileKubernetesCannotBeSeen(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	server := w.server(c.server().Name)
	w.finish(got(w.console().Server.Poweroff(w.ctx, server))(w))
	w.loseMachine(c.worker().Name)
	w.relist()
	w.assertLeftAlone("The control plane does not answer")

	w.finish(got(w.console().Server.Poweron(w.ctx, server))(w))
	w.awaitSuccessor(c, c.worker().Name)
}

func TestRepairHoldsBackWhileTheClusterIsPaused(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	w.ask("pause")
	w.hang(c.worker().Name)
	w.assertLeftAlone("the cluster is paused")

	w.ask("retry")
	w.awaitCure(1)
}

func TestRepairStopsAfterThreeReplacementsFail(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker + quickRepair)
	lose := func() string {
		w.loseMachine(c.worker().Name)
		w.relist()
		return c.worker().Name
	}
	for range 3 {
		c = w.awaitSuccessor(c, lose())
	}
	lost := lose()
	w.awaitRepairWarning("repair has stopped after 3 replacements")
	assert.Equal(t, 5, w.calls(serverOrder))

	w.ask("retry")
	w.awaitSuccessor(c, lost)
}
