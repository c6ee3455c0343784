package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

var changesTheCloud = []plan.Action{
	plan.CreateNetwork, plan.CreateFirewall, plan.SetRules, plan.CreateSSHKey, plan.CreatePlacementGroup, plan.CreateBalancer,
	plan.CreateMachine, plan.PowerOn, plan.ReplaceLost, plan.DropNode, plan.Delete, plan.Finish,
}

// chaos runs a world in which steps fail or stop half-way, machines vanish and observations are unknown.
type chaos struct {
	*world
	t *rapid.T
	// strangers have the cluster's names, but not its label.
	strangers cloud.Resources
	// founder is the machine that was last told to initialise the cluster.
	founder cloud.Ref
}

func newChaos(t *rapid.T) *chaos {
	servers, workers := rapid.SampledFrom([]int{1, 3, 5}).Draw(t, "servers"), rapid.SampledFrom([]int{0, 2, 12}).Draw(t, "workers")
	c := &chaos{t: t, world: newWorld(t, fmt.Sprintf("controlPlane: {count: %d}\npools: [{name: web, count: %d}]", servers, workers))}
	owner := rapid.SampledFrom([]string{"", "another"}).Draw(t, "strangers' owner")
	for _, r := range []cloud.Resource{
		{Kind: cloud.Network}, {Kind: cloud.Firewall}, {Kind: cloud.SSHKey}, {Kind: cloud.Volume}, {Kind: cloud.Address},
		{Kind: cloud.Machine, Name: "-control-1"}, {Kind: cloud.PlacementGroup, Name: "-web-1"}, {Kind: cloud.Balancer, Name: "-api", ServiceUID: "theirs"},
	} {
		r.Name, r.Owner = c.Prefix()+r.Name, owner
		c.strangers = append(c.strangers, c.add(r))
	}
	return c
}

func (c *chaos) oneIn(n int, what string) bool { return rapid.IntRange(1, n).Draw(c.t, what) == n }

func (c *chaos) run(passes int) {
	for range passes {
		c.cloudDown, c.kubeDown = c.oneIn(5, "cloud unknown"), c.oneIn(5, "Kubernetes unknown")
		steps := c.pass()
		c.requireSafe(steps)
		for _, step := range steps {
			if step.Action == plan.Start && c.oneIn(2, "stops half-way") {
				c.configure(step)
			} else if !c.oneIn(5, "fails") {
				c.take(step)
			}
		}
		if len(c.Nodes) == 0 || !c.oneIn(3, "mishap") {
			continue
		}
		switch n := &c.Nodes[rapid.IntRange(0, len(c.Nodes)-1).Draw(c.t, "node")]; {
		case !c.Replaceable(n):
		case c.oneIn(2, "a person replaces it"):
			n.Discarded = true
		default:
			c.lose(*n)
		}
	}
	c.cloudDown, c.kubeDown = false, false
}

func (c *chaos) requireSafe(steps []plan.Step) {
	joining := map[string]bool{}
	for _, n := range c.Members(cluster.ControlPool) {
		if n.Milestone == cluster.Configured {
			joining[n.Name] = true
		}
	}
	for _, step := range steps {
		require.False(c.t, c.cloudDown && slices.Contains(changesTheCloud, step.Action), "%s, on an unknown listing", step.Title())
		require.False(c.t, slices.ContainsFunc(c.strangers, func(r cloud.Resource) bool {
			return r.ID == step.Resource.ID || r.ID == step.Node.MachineID
		}), "%s, which is a stranger's", step.Title())
		if step.Action == plan.Start && step.Node.Role == cluster.RoleControlPlane {
			joining[step.Node.Name] = true
		}
		if step.Action == plan.Start && !step.Join.IsValid() {
			machine := cloud.Ref{Kind: cloud.Machine, ID: step.Node.MachineID}
			_, earlierExists := c.resources.Find(c.founder)
			require.False(c.t, c.Founded || earlierExists && c.founder != machine, "%s founds a second cluster", step.Node.Name)
			c.founder = machine
		}
	}
	require.LessOrEqual(c.t, len(joining), 1, "servers join at once")
	c.requireGroupsFit()
}

func (c *chaos) requireGroupsFit() {
	for _, group := range c.resources.OfKind(cloud.PlacementGroup) {
		require.LessOrEqual(c.t, len(group.Users), 10, group.Name)
	}
}

func TestBuildingIsSafeAndEndsOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newChaos(t)
		c.run(30)
		c.settle()
		c.requireGroupsFit()
		require.Equal(t, cluster.Ready, c.Status.Phase, c.Status.Message)
		require.Len(t, plan.Owned(c.Cluster, c.listing()).OfKind(cloud.Machine), c.Spec.NodeCount())
	})
}

func TestDeletingAtAnyMomentLeavesExactlyTheStrangers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newChaos(t)
		c.run(rapid.IntRange(0, 20).Draw(t, "passes before"))
		c.askToDelete(cluster.DeleteVolumes)
		c.run(6)
		c.settle()
		require.Equal(t, []string{"Checking that nothing is left"}, titles(c.pass()))
		require.Len(t, c.resources, len(c.strangers))
		require.Empty(t, plan.Owned(c.Cluster, c.listing()))
	})
}
