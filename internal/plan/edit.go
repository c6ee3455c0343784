package plan

import (
	"cmp"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// CheckEdit refuses the edits that cannot be made.
func CheckEdit(c *cluster.Cluster, next *cluster.Spec) cluster.Problems {
	var ps cluster.Problems
	now := &c.Spec
	fixed := func(path, before, after, why string) {
		if before != after {
			ps.Addf(path, "This must stay %s: %s.", before, why)
		}
	}
	const builtIn = "a cluster's address ranges are set when it is founded"
	fixed("team", now.Team, next.Team, "its costs, its members' access and the account's grant belong to that team")
	fixed("account", now.Account, next.Account, "machines cannot move to another account")
	fixed("network.existing", cmp.Or(now.Network.Existing, "empty"), cmp.Or(next.Network.Existing, "empty"), "machines cannot move to another network")
	fixed("network.subnetwork", cmp.Or(now.Network.Subnetwork, "empty"), cmp.Or(next.Network.Subnetwork, "empty"), "machines cannot move to another subnetwork")
	fixed("kubernetes.distribution", string(now.Kubernetes.Distribution), string(next.Kubernetes.Distribution), "a node cannot change what it runs, nor join a cluster of another kind")
	fixed("network.range", now.Network.Range, next.Network.Range, builtIn)
	fixed("network.pods", now.Network.Pods, next.Network.Pods, builtIn)
	fixed("network.services", now.Network.Services, next.Network.Services, builtIn)
	checkExternalEdits(&ps, c, next)
	checkNetworkEdits(&ps, now, next)
	checkAddonEdits(&ps, c, next)
	checkRancherEdit(&ps, c, next)
	checkHostEdits(&ps, c, next)
	checkSystemEdits(&ps, c, next)
	if next.Can().Network {
		checkRoomToReplace(&ps, c, next)
		checkNoLockOut(&ps, c, next)
	}
	ps = ps.Merge(cluster.CheckSettingsEdit(now, next))
	replacesServer := slices.ContainsFunc(c.Servers(), func(n cluster.Node) bool {
		// A host that a restore has given up can only be followed by naming another.
		return n.HasRun() && allowed(now, &n) && !allowed(next, &n) && (!lent(&n) || !n.Leaving())
	})
	if c.Restore.Underway() && (now.ControlPlane.Size() != next.ControlPlane.Size() || replacesServer) {
		ps.Addf("controlPlane", "The cluster is being restored. Resize or replace its servers when that has ended.")
	}
	return ps
}

func ordered(n cluster.Node) bool { return n.MachineID != "" && !n.Discarded }

// checkRoomToReplace sees that the network can hold the successors beside the nodes that they replace.
func checkRoomToReplace(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	members := next.Members()
	for i, n := range marked(c, next) {
		if group, ok := next.Group(n.Pool); ok && at(&n, cluster.Queued) && !n.Autoscaled && !doomed(&c.Nodes[i]) && members == cluster.MaxNetworkMembers {
			ps.Addf(group.Path+".count", "A replacement is added before its node is removed, and the network is full at %d members. Remove a node first.", members)
			return
		}
	}
}

// checkAnchors refuses types that cannot be had where a node's successor has to go.
func checkAnchors(c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue) cluster.Problems {
	var ps cluster.Problems
	future := &cluster.Cluster{Spec: *next}
	for i, n := range marked(c, next) {
		group, ok := next.Group(n.Pool)
		if ok && at(&n, cluster.Queued) && !doomed(&c.Nodes[i]) && n.Anchor != "" && len(Choices(future, &n, catalogue)) == 0 {
			ps.Addf(group.Path+".serverTypes", "The pods on %s use cloud volumes in %s, so its successor has to go there. Add a type that %s offers.",
				c.ShortName(n.Name), n.Anchor, n.Anchor)
		}
	}
	return ps
}

// CheckZone keeps a cluster in the zone that its network was made for, and nodes beside their volumes.
func CheckZone(c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue) cluster.Problems {
	var ps cluster.Problems
	if zone := c.Spec.Zone(catalogue); next.Zone(catalogue) != zone && len(next.Groups()) > 0 {
		ps.Addf(next.Groups()[0].Path+".locations", "The cluster's network is in the zone %s. Use %s.", zone, cluster.Either(catalogue.LocationsIn(zone)))
	}
	checkNATSuccessor(&ps, c, next, catalogue)
	return ps.Merge(checkAnchors(c, next, catalogue))
}

// Built reports whether a group needs no further machine, and keeps the choices
// that it has. The catalogue then has no say in it.
func Built(c *cluster.Cluster, group cluster.Group) bool {
	if group.Role == cluster.RoleNAT {
		return c.NAT != nil && ordered(*c.NAT) && slices.Contains(group.ServerTypes, c.NAT.ServerType) && slices.Contains(group.Locations, c.NAT.Location)
	}
	before, ok := c.Spec.Group(group.Name)
	machines := slices.DeleteFunc(c.Members(group.Name), func(n cluster.Node) bool { return !ordered(n) })
	return ok && len(machines) >= group.Size() && group.Most() <= max(before.Most(), len(machines)) && sameChoices(before, group)
}
