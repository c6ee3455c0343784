package plan

import (
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// windowsPatience is added to the deadline of a step on a Windows machine, which boots slowly and takes a minute to answer each script.
const windowsPatience = 20 * time.Minute

// nextOnWindows is nextOn for a machine that takes no host key, SSH keys, packages or commands.
func (s situation) nextOnWindows(n *cluster.Node) (Step, bool) {
	switch {
	case n.Reached(cluster.Started) || n.Leaving():
		return Step{}, false
	case !n.Reached(cluster.Secured):
		return s.nodeStep(EnableContainers, n), true
	case !n.Reached(cluster.Installed):
		return s.nodeStep(Install, n), true
	}
	start, ok := s.startStep(n)
	return start, ok && s.shielded(n)
}

// sharesComputerName is true of a new node whose shortened name another Windows machine has.
func sharesComputerName(c *cluster.Cluster, n *cluster.Node) bool {
	return n.OnWindows() && slices.ContainsFunc(c.Nodes, func(other cluster.Node) bool { return other.OnWindows() && other.ComputerName() == n.ComputerName() })
}

// checkSystemEdits refuses to turn a pool over: the pods on its nodes could not run on their successors.
func checkSystemEdits(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	for _, group := range next.Groups() {
		if slices.ContainsFunc(c.Nodes, func(n cluster.Node) bool {
			return n.Pool == group.Name && ordered(n) && n.OnWindows() != group.OnWindows()
		}) {
			ps.Addf(group.Path+".os", "The nodes of %s run the other system, and their pods could not move. Add a pool under another name.", group.Title())
		}
	}
}
