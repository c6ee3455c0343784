package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Effort is a step that the engine is working on, or has given up on.
type Effort struct {
	Step
	// Block is set once the step needs a person.
	Block *cluster.Block
	// Trouble is why the step is being repeated or held back.
	Trouble string
}

// Begin starts an operation's history, and shows its phase before the engine has woken.
func Begin(c *cluster.Cluster, kind cluster.Phase, now time.Time) {
	operation := &c.Status.Operation
	if c.SettledGeneration == 0 && kind == cluster.Updating {
		kind = cluster.Creating
	}
	if operation.Kind != kind || !operation.EndedAt.IsZero() {
		*operation = cluster.Operation{Kind: kind, StartedAt: now}
	}
	c.Busy = true
	c.Status.Phase, c.Status.Message, c.Status.Blocks = kind, "Starting", nil
}

// Report brings the record's status up to date. It comes after Next, whose steps are the efforts.
func Report(c *cluster.Cluster, o *Observation, efforts []Effort) {
	if c.Unreviewed {
		reportHeld(c)
		return
	}
	s := survey(c, o)
	efforts = slices.DeleteFunc(efforts, func(e Effort) bool { return e.Background() })
	slices.SortFunc(efforts, func(a, b Effort) int { return compareSteps(a.Step, b.Step) })
	status := &c.Status
	status.ObservedGeneration = c.Generation
	status.Blocks = nil
	for _, effort := range efforts {
		if effort.Block != nil {
			status.Blocks = append(status.Blocks, *effort.Block)
		}
	}
	for i := range c.Nodes {
		c.Nodes[i].Phase = s.nodePhase(&c.Nodes[i], status.Blocks)
	}
	if c.NAT != nil {
		c.NAT.Phase = s.natPhase(status.Blocks)
	}
	s.reportAddons()
	if o.Cloud.Known && o.Catalogue != nil {
		status.Billing = s.billing()
		status.Notes = s.notes()
	}
	if s.converged(efforts) {
		c.SettledGeneration, c.Busy = c.Generation, false
	}
	if o.Cloud.Known {
		s.reportDrift()
	}
	status.Warnings = s.warnings()
	if status.Operation.EndedAt.IsZero() {
		s.reportOperation(efforts)
	}
	status.Phase, status.Message = s.phase(efforts)
}

// converged is true when nothing is left to do. A cluster that has been Ready may then still be Degraded.
func (s situation) converged(efforts []Effort) bool {
	return s.Deletion == nil && !s.Paused && len(efforts) == 0 && s.sighted() && !s.workPending() &&
		s.complete(cluster.RoleControlPlane, cluster.Joined) && s.complete(cluster.RoleWorker, cluster.Joined) &&
		(s.SettledGeneration > 0 || len(s.faults()) == 0)
}

func (s situation) phase(efforts []Effort) (cluster.Phase, string) {
	blocks := s.Status.Blocks
	underWay := s.Deletion != nil || !s.settled()
	switch {
	case underWay && s.Paused:
		return cluster.Blocked, "Paused. The work that is left waits until you resume, and what exists goes on billing."
	case underWay && len(blocks) > 0:
		return cluster.Blocked, blocks[0].Message + " " + blocks[0].Advice
	case underWay:
		return s.Status.Operation.Kind, s.doing(efforts)
	case len(blocks) > 0:
		return cluster.Degraded, blocks[0].Message
	case !s.Kube.Known && s.Kube.Err == nil:
		return s.Status.Phase, s.Status.Message // Not looked at since k3yard started.
	}
	if faults := s.faults(); len(faults) > 1 {
		return cluster.Degraded, fmt.Sprintf("%s And %d more.", faults[0], len(faults)-1)
	} else if len(faults) == 1 {
		return cluster.Degraded, faults[0]
	}
	fine := "Every node is Ready"
	if s.Spec.Blind() {
		fine = "Every worker has joined"
	}
	if s.Cloud.Err != nil {
		return cluster.Ready, fine + ", but the cloud project cannot be read: " + s.Cloud.Err.Error() + "."
	}
	return cluster.Ready, fine + "."
}

// faults lists what stands between the cluster and Ready.
func (s situation) faults() []string {
	var faults []string
	if s.Cloud.Known && !s.connected() {
		faults = append(faults, "The NAT machine is not in service, so the nodes cannot reach the internet.")
	}
	if !s.Kube.Known {
		return append(faults, fmt.Sprintf("k3yard cannot reach the Kubernetes API: %v.", s.Kube.Err))
	}
	for _, group := range s.Spec.Groups() {
		members := s.Members(group.Name)
		if len(members) < group.Size() {
			faults = append(faults, fmt.Sprintf("%d of the nodes of %s exist.", len(members), group.Title()))
		}
		for _, n := range members {
			switch {
			case s.inFlux(&n):
			case n.Phase == cluster.NodeMissing:
				faults = append(faults, "The machine of "+s.ShortName(n.Name)+" is gone.")
			case s.healthy(&n) && (!s.ready(&n) || n.Release.Compare(s.Version) > 0):
				faults = append(faults, fmt.Sprintf("%s runs %s, which k3yard did not install.", s.ShortName(n.Name), n.Version))
			case !s.ready(&n):
				faults = append(faults, s.ShortName(n.Name)+" is not Ready.")
			}
		}
	}
	for _, group := range s.shortPools() {
		least, _ := group.Autoscale.Bounds()
		faults = append(faults, fmt.Sprintf("Pool %s has %d of at least %s Ready.", group.Name, s.autoscaledReady(group), cluster.Count(least, "node")))
	}
	faults = append(faults, s.addonFaults()...)
	for _, location := range s.missingIngress() {
		faults = append(faults, "The ingress has no load balancer in "+location+".")
	}
	return faults
}

// doing describes the earliest of the steps under way, which the others wait on.
func (s situation) doing(efforts []Effort) string {
	if i := slices.IndexFunc(efforts, func(e Effort) bool { return e.Trouble != "" }); i >= 0 {
		return efforts[i].Title() + ": " + efforts[i].Trouble
	}
	if len(efforts) == 0 {
		return "Looking at the cluster"
	}
	first := efforts[0]
	if first.Action == AwaitNode && AwaitsOwnCNI(s.Cluster) {
		return "Waiting for your CNI, without which no node is Ready"
	}
	if others := len(slices.DeleteFunc(slices.Clone(efforts), func(e Effort) bool { return e.Action != first.Action })) - 1; others > 0 {
		first.Subject += fmt.Sprintf(" and %d more", others)
	}
	return first.Title()
}

func (s situation) nodePhase(n *cluster.Node, blocks []cluster.Block) cluster.NodePhase {
	machine, exists := s.machine(n)
	switch {
	case s.Deletion != nil || n.Discarded:
		return cluster.NodeDeleting
	case n.MachineID != "" && s.Cloud.Known && (!exists || machine.State == cloud.Deleting):
		if n.Autoscaled {
			return cluster.NodeDeleting
		}
		return cluster.NodeMissing
	case slices.ContainsFunc(blocks, func(b cluster.Block) bool { return b.Node == n.Name }):
		return cluster.NodeBlocked
	case at(n, cluster.Parting):
		return cluster.NodeDeleting
	case at(n, cluster.Draining) || n.Visit != nil && n.Visit.Stage == cluster.Emptying:
		return cluster.NodeDraining
	case n.Visit.Begun() || n.Visit != nil && n.Visit.Drained && s.healthy(n):
		return cluster.NodeUpdating
	case n.MachineID == "":
		return cluster.NodePending
	case n.Autoscaled && s.healthy(n):
		return cluster.NodeReady
	case !n.Reached(cluster.Secured):
		return cluster.NodeBooting
	case !n.Reached(cluster.Installed):
		return cluster.NodeInstalling
	case !n.Reached(cluster.Joined):
		return cluster.NodeJoining
	case !s.Kube.Known && s.Kube.Err == nil:
		return n.Phase
	case !s.Kube.Known:
		return cluster.NodeUnknown
	case s.healthy(n):
		return cluster.NodeReady
	}
	return cluster.NodeNotReady
}
