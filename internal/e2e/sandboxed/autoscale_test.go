package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const quickToShrink = `addons: {hcloud-csi: {enabled: false}, cluster-autoscaler: {values: "extraArgs: {scale-down-unneeded-time: 1m, scale-down-delay-after-add: 1m}"}}` + "\n"

// autoscaled is tainted so that k3s's own pods keep none of its nodes.
func autoscaled(serverType string, least int) string {
	return fmt.Sprintf("pools: [{name: batch, serverTypes: [%s], locations: [fsn1], autoscale: {min: %d, max: 2}, taints: [batch=only:NoSchedule]}]\n", serverType, least)
}

// askForBatch makes a pod that only a node of that pool takes.
func (w *world) askForBatch(kube kubernetes.Interface) {
	w.t.Helper()
	must(kube.CoreV1().Pods("default").Create(w.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "job"}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"k3yard/pool": "batch"}, Tolerations: []corev1.Toleration{{Key: "batch", Operator: corev1.TolerationOpExists}},
		Containers: []corev1.Container{{Name: "main", Image: "busybox"}},
	}}, metav1.CreateOptions{}))(w)
}

func (w *world) awaitBatch(count int) cluster {
	w.t.Helper()
	return w.await(fmt.Sprint(count, " autoscaled nodes"), func(c cluster) bool {
		batch := c.pool("batch")
		return len(batch) == count && !slices.ContainsFunc(batch, func(n scenario.Node) bool { return n.Phase != "Ready" || n.Version == "" })
	})
}

func TestAnAutoscaledPoolGrowsFromZeroWhileK3yardIsDownAndShrinksAgain(t *testing.T) {
	w := start(t)
	spec := oneServer + autoscaled("cx33", 0) + quickToShrink
	promised, withOne, withTwo := w.dryRun(spec).Cost, w.dryRun(oneServer+workers(1)).Cost, w.dryRun(oneServer+workers(2)).Cost
	assert.Equal(t, withTwo.Monthly, promised.MonthlyMax)
	w.putNamed("twin", spec)
	c := w.create(spec)
	w.awaitNamed("twin", inPhase("Ready"))
	assert.Equal(t, promised.Monthly, c.Status.Cost.Monthly)
	kube := w.kubernetes()

	w.k3yard.Kill()
	w.askForBatch(kube)
	var name string
	w.eventually("the pod to run", func() bool {
		pod := must(kube.CoreV1().Pods("default").Get(w.ctx, "job", metav1.GetOptions{}))(w)
		name = pod.Spec.NodeName
		return pod.Status.Phase == corev1.PodRunning
	})
	machine := got(w.console().Server.GetByName(w.ctx, name))(w)
	assert.Equal(t, c.ID, machine.Labels["k3yard-cluster"])
	assert.Len(t, machine.PublicNet.Firewalls, 1)
	assert.NotContains(t, w.disk(name), w.k3sConfig(c.server().Name).password())

	require.NoError(t, w.k3yard.Start(w.ctx))
	grown := w.awaitBatch(1)
	assert.Equal(t, name, grown.pool("batch")[0].Name)
	assert.Equal(t, withOne.Monthly, grown.Status.Cost.Monthly)
	assert.Empty(t, w.awaitNamed("twin", inPhase("Ready")).pool("batch"))
	w.call(http.MethodDelete, "/clusters/twin", nil, http.StatusAccepted, nil)
	require.NoError(t, w.k3yard.WaitGone(w.ctx, "twin"))
	assert.ElementsMatch(t, grown.nodeNames(), w.names(hetzner.Servers))

	require.NoError(t, kube.CoreV1().Pods("default").Delete(w.ctx, "job", metav1.DeleteOptions{}))
	assert.Equal(t, promised.Monthly, w.awaitBatch(0).Status.Cost.Monthly)
	w.askForBatch(kube)
	w.awaitBatch(1)
	assert.NotContains(t, w.log(), "Degraded")
	w.deleteLeavesNothing()
}

func TestAutoscaledNodesFollowUpgradesAndEditsAndGoWithTheirPool(t *testing.T) {
	w := start(t)
	const base = oneServer + quickToShrink + "network: {apiBalancers: {enabled: true}}\n"
	old := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, base+autoscaled("cx33", 1)+atVersion("v1.33")), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"pools[0].autoscale"}, locations(old))
	c := w.create(base + autoscaled("cx33", 1) + atVersion("v1.35"))
	require.Len(t, c.pool("batch"), 1, "Ready waits for the pool's least")
	first := c.pool("batch")[0].Name
	assert.Equal(t, insideURL(w.balancers()[0], 6443), w.joinsThrough(first))

	must(w.k3yard.Upgrade(w.ctx, shop, scenario.UpgradeRequest{Version: "v1.36"}))(w)
	c = w.awaitEdited()
	assert.Equal(t, first, c.pool("batch")[0].Name)
	w.assertEveryNodeRuns(c, latest36)

	c = w.applyConfirmed(base + autoscaled("cpx32", 1) + atVersion("v1.36"))
	require.Len(t, c.pool("batch"), 1)
	assert.Equal(t, "cpx32", c.pool("batch")[0].ServerType)
	w.assertEveryNodeRuns(c, latest36)
	assert.NotContains(t, w.log(), "Upgrading "+strings.TrimPrefix(c.pool("batch")[0].Name, "shop-"+c.ID[:5]+"-"), "it boots at the new release")

	c = w.applyConfirmed(base + atVersion("v1.36"))
	assert.Equal(t, []string{c.server().Name}, w.names(hetzner.Servers))
}
