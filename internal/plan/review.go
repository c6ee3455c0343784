package plan

import (
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Sighting is what a look at a cluster found, whose record came from a backup. A recorded
// machine that its listing lacks has been asked after by id.
type Sighting struct {
	Observation
	// Knocks are by the machines' names.
	Knocks map[string]Knock
	// Members names the nodes in etcd. It is nil if they could not be listed.
	Members []string
}

// Knock is how a machine answered over SSH. It is zero if it did not.
type Knock struct {
	// Trusted is its host key, if the record, an admin or a trusted machine vouches for that. Otherwise Presented is.
	Trusted, Presented string
	// Released says that a lent host no longer has the installation of its lease.
	Released bool
}

// Outcome is what resuming a restored cluster comes to.
type Outcome string

// The outcomes, from the best.
const (
	// Matches: the cluster is as its record says.
	Matches Outcome = "matches"
	// Differs: the record follows the cluster, and nothing is left to undo.
	Differs Outcome = "differs"
	// NeedsPause: the record follows as far as it can, and working by it would still change the cluster.
	NeedsPause Outcome = "needs-pause"
	// Held: the record cannot be taken up.
	Held Outcome = "held"
)

var outcomes = []Outcome{Matches, Differs, NeedsPause, Held}

// DifferenceKind sorts the differences.
type DifferenceKind string

// The kinds.
const (
	CloudUnknown      DifferenceKind = "cloud-unknown"
	KubernetesUnknown DifferenceKind = "kubernetes-unknown"
	ClusterGone       DifferenceKind = "cluster-gone"
	Founding          DifferenceKind = "founding"
	MachineAdded      DifferenceKind = "machine-added"
	MachineGone       DifferenceKind = "machine-gone"
	NodeUnknown       DifferenceKind = "node-unknown"
	NodeUnready       DifferenceKind = "node-unready"
	HostKeyChanged    DifferenceKind = "host-key"
	VersionChanged    DifferenceKind = "version"
	SizeChanged       DifferenceKind = "size"
	StaleMark         DifferenceKind = "mark"
	Lifetime          DifferenceKind = "lifetime"
	PendingWork       DifferenceKind = "work"
)

// Difference is one way in which a cluster is not as its restored record says.
type Difference struct {
	Kind DifferenceKind
	// Outcome is the best that a cluster with this difference can have.
	Outcome Outcome
	Text    string
}

// Review is a restored record set against its cluster.
type Review struct {
	Outcome     Outcome
	Differences []Difference
	// Record takes the place of the restored one. It is nil if the outcome is Held.
	Record *cluster.Cluster
	// Released are the leases of hosts that the cluster no longer has.
	Released []string
}

// HeldMessage is the status of a cluster that waits for its review.
const HeldMessage = "Paused, because k3yard was restored from a backup. Nothing is changed or repaired until an admin has reviewed the cluster."

// reportHeld passes none of the backup's health off as the present one.
func reportHeld(c *cluster.Cluster) {
	c.Status.Phase, c.Status.Message, c.Status.Blocks, c.Status.Warnings = cluster.Blocked, HeldMessage, nil, nil
	for _, n := range (situation{Cluster: c}).members() {
		n.Phase = cluster.NodeUnknown
	}
}

// reviewer brings a copy of a record in line with a sighting, and notes each difference.
type reviewer struct {
	situation
	Review
	restored *cluster.Cluster
	knocks   map[string]Knock
	etcd     []string
}

// Assess compares a restored record with its cluster. Where they differ the cluster is right,
// so the record that it returns never has a machine deleted, a release lowered or etcd initialised.
func Assess(restored *cluster.Cluster, sighting Sighting) Review {
	r := &reviewer{restored: restored, knocks: sighting.Knocks, etcd: sighting.Members}
	o := sighting.Observation
	o.Cloud.Resources = o.Cloud.Resources.Where(func(machine cloud.Resource) bool {
		released := machine.Owner == restored.ID && sighting.Knocks[machine.Name].Released
		if released {
			r.Released = append(r.Released, machine.ID)
		}
		return !released
	})
	o.Kube = Presume(restored, &o)
	r.situation, r.Outcome = survey(copyOf(restored), &o), Matches
	if r.checkFooting(); r.Outcome == Held {
		return r.Review
	}
	r.Unreviewed, r.Founded = false, true
	r.liftMarks()
	r.followMachines()
	r.followSizes()
	r.followVersion()
	r.checkNodes()
	Begin(r.Cluster, cluster.Updating, r.Now)
	if r.checkWork(); r.Outcome != Held {
		r.Record = r.Cluster
	}
	return r.Review
}

func (r *reviewer) note(kind DifferenceKind, outcome Outcome, format string, args ...any) {
	r.Differences = append(r.Differences, Difference{Kind: kind, Outcome: outcome, Text: fmt.Sprintf(format, args...)})
	if slices.Index(outcomes, outcome) > slices.Index(outcomes, r.Outcome) {
		r.Outcome = outcome
	}
}

// checkFooting finds out whether there is a cluster to follow.
func (r *reviewer) checkFooting() {
	standing := slices.ContainsFunc(r.Cloud.Resources, func(m cloud.Resource) bool { return m.Kind == cloud.Machine && m.State != cloud.Deleting && r.owns(m) })
	emptyByDesign := r.Spec.External() && r.Spec.NodeCount() == 0 && len(r.owned) > 0
	switch {
	case !r.Cloud.Known:
		r.note(CloudUnknown, Held, "The account %s cannot be listed, so nothing is known of the cluster: %v.", r.Spec.Account, r.Cloud.Err)
	case !standing && !emptyByDesign:
		r.note(ClusterGone, Held, "None of its machines exists: it has been deleted since or was never built, unless the account's token is another project's. k3yard does not build it again.")
	case !r.Founded && !r.Spec.External() && !r.Kube.Known:
		r.note(Founding, Held, "It had not come up when the backup was made, and its API is out of reach: %v. It may have come up since, so k3yard does not initialise it.", r.Kube.Err)
	case !r.Founded && !r.Spec.External():
		r.note(Founding, Differs, "It has come up since the backup, and is not initialised again.")
	case !r.Kube.Known && r.inDoubt():
		r.note(KubernetesUnknown, Held, "The Kubernetes API is out of reach, so it is not known which of the machines have joined since: %v.%s", r.Kube.Err, r.firewallHint())
	case !r.Kube.Known:
		r.note(KubernetesUnknown, NeedsPause, "The Kubernetes API is out of reach, so no node, release or add-on can be compared: %v.%s", r.Kube.Err, r.firewallHint())
	}
}

// inDoubt is true if a machine may hold data that its record, or the lack of one, would let the planner throw away.
func (r *reviewer) inDoubt() bool {
	return len(r.strangers()) > 0 || r.anyNode(func(n cluster.Node) bool {
		_, exists := r.machine(&n)
		return exists && !n.HasRun()
	})
}

func (r *reviewer) firewallHint() string {
	if allowed := r.Spec.Network.Allow.SSH; len(allowed) == 0 || cluster.Open(allowed) {
		return ""
	}
	return " network.allow.ssh may lack this machine's address: add a rule for it to the cloud's firewall, and look again."
}

// checkNodes finds what repair would act on, and what Kubernetes has beyond the record.
func (r *reviewer) checkNodes() {
	if !r.Kube.Known {
		return
	}
	for _, n := range r.nodes(func(n *cluster.Node) bool { return !n.Gone && !r.ready(n) && !r.inFlux(n) }) {
		r.note(NodeUnready, NeedsPause, "%s is not Ready. Once the cluster is resumed, k3yard may set it up, reboot it or replace it.", r.ShortName(n.Name))
	}
	names := slices.Clone(r.etcd)
	for _, seen := range r.Kube.Nodes {
		names = union(names, []string{seen.Name})
	}
	for _, name := range names {
		_, labelled := r.owned.Named(cloud.Machine, name)
		if r.Node(name) == nil && !labelled && !slices.Contains(r.RetiredNames, name) {
			r.note(NodeUnknown, NeedsPause, "The cluster has the node %s, which the record lacks, such as a host that has joined since. It stays, and k3yard does not manage it.", name)
		}
	}
}

// harmless are the steps that undo nothing, whatever has been done to the cluster since the backup.
var harmless = []Action{
	AwaitBalancer, AwaitMachine, AwaitKubernetes, AwaitNode, AwaitAddon, AwaitAddonGone, AwaitIngress, AwaitAutoscaler, AwaitRancher, AwaitRancherAgent,
	ConfirmLost, CheckUp, CheckRegistration, ReportAddonFailed, Provide, Adopt, Uncordon, RemoveNode, SetSSHKeys, SetRoles, RevokeAccess,
	Safeguard, TakeSnapshot, StoreSnapshot,
}

// checkWork asks the planner what it would do with the new record. That shows the edits which the backup has missed.
func (r *reviewer) checkWork() {
	trial := copyOf(r.Cluster)
	trial.Paused = false
	Absorb(trial, r.Observation)
	var work []string
	for _, n := range trial.Nodes {
		// No edit takes this mark back, and only Kubernetes can tell that the machine has run nothing.
		if n.Discarded && n.MachineID != "" && (!r.Kube.Known || r.Spec.Blind()) {
			r.note(PendingWork, Held, "The backup's spec has no place for %s, which may have joined since.", r.ShortName(n.Name))
		} else if doomed(&n) {
			work = append(work, "Removing "+r.ShortName(n.Name))
		}
	}
	for _, next := range Next(trial, r.Observation) {
		if !slices.Contains(harmless, next.Action) {
			work = union(work, []string{next.Title()})
		}
	}
	for _, title := range work {
		r.note(PendingWork, NeedsPause, "The backup's spec calls for this step, which may undo a later change: %s.", title)
	}
}
