package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

const fitsWindows = "provider: azure\nkubernetes: {distribution: rke2}\nnetwork: {cni: {plugin: flannel}}\n"

func staffed(t *testing.T, pools string, suffixes ...string) *cluster.Cluster {
	c := clustertest.Cluster(t, fitsWindows+pools)
	require.Empty(t, plan.Staff(c, &plan.Observation{Catalogue: clustertest.Catalogue()}, plan.Chance{
		Suffix:  func() (next string) { next, suffixes = suffixes[0], suffixes[1:]; return next },
		HostKey: func(string) string { return "" },
	}))
	return c
}

func TestNoTwoWindowsMachinesShareAComputerName(t *testing.T) {
	c := staffed(t, "pools: [{name: windows-pool-a, os: windows}, {name: windows-pool-b, os: windows}]", "bbbb", "bbbb", "bbbb", "cccc")
	require.Len(t, c.Nodes, 3)
	assert.Equal(t, []string{"windows-po-bbbb", "windows-po-cccc"}, []string{c.Nodes[1].ComputerName(), c.Nodes[2].ComputerName()})
}

func TestAPoolWithMachinesKeepsItsSystem(t *testing.T) {
	c, next := staffed(t, "pools: [{name: win, os: windows}]", "bbbb", "cccc"), clustertest.Spec(t, fitsWindows+"pools: [{name: win}]")
	assert.Empty(t, plan.CheckEdit(c, &next))
	c.Nodes[1].MachineID = "1"
	problems := plan.CheckEdit(c, &next)
	require.Len(t, problems, 1)
	assert.Equal(t, "pools[0].os", problems[0].Location)
}
