package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Commit makes a spec the cluster's, and marks the nodes that Destruction lists.
// A route that is not nil replaces the upgrade under way.
func Commit(c *cluster.Cluster, next cluster.Spec, route []cluster.Version, now time.Time) {
	c.Uninstalls = uninstallsAfter(c, &next)
	if natOutdated(c, &next) {
		c.NAT.Discarded = true
	}
	c.Nodes, c.Spec = marked(c, &next), next
	c.Generation++
	if !c.Restore.Underway() {
		c.Safeguard = ""
	}
	if route != nil {
		reroute(c, route)
	}
	for i := range c.Snapshots {
		c.Snapshots[i].FailedAt = time.Time{}
	}
	Begin(c, cluster.Updating, now)
}

// Destruction lists the machines that a spec would give up, beyond those that are marked already, and what else it would destroy.
func Destruction(c *cluster.Cluster, next *cluster.Spec) []Change {
	var changes []Change
	for i, n := range marked(c, next) {
		if before := &c.Nodes[i]; n.MachineID == "" || doomed(before) || !doomed(&n) {
			continue
		}
		var detail string
		if n.Departure != nil && n.Departure.Cause == cluster.Outdated && !n.Autoscaled {
			detail += ", once its successor is Ready"
		}
		if sole := SoleCopies(c, n.Name); len(sole) > 0 {
			detail += ", with the only copy of snapshot " + cluster.All(sole)
		}
		loss := Change{
			Action: ChangeDestroy, Resource: string(cloud.Machine), Name: c.ShortName(n.Name), Detail: n.ServerType + " in " + n.Location + detail,
			Destructive: true, Volumes: n.LocalVolumes,
		}
		if lent(&n) {
			loss.Resource, loss.Detail = "node", c.Spec.Distribution().Title()+" is uninstalled from host "+n.Host+detail
		}
		changes = append(changes, loss)
	}
	changes = append(changes, networkLosses(c, next)...)
	if kept := next.Backups.Kept(); kept < c.Spec.Backups.Kept() && len(usable(c, ofKind(cluster.Scheduled))) > kept {
		changes = append(changes, Change{
			Action: ChangeDestroy, Resource: "snapshots", Name: "scheduled", Detail: fmt.Sprintf("all but the newest %d, in S3 too", kept), Destructive: true,
		})
	}
	return append(changes, addonLosses(&c.Spec, next)...)
}

func doomed(n *cluster.Node) bool { return n.Discarded || departing(n) }

// byEdit is true of a mark that a later edit can lift.
func byEdit(n *cluster.Node) bool {
	return departing(n) && (n.Departure.Cause == cluster.Surplus || n.Departure.Cause == cluster.Outdated)
}

// marked returns the nodes as a spec leaves them, and changes nothing in the record.
func marked(c *cluster.Cluster, next *cluster.Spec) []cluster.Node {
	e := edit{Cluster: c, next: next}
	nodes := slices.Clone(c.Nodes)
	// A pool that changes between a count and the autoscaler keeps none of its nodes.
	type crew struct {
		pool       string
		autoscaled bool
	}
	pools := map[crew][]*cluster.Node{}
	for i := range nodes {
		n := &nodes[i]
		abandoned := c.Restore.Underway() && slices.Contains(c.Restore.Abandoned, n.Name)
		if !n.Leaving() || byEdit(n) && !n.Discarded && !at(n, cluster.Parting) && !abandoned {
			own := crew{n.Pool, n.Autoscaled}
			pools[own] = append(pools[own], n)
		}
	}
	for own, staying := range pools {
		size := 0
		if group, ok := next.Group(own.pool); ok && group.Autoscale.On() == own.autoscaled {
			size = group.Most()
		}
		if before, had := c.Spec.Group(own.pool); had && own.autoscaled && size > 0 && size >= before.Most() {
			// The record can be behind the autoscaler, and only a lower max may cost a node.
			size = max(size, len(slices.DeleteFunc(slices.Clone(staying), (*cluster.Node).Leaving)))
		}
		slices.Reverse(staying) // Of equals, the newest goes.
		for len(staying) > size {
			n := slices.MinFunc(staying, func(a, b *cluster.Node) int { return e.compareLoss(a, b, staying) })
			staying = slices.DeleteFunc(staying, func(other *cluster.Node) bool { return other == n })
			e.giveUp(n)
		}
		for _, n := range staying {
			e.keepOrReplace(n)
		}
	}
	return nodes
}

// edit is a cluster with the spec that is to follow.
type edit struct {
	*cluster.Cluster
	next *cluster.Spec
}

// compareLoss puts first the node that the pool misses least.
func (e edit) compareLoss(a, b *cluster.Node, pool []*cluster.Node) int {
	for _, goesFirst := range []func(*cluster.Node) bool{
		func(n *cluster.Node) bool { return lent(n) && !allowed(e.next, n) },
		func(n *cluster.Node) bool { return at(n, cluster.Draining) && e.stillUnwanted(n) },
		func(n *cluster.Node) bool { return n.Leaving() && e.stillUnwanted(n) },
		func(n *cluster.Node) bool { return n.MachineID == "" },
		func(n *cluster.Node) bool { return !n.HasRun() },
		func(n *cluster.Node) bool { return n.Gone },
		func(n *cluster.Node) bool { return ailing(n) && (isServer(n) || len(n.LocalVolumes) == 0) },
		func(n *cluster.Node) bool { return e.outdated(n) || departing(n) && !byEdit(n) },
		func(n *cluster.Node) bool { return len(n.LocalVolumes) == 0 },
		func(n *cluster.Node) bool { return !n.Reached(cluster.Joined) },
		func(n *cluster.Node) bool { return n.Anchor == "" },
	} {
		if order := firstIf(goesFirst(a), goesFirst(b)); order != 0 {
			return order
		}
	}
	crowd := map[string]int{}
	for _, n := range pool {
		crowd[n.Location]++
	}
	return cmp.Compare(crowd[b.Location], crowd[a.Location])
}

func (e edit) stillUnwanted(n *cluster.Node) bool {
	return n.Departure.Cause == cluster.Surplus || e.outdated(n)
}

// outdated is true of a machine that this edit, or one still being applied, no longer allows.
// A machine that was allowed to stay for its volumes' sake is not caught by an unrelated edit.
func (e edit) outdated(n *cluster.Node) bool {
	after, kept := e.next.Group(n.Pool)
	if !kept || n.MachineID == "" || fits(n, after) {
		return false
	}
	before, had := e.Spec.Group(n.Pool)
	return !had || byEdit(n) || !sameChoices(before, after)
}

// fits reports whether a group allows a node's machine. Cloud volumes outrank the list of locations.
func fits(n *cluster.Node, group cluster.Group) bool {
	if host, named := group.Host(n.Host); lent(n) {
		return len(group.Hosts) == 0 || named && cmp.Or(host.NodeName, n.Name) == n.Name
	}
	return slices.Contains(group.ServerTypes, n.ServerType) && n.Image == group.Image && (group.DiskGB == nil || n.DiskGB == *group.DiskGB) &&
		(slices.Contains(group.Locations, n.Location) || n.Anchor == n.Location)
}

func allowed(spec *cluster.Spec, n *cluster.Node) bool {
	group, ok := spec.Group(n.Pool)
	return ok && fits(n, group)
}

func sameChoices(a, b cluster.Group) bool {
	return a.Image == b.Image && reflect.DeepEqual(a.DiskGB, b.DiskGB) && slices.Equal(a.ServerTypes, b.ServerTypes) && slices.Equal(a.Locations, b.Locations) &&
		slices.Equal(slices.Sorted(slices.Values(a.HostNames())), slices.Sorted(slices.Values(b.HostNames())))
}

// giveUp makes surplus of a leaving node that is no longer outdated, or the next edit could keep it and give up another.
func (e edit) giveUp(n *cluster.Node) {
	switch {
	case !n.Leaving():
		e.mark(n, cluster.Surplus, cluster.Yielding)
	case !e.stillUnwanted(n):
		surplus := *n.Departure
		surplus.Cause, n.Departure = cluster.Surplus, &surplus
	}
}

func (e edit) keepOrReplace(n *cluster.Node) {
	switch outdated := e.outdated(n); {
	case !outdated && byEdit(n):
		n.Departure, n.Succeeded = nil, false
	case outdated && (!departing(n) || n.Departure.Cause == cluster.Surplus || at(n, cluster.Draining)):
		e.mark(n, cluster.Outdated, cluster.Queued)
	}
}

// mark confirms the volumes that the preview names, which are those of a node that had no mark.
func (e edit) mark(n *cluster.Node, cause cluster.Cause, stage cluster.DepartureStage) {
	volumes := n.LocalVolumes
	if departing(n) {
		volumes = n.Departure.Volumes
	}
	n.Departure = &cluster.Departure{Cause: cause, Stage: stage, Volumes: slices.Clone(volumes)}
	n.Discarded = !n.HasRun() || !e.Founded
}
