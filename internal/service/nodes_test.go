package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
)

// pausedWithWorker makes the member's cluster and pauses it, so that its marks stay as they are set.
func pausedWithWorker(t *testing.T) (y *specYard, worker string) {
	y = newSpecYard(t)
	y.build(y.member, "pools: [{name: web, count: 1}]")
	worker = y.awaitMachine("shop", "web")
	_, _, err := y.store.UpdateCluster("shop", func(c *cluster.Cluster) error {
		c.Paused = true
		c.Node(worker).Milestone = cluster.Joined
		return nil
	})
	require.NoError(t, err)
	return y, worker
}

func TestOnlyAReplacementResumesAPausedClusterAndSaysSo(t *testing.T) {
	y, worker := pausedWithWorker(t)
	for _, step := range []struct {
		action  cluster.NodeAction
		warning string
		paused  bool
	}{
		{cluster.DrainNode, waitsForResume, true},
		{cluster.WithdrawNode, waitsForResume, true},
		{cluster.ReplaceNode, "The cluster is paused. This resumes it.", false},
	} {
		foreseen, err := y.PreviewNodeAction(t.Context(), y.member, "shop", worker, step.action)
		require.NoError(t, err)
		assert.Contains(t, foreseen.Warnings, step.warning)
		require.NoError(t, y.ActOnNode(t.Context(), y.member, "shop", NodeRequest{Node: worker, Action: step.action}))
		c, err := y.store.Cluster("shop")
		require.NoError(t, err)
		assert.Equal(t, step.paused, c.Paused, step.action)
	}
}

func TestRefusalsOnANodeAreAudited(t *testing.T) {
	y, worker := pausedWithWorker(t)
	act := func(actor Actor, action cluster.NodeAction, volumes ...string) error {
		return y.ActOnNode(t.Context(), actor, "shop", NodeRequest{Node: worker, Action: action, Volumes: volumes})
	}
	_, err := y.NodeLog(t.Context(), y.viewer, "shop", worker, DefaultNodeLogLines)
	assert.Equal(t, Forbidden, kindOf(err))
	assert.Equal(t, NotFound, kindOf(act(y.outsider, cluster.RebootNode)))
	assert.Equal(t, Conflict, kindOf(act(y.member, cluster.ForceNode)))
	assert.Equal(t, []string{"volumes"}, locations(act(y.member, cluster.ReplaceNode, "default/elsewhere")))
	assert.ElementsMatch(t, []audit.Action{"cluster.read-node-log", "cluster.reboot-node", "cluster.force-node"}, y.refusedDeeds())
}

func TestVolumeNamesReadAsIfTheyWereClean(t *testing.T) {
	assert.Equal(t, []string{"default/a", "default/b"}, tidyNames([]string{" Default/B\r\n", "", "default/a", "default/b"}))
}

func TestAPreviewListsThePodsThatADrainMoves(t *testing.T) {
	f := forecast{Cluster: &cluster.Cluster{}}
	f.tellOfPods(NodeReading{Detail: &cluster.NodeDetail{Pods: []cluster.NodePod{
		{Namespace: "a", Name: "bare", Phase: "Running"},
		{Namespace: "a", Name: "daemon", Phase: "Running", OwnerKind: "DaemonSet"},
		{Namespace: "a", Name: "done", Phase: "Succeeded", OwnerKind: "Job"},
		{Namespace: "a", Name: "front", Phase: "Running", OwnerKind: "ReplicaSet"},
	}}}, false)
	assert.Equal(t, []string{"a/bare", "a/front"}, f.Pods)
	assert.Equal(t, []string{"Nothing would make a/bare again, so the drain ends only if you force it."}, f.Warnings)
}
