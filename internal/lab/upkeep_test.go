//go:build linux && lab

package lab

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// upkeepSpec takes the release, and further pools.
const upkeepSpec = `kubernetes: {version: %s}
controlPlane: {count: 3}
pools: [{name: workers, count: 1}, %s]
drain: {timeout: 15s}
backups: {storage: lab}
`

func TestClusterIsDrainedUpgradedAndRestored(t *testing.T) {
	t.Parallel()
	r := startTrial(t)
	r.addStorage(t)
	older, newer := r.lab.cache.versions[0], r.lab.cache.versions[1]

	r.stage(t, "three servers and two workers", func(t *testing.T) {
		r.put(t, fmt.Sprintf(upkeepSpec, releaseOf(older), "{name: spare, count: 1}"))
		r.settle(t, 3, 2)
		r.runsKubernetes(t, older)
	})
	r.stage(t, "a budget holds a drain", func(t *testing.T) { r.budgetHoldsDrain(t, fmt.Sprintf(upkeepSpec, releaseOf(older), "")) })
	r.stage(t, "upgrades to the next minor", func(t *testing.T) { r.upgrades(t, newer) })
	r.stage(t, "restores from S3 after every server is deleted", r.restoresOntoNewMachines)
}

// budgetHoldsDrain removes the pool "spare" from under the only pod of a Deployment.
func (r *trial) budgetHoldsDrain(t *testing.T, withoutSpare string) {
	stays, spare := r.workers()[0], r.workers()[1]
	if stays.Pool == "spare" {
		stays, spare = spare, stays
	}
	shop := scenario.Workload{Name: "shop", Image: PodImage, MinAvailable: 1}
	r.run(t, "cordon", stays.Name)
	_, err := r.kubectl.Deploy(r.ctx, shop)
	require.NoError(t, err)
	r.run(t, "uncordon", stays.Name)
	pods := r.fields(t, "pods", "{.items[*].metadata.name}")
	require.Len(t, pods, 1)

	r.put(t, withoutSpare)
	r.await(t, func(c scenario.Cluster) error {
		if !slices.Contains(namesOf(c.Status.Nodes), spare.Name) {
			return scenario.Hopeless(fmt.Errorf("%s went in spite of the budget", spare.Name))
		}
		return scenario.InPhase("Blocked")(c)
	})
	var blocked struct {
		Status struct {
			Blocks []struct{ Message, Offer string }
		}
	}
	require.NoError(t, r.api.Call(r.ctx, http.MethodGet, "/clusters/"+trialName, nil, http.StatusOK, &blocked))
	require.Len(t, blocked.Status.Blocks, 1)
	block := blocked.Status.Blocks[0]
	assert.Contains(t, block.Message, "default/"+pods[0])
	assert.Regexp(t, `[Bb]udget (default/)?shop\b`, block.Message)
	assert.Equal(t, "force", block.Offer)
	assert.Equal(t, []string{"Running", spare.Name}, r.fields(t, "pod/"+pods[0], "{.status.phase} {.spec.nodeName}"))

	// With a second pod elsewhere, the budget lets the first one go at the next try.
	shop.Replicas = 2
	r.run(t, "scale", "deployment/shop", "--replicas=2")
	_, err = r.kubectl.AwaitWorkload(r.ctx, shop)
	require.NoError(t, err)
	r.post(t, "/retry")
	r.await(t, func(c scenario.Cluster) error {
		if c.Status.Phase == "Blocked" {
			return fmt.Errorf("the cluster is still %s", c.Status)
		}
		return nil
	})
	r.settle(t, 3, 1, spare)
	nodes, err := r.kubectl.AwaitWorkload(r.ctx, shop)
	require.NoError(t, err)
	assert.Equal(t, []string{stays.Name, stays.Name}, nodes)
	require.NoError(t, r.kubectl.DeleteBudget(r.ctx, shop.Name))
}

func (r *trial) upgrades(t *testing.T, to string) {
	dataIsThere, before := r.note(t, "before-upgrade"), namesOf(r.cluster.Status.Nodes)
	_, err := r.api.Upgrade(r.ctx, trialName, scenario.UpgradeRequest{Version: releaseOf(to)})
	require.NoError(t, err)
	r.settle(t, 3, 1)
	assert.ElementsMatch(t, before, namesOf(r.cluster.Status.Nodes), "an upgrade keeps the machines")
	r.runsKubernetes(t, to)
	dataIsThere(t)
	_, err = r.kubectl.AwaitWorkload(r.ctx, scenario.Workload{Name: "shop", Replicas: 2})
	require.NoError(t, err)
}

// runsKubernetes asks every kubelet and every API server for its version.
func (r *trial) runsKubernetes(t *testing.T, version string) {
	for _, node := range r.cluster.Status.Nodes {
		assert.Equal(t, version, node.Version, "k3yard on %s", node.Name)
		assert.Equal(t, []string{version}, r.fields(t, "node/"+node.Name, "{.status.nodeInfo.kubeletVersion}"), node.Name)
		assert.Equal(t, "enabled\n", r.shell(t, node, "systemctl is-enabled k3s 2>/dev/null || systemctl is-enabled k3s-agent"), node.Name)
	}
	for _, server := range r.servers() {
		assert.Contains(t, r.shell(t, server, "k3s kubectl get --raw /version"), fmt.Sprintf(`"gitVersion": %q`, version))
	}
}
