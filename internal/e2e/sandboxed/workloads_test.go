package sandboxed

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestKubectlRunsWorkloadsAndDrainsANodeOfANewCluster(t *testing.T) {
	w := start(t)
	worker := w.create(oneServer + oneWorker).pool("web")[0].Name
	kubectl := must(scenario.NewKubectl(scenario.Place{}, "kubectl", t.TempDir(), must(w.k3yard.DirectKubeconfig(w.ctx, shop))(w).Text))(w)

	require.NoError(t, kubectl.MakeLocalVolume(w.ctx, "disk", worker))
	assert.Equal(t, []string{worker}, must(kubectl.Deploy(w.ctx, scenario.Workload{Name: "db", Claim: "disk"}))(w))
	require.NoError(t, kubectl.MakeClaim(w.ctx, "uploads"))
	front := scenario.Workload{Name: "front", Pool: "web", Claim: "uploads", MinAvailable: 1}
	assert.Equal(t, []string{worker}, must(kubectl.Deploy(w.ctx, front))(w))
	assert.Len(t, w.names(hetzner.Volumes), 1)

	drain := must(kubectl.Start(w.ctx, "drain", worker, "--ignore-daemonsets"))(w)
	defer drain.Kill()
	require.NoError(t, drain.Await(w.ctx, "would violate the pod's disruption budget"))
	require.NoError(t, kubectl.DeleteBudget(w.ctx, "front"))
	require.NoError(t, drain.Await(w.ctx, "drained"))
	assert.Empty(t, must(kubectl.WorkloadNodes(w.ctx, "front"))(w))

	require.NoError(t, kubectl.WriteNote(w.ctx, "note", "kept, as written"))
	assert.Equal(t, "kept, as written", must(kubectl.ReadNote(w.ctx, "note"))(w))
	require.NoError(t, kubectl.DeleteNote(w.ctx, "note"))
	assert.Empty(t, must(kubectl.ReadNote(w.ctx, "note"))(w))
}
