package plan

import (
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// MostReplacements is how many new machines in a row may fail before k3yard stops ordering.
	MostReplacements = 3
	// probation is how long a replacement has to last to count as a success.
	probation = time.Hour
	// gonePatience lets other machines that were lost at the same time come to light.
	gonePatience = 15 * time.Second
)

// absorbAilment keeps the time since which a node has been seen broken. Time that
// k3yard did not see, or in which it worked on the node, does not count.
func (s situation) absorbAilment(n *cluster.Node) {
	switch ailment := n.Ailment; {
	case ailment != nil && ailment.Asked && ailment.ResetAt.IsZero() && !n.Gone && (!s.sighted() || !s.healthy(n) || n.Visit.Begun()):
	case s.sighted() && s.healthy(n):
		if n.Ailment = nil; n.Reached(cluster.Joined) && s.Now.Sub(n.JoinedAt) > probation {
			n.Replaces = 0
		}
	case !s.sighted() || s.Restore.Underway() || n.Visit.Begun() || !n.Reached(cluster.Joined) && !n.Gone:
		if n.Ailment = nil; ailment != nil && !ailment.ResetAt.IsZero() {
			n.Ailment = &cluster.Ailment{Reset: true, ResetAt: ailment.ResetAt}
		}
	case ailment == nil:
		n.Ailment = &cluster.Ailment{Since: s.Now}
	case ailment.Since.IsZero():
		ailment.Since = s.Now
	}
}

// ailing is false of a machine that the autoscaler has deleted. It would keep a broken one in a pool at its least.
func ailing(n *cluster.Node) bool {
	return n.Ailment != nil && !n.Ailment.Since.IsZero() && (!n.Autoscaled || !n.Gone)
}

// mendable is true of a broken node that is not on its way out already.
func mendable(n *cluster.Node) bool { return ailing(n) && !n.Leaving() }

// repair reboots one broken machine, or marks it to be replaced.
func (s situation) repair() {
	if !s.sighted() {
		return
	}
	for _, n := range s.nodes(mendable) {
		if s.Now.Before(s.repairDue(n)) || s.whyNotRepair(n) != "" || s.repairingAnother(n) {
			continue
		}
		if !n.Gone && !n.Ailment.Reset {
			n.Ailment.Reset = true
		} else if n.Gone || !n.Ailment.ResetAt.IsZero() {
			n.Departure = &cluster.Departure{Cause: cluster.Broken, Stage: cluster.Yielding}
		}
	}
}

// repairDue is when the next measure may be taken for an ailing node.
func (s situation) repairDue(n *cluster.Node) time.Time {
	patience := s.Spec.Repair.Patience()
	switch {
	case n.Gone:
		return n.Ailment.Since.Add(min(patience, gonePatience))
	case n.Ailment.ResetAt.After(n.Ailment.Since):
		return n.Ailment.ResetAt.Add(patience)
	}
	return n.Ailment.Since.Add(patience)
}

// whyNotRepair gives the reason to leave an ailing node to a person, if there is one.
func (s situation) whyNotRepair(n *cluster.Node) string {
	group, _ := s.Spec.Group(n.Pool)
	broken := len(s.nodes(ailing))
	all := len(s.nodes(func(other *cluster.Node) bool { return other.Reached(cluster.Joined) || ailing(other) }))
	toReplace := n.Gone || !n.Ailment.ResetAt.IsZero()
	switch {
	case s.Paused:
		return "the cluster is paused"
	case group.Machines == nil || !group.Repaired():
		return "repair is switched off for " + group.Title()
	case broken > 1 && 3*broken > all:
		return fmt.Sprintf("%d of %d nodes have failed together, which points to a common cause", broken, all)
	case s.some(func(other *cluster.Node) bool { return mendable(other) && other.Replaces >= MostReplacements }):
		return fmt.Sprintf("repair has stopped after %d replacements in a row failed, and goes on when you retry", MostReplacements)
	case toReplace && lent(n):
		return "a host is released only when a person asks"
	case toReplace && len(n.LocalVolumes) > 0:
		return "it holds local volumes (" + cluster.All(n.LocalVolumes) + ")"
	case isServer(n) && !s.dispensable(n) && (toReplace || len(s.nodes(isVoter)) > 1):
		return "etcd cannot do without it"
	}
	return ""
}

// repairingAnother keeps repair to one node at a time. A broken server waits neither for a
// worker's drain nor for a successor, which may be unable to join until it is out of etcd.
func (s situation) repairingAnother(n *cluster.Node) bool {
	return s.anyNode(func(other cluster.Node) bool {
		rebooting := mendable(&other) && other.Ailment.Reset && (other.Ailment.ResetAt.IsZero() || s.Now.Before(s.repairDue(&other)))
		succeeding := other.Replaces > 0 && !other.Reached(cluster.Joined) && !other.Leaving() && !other.Gone && !isServer(n)
		leaving := other.Departure != nil && other.Departure.Cause == cluster.Broken
		return other.Name != n.Name && (rebooting || succeeding || leaving && (isServer(&other) || !isServer(n)))
	})
}

// repairSteps ask after an ailing node's machine at once, since an idle project is listed seldom.
func (s situation) repairSteps() []Step {
	var steps []Step
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Ailment != nil }) {
		switch machine, exists := s.machine(n); {
		case !exists || !s.Cloud.Known:
		case n.Ailment.Reset && n.Ailment.ResetAt.IsZero():
			steps = append(steps, s.nodeStep(Reset, n).on(machine))
		case mendable(n) && !n.Ailment.Sought:
			steps = append(steps, s.nodeStep(ConfirmLost, n))
		}
	}
	return steps
}

// NextDue is the earliest time after now at which the plan changes with nothing else changing. It is zero if none is known.
func NextDue(c *cluster.Cluster, now time.Time) time.Time {
	s := survey(c, &Observation{Now: now})
	var earliest time.Time
	for _, n := range s.nodes(mendable) {
		if due := s.repairDue(n); due.After(now) && (earliest.IsZero() || due.Before(earliest)) {
			earliest = due
		}
	}
	return earliest
}
