package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Refusal says, in a sentence for people, why the cluster cannot do now what was asked.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

const errDeleting Refusal = "The cluster is being deleted."

func requireWorkable(c *cluster.Cluster) error {
	switch {
	case c.Deletion != nil:
		return errDeleting
	case c.Restore.Underway():
		return refusef("The cluster is being restored.")
	}
	return nil
}

func askedNode(c *cluster.Cluster, name string) (*cluster.Node, error) {
	n := c.Node(name)
	switch {
	case n == nil:
		return nil, refusef("The cluster has no node %s.", cluster.Quote(name))
	case n.Discarded:
		return nil, refusef("The machine of %s is being deleted.", c.ShortName(name))
	}
	return n, requireWorkable(c)
}

// Resume ends a pause, and gives another chance to whatever has failed or was put off.
func Resume(c *cluster.Cluster, now time.Time) {
	c.Paused, c.PausedByOwner, c.PatchSoughtAt = false, false, time.Time{}
	c.Retries++
	if c.Registration != nil {
		c.Registration.CheckedAt = time.Time{}
	}
	for _, n := range survey(c, &Observation{}).members() {
		n.Replaces, n.Checkup.At = 0, time.Time{}
	}
	for i := range c.Snapshots {
		c.Snapshots[i].FailedAt = time.Time{}
	}
	if operation := c.Status.Operation; operation.EndedAt.IsZero() {
		Begin(c, operation.Kind, now)
	}
}

// AskToReplace gives a node a successor. Volumes are the local ones whose loss the person has confirmed.
func AskToReplace(c *cluster.Cluster, name string, volumes []string, now time.Time) error {
	if n := c.Node(name); n != nil && c.Replaceable(n) && len(n.LocalVolumes) == 0 && (!n.Reached(cluster.Started) || n.Phase == cluster.NodeMissing) {
		n.Discarded = true
		Begin(c, cluster.Updating, now)
		return nil
	}
	n, err := askedNode(c, name)
	switch {
	case err != nil:
		return err
	case n.MachineID == "":
		return refusef("%s has no machine yet.", c.ShortName(name))
	case namedInSpec(c, n) && answers(n):
		return refusef("The spec names the host of %s. Name another there in its place.", name)
	case isServer(n) && n.Reached(cluster.Started) && len(c.RunningServers()) == 1 && !answers(n):
		return refusef("%s is the only server and is not Ready, so no other can join it. Reboot it, or restore a snapshot.", c.ShortName(name))
	case n.Leaving() && !isJoining(n):
		return refusef("%s is leaving already.", c.ShortName(name))
	}
	if err := requireNamed(c, n, volumes); err != nil {
		return err
	}
	departure := &cluster.Departure{Cause: cluster.Asked, Stage: cluster.Queued, Volumes: slices.Clone(n.LocalVolumes)}
	if departing(n) {
		departure.Stage = n.Departure.Stage
	}
	if n.Departure = departure; n.Visit != nil && (!n.Visit.Begun() || n.Visit.Failed) {
		n.Visit = nil
	}
	Begin(c, cluster.Updating, now)
	return nil
}

// answers goes by the last status, which is what the person saw.
func answers(n *cluster.Node) bool {
	failed := n.Visit.Begun() && n.Visit.Failed
	return !n.Gone && !failed && !ailing(n) && !slices.Contains([]cluster.NodePhase{cluster.NodeNotReady, cluster.NodeUnknown, cluster.NodeMissing}, n.Phase)
}

func requireNamed(c *cluster.Cluster, n *cluster.Node, volumes []string) error {
	if slices.ContainsFunc(n.LocalVolumes, func(volume string) bool { return !slices.Contains(volumes, volume) }) {
		return refusef("%s holds local volumes, whose data would be lost: %s. Name each of them to confirm.", c.ShortName(n.Name), cluster.All(n.LocalVolumes))
	}
	return nil
}

// ConfirmVolumes accepts the loss of local volumes that a leaving node has gained since it was marked.
func ConfirmVolumes(c *cluster.Cluster, name string, volumes []string) error {
	n, err := askedNode(c, name)
	if err != nil {
		return err
	}
	if !departing(n) {
		return refusef("%s is not leaving.", c.ShortName(name))
	}
	if err := requireNamed(c, n, slices.Concat(volumes, n.Departure.Volumes)); err != nil {
		return err
	}
	n.Departure.Volumes = slices.Clone(n.LocalVolumes)
	return nil
}

// AskToDrain has a node emptied and left cordoned.
func AskToDrain(c *cluster.Cluster, name string, now time.Time) error {
	if c.Spec.Blind() {
		return refusef("k3yard has no kubeconfig for the control plane, so it cannot drain a node.")
	}
	return book(c, name, cluster.Visit{DrainOnly: true}, now)
}

// AskToReboot has a node drained and rebooted in its turn. One that does not answer
// cannot be drained and has no turn to wait for, so it is rebooted at once.
func AskToReboot(c *cluster.Cluster, name string, now time.Time) error {
	n, err := askedNode(c, name)
	if err != nil || answers(n) && !isNAT(n) || n.Gone || n.Phase == cluster.NodeMissing || n.MachineID == "" {
		return book(c, name, cluster.Visit{Reboot: true}, now)
	}
	n.Ailment = &cluster.Ailment{Reset: true, Asked: true}
	return nil
}

func book(c *cluster.Cluster, name string, visit cluster.Visit, now time.Time) error {
	n, err := askedNode(c, name)
	switch short := c.ShortName(name); {
	case err != nil:
		return err
	case isNAT(n):
		return refusef("%s is the NAT machine, and runs no pods.", short)
	case !n.Reached(cluster.Joined):
		return refusef("%s has not joined the cluster yet.", short)
	case n.Gone || n.Phase == cluster.NodeMissing:
		return refusef("The machine of %s is gone.", short)
	case n.Leaving():
		return refusef("%s is leaving.", short)
	case n.Visit != nil:
		return refusef("k3yard is working on %s already. Wait for that, or withdraw it.", short)
	}
	visit.Stage, visit.Release = cluster.Booked, n.Release
	n.Visit = &visit
	Begin(c, cluster.Updating, now)
	return nil
}

// AskToRenew has every node's certificates replaced, by a rolling restart.
func AskToRenew(c *cluster.Cluster, now time.Time) error {
	if err := requireWorkable(c); err != nil {
		return err
	}
	if c.Spec.External() {
		return errNotOurs
	}
	s := survey(c, &Observation{})
	if c.SettledGeneration == 0 {
		return refusef("The cluster has not been Ready yet, and its certificates are new.")
	}
	if s.some(func(n *cluster.Node) bool { return n.Visit != nil }) {
		return refusef("k3yard is working on the nodes. Ask again when that has ended.")
	}
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.Reached(cluster.Joined) && !departing(n) && !n.Gone }) {
		n.Visit = &cluster.Visit{Stage: cluster.Booked, Release: n.Release, Rotate: true}
	}
	Begin(c, cluster.Updating, now)
	return nil
}

// ForceDrain has the pods that hold a node's drain deleted, whatever their budgets say.
func ForceDrain(c *cluster.Cluster, name string) error {
	switch n, err := askedNode(c, name); {
	case err != nil:
		return err
	case at(n, cluster.Draining):
		n.Departure.Force = true
	case n.Visit != nil && n.Visit.Stage == cluster.Emptying:
		n.Visit.Force = true
	default:
		return refusef("%s is not being drained.", c.ShortName(name))
	}
	return nil
}

// Withdraw takes back the drain, reboot, renewal or replacement that was asked for a node, or the
// repair of one that has recovered.
func Withdraw(c *cluster.Cluster, name string) error {
	n, err := askedNode(c, name)
	switch short := c.ShortName(name); {
	case err != nil:
		return err
	case n.Ailment != nil && n.Ailment.Asked && n.Ailment.ResetAt.IsZero():
		n.Ailment = nil
	case n.Visit.Begun():
		return refusef("%s on %s is being restarted, which has to be finished.", c.Spec.Distribution().Title(), short)
	case n.Visit != nil && (n.Visit.DrainOnly || n.Visit.Reboot || n.Visit.Rotate):
		n.Visit = nil
	case n.Visit != nil || departing(n) && n.Departure.Cause != cluster.Asked && (n.Departure.Cause != cluster.Broken || !answers(n)):
		return refusef("No request stands behind the work on %s. Change the spec, or pause the cluster.", short)
	case !departing(n):
		return refusef("Nothing has been asked for %s.", short)
	case at(n, cluster.Parting) || n.Leaving() && !hasRoomFor(c, n):
		return refusef("The successor of %s has been started, so the replacement has to be finished.", short)
	case !allowed(&c.Spec, n):
		return refusef("The spec no longer allows the machine of %s, so the replacement has to be finished.", short)
	default:
		n.Departure, n.Succeeded = nil, false
	}
	return nil
}

// hasRoomFor reports whether a pool could take a node back by giving up only machines that have run nothing.
func hasRoomFor(c *cluster.Cluster, n *cluster.Node) bool {
	group, ok := c.Spec.Group(n.Pool)
	return ok && len(slices.DeleteFunc(c.Members(n.Pool), func(member cluster.Node) bool { return !member.HasRun() })) < group.Most()
}
