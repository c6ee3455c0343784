package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

// goOnWhile takes every step for some passes, with something kept true before each, and returns their titles.
func (w *world) goOnWhile(keep func()) (taken []string) {
	for range 30 {
		keep()
		steps := w.pass()
		taken = append(taken, titles(steps)...)
		for _, step := range steps {
			w.take(step)
		}
	}
	return taken
}

func TestAServerStaysUntilItsSuccessorVotes(t *testing.T) {
	w := ready(t, threeAndOne)
	w.edit("controlPlane: {count: 3, serverTypes: cx33}\npools: [{name: web}]")
	taken := w.goOnWhile(func() { w.seen(w.Prefix() + "-control-5").Voter = false })
	require.Contains(t, taken, "Starting k3s on control-5")
	assert.NotRegexp(t, "Draining|from etcd|Deleting server", taken)
	assert.NotEqual(t, cluster.Ready, w.Status.Phase)

	w.comeUp(w.named("control-5").Name)
	assert.Len(t, w.story("Deleting server"), 3)
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestAnUpgradeEndsOnlyWhenEveryNodeReportsTheRelease(t *testing.T) {
	w := ready(t, "pools: [{name: web}]")
	worker := w.named("web-2").Name
	require.NoError(t, w.upgrade("v1.36.6+k3s1"))
	taken := w.goOnWhile(func() { w.seen(worker).Version = string(clustertest.Version) })
	require.Contains(t, taken, "Upgrading web-2")
	assert.Equal(t, cluster.Updating, w.Status.Phase)

	w.comeUp(worker)
	w.settle()
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestANodeAddedDuringAnUpgradeLeadsNoServer(t *testing.T) {
	const target cluster.Version = "v1.37.2+k3s1"
	w := ready(t, threeAndOne)
	require.NoError(t, w.upgrade(target))
	w.runUntil(plan.Upgrade)
	w.take(w.pass()[0])
	require.Equal(t, target, w.named("control-1").Release)

	w.Spec = clustertest.Spec(t, "controlPlane: {count: 3}\npools: [{name: web, count: 2}]")
	w.addNodes()
	assert.Equal(t, clustertest.Version, w.named("web-5").Release)
	w.settle()
	assert.Equal(t, target, w.named("web-5").Release)
}

func TestAnImageThatCannotBePulledIsWarnedOfWithItsNodes(t *testing.T) {
	const image = "registry.example/driver:v1"
	w := newWorld(t, threeAndOne)
	w.runUntil(plan.ApplyAddon)
	worker := w.named("web-4").Name
	w.kube.FailedPulls = []cluster.FailedPull{{Node: worker, Image: image}, {Node: worker, Image: image}, {Node: "someone-elses", Image: "other"}}
	w.pass()
	require.Len(t, w.warnings(cluster.AboutImages), 1)
	assert.Regexp(t, image+" cannot be pulled on web-4;.*replace the node.*mirror", w.warnings(cluster.AboutImages)[0])

	w.kube.FailedPulls = nil
	w.pass()
	assert.Empty(t, w.warnings(cluster.AboutImages))
}
