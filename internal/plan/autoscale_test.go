package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

func batch(size, serverType string) string {
	return "pools: [{name: batch, " + size + ", serverTypes: " + serverType + ", locations: fsn1}]\n"
}

func (w *world) workersInService() int {
	return len(slices.DeleteFunc(slices.Clone(w.kube.Nodes), func(n cluster.KubeNode) bool { return n.Cordoned || w.Node(n.Name).Pool != "batch" }))
}

func TestAPoolIsNotEmptiedWhileTheAutoscalerCannotFillIt(t *testing.T) {
	for before, left := range map[string]int{batch("count: 3", "cx23"): 3, batch("autoscale: {min: 3, max: 4}", "cx23"): 2} {
		w := ready(t, before)
		w.autoscaler.soldOut = true
		w.edit(batch("autoscale: {min: 3, max: 4}", "cx33"))
		for range 30 {
			for _, step := range w.pass() {
				assert.False(t, step.Action == plan.Drain && step.HomelessSince.IsZero(), "a drain does not wait for the last one's pods")
				w.take(step)
			}
		}
		assert.Equal(t, left, w.workersInService(), before)
		assert.Contains(t, titles(w.pass()), "Waiting for the autoscaler to fill pool batch")

		w.autoscaler.soldOut = false
		w.settle()
		assert.Len(t, w.resources.Where(func(r cloud.Resource) bool { return r.Type == "cx33" }), 3)
		assert.Equal(t, 3, w.workersInService())
	}
}

func TestABrokenAutoscaledNodeIsRepairedAndHoldsUpNoEdit(t *testing.T) {
	pool := batch("autoscale: {min: 3, max: 3}", "cx23")
	w := ready(t, pool)
	broken := w.Members("batch")[0].Name
	w.hosts[broken].broken = true
	w.fail(broken)
	w.edit(pool + "protect: true")
	w.wait(time.Hour)
	require.Equal(t, cluster.Degraded, w.Status.Phase)
	w.wait(time.Hour)
	w.settle()
	assert.Nil(t, w.Node(broken))
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestABalancerStaysWhileTheAutoscalerJoinsThroughIt(t *testing.T) {
	pool := batch("autoscale: {min: 0, max: 1}", "cx23")
	w := ready(t, pool+"network: {apiBalancers: {locations: [fsn1, nbg1]}}")
	w.edit(pool + "network: {apiBalancers: {locations: [nbg1, hel1]}}")
	for steps := w.pass(); len(steps) > 0; steps = w.pass() {
		for _, step := range steps {
			w.take(step)
		}
		join := w.autoscaler.groups[0].Join
		require.True(t, slices.ContainsFunc(w.resources, func(r cloud.Resource) bool { return r.Link(w.NetworkID).IP == join }), "nothing is at %s", join)
	}
	assert.Len(t, w.resources.OfKind(cloud.Balancer), 2)
}
