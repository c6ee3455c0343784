package plan

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cloud"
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

// updates lists what an edit changes in place.
func updates(now, next *cluster.Spec) []Change {
	var changes []Change
	update := func(resource, name, detail string) {
		changes = append(changes, Change{Action: ChangeUpdate, Resource: resource, Name: name, Detail: detail})
	}
	if now.Protected() != next.Protected() {
		update("cluster", next.Name, "protection against deletion")
	}
	if !slices.Equal(now.SSHKeys, next.SSHKeys) {
		update("cluster", next.Name, "SSH keys on every node")
	}
	if now.RunsMetrics() != next.RunsMetrics() {
		update("cluster", next.Name, next.Distribution().Reword("whether k3s runs metrics-server"))
	}
	if !slices.Equal(now.Namespaces, next.Namespaces) {
		update("cluster", next.Name, "members' namespaces")
	}
	if now.ExpiresAfter != next.ExpiresAfter || now.ExpiryVolumes != next.ExpiryVolumes {
		update("cluster", next.Name, "expiry")
	}
	if now.Network.APIAddress != next.Network.APIAddress {
		update("cluster", next.Name, "the API's address in direct kubeconfigs")
	}
	if now.Drain.Limit() != next.Drain.Limit() || now.Repair.Patience() != next.Repair.Patience() {
		update("cluster", next.Name, "how long drains and repair wait")
	}
	if a, b := now.Upgrades, next.Upgrades; a.AtOnce() != b.AtOnce() || a.AppliesPatches() != b.AppliesPatches() ||
		a.AppliesReboots() != b.AppliesReboots() || !reflect.DeepEqual(a.Window, b.Window) {
		update("cluster", next.Name, "how upgrades and reboots are applied")
	}
	if a, b := now.Backups, next.Backups; a.Interval() != b.Interval() || a.Kept() != b.Kept() || a.Storage != b.Storage {
		update("cluster", next.Name, "backups")
	}
	if slices.ContainsFunc([]cluster.MetadataKind{cluster.Labels, cluster.Taints, cluster.Annotations},
		func(kind cluster.MetadataKind) bool { return now.Manages(kind) != next.Manages(kind) }) {
		update("cluster", next.Name, "which of labels, taints and annotations are kept")
	}
	if !sameRules(rulesFor(now, now.HasPublicBalancer()), rulesFor(next, next.HasPublicBalancer())) {
		update(string(cloud.Firewall), next.Name, "allow-lists and rules")
	}
	if now.HasBalancer() && next.HasBalancer() && frontOf(now) != frontOf(next) {
		update(string(cloud.Balancer), "api", describeFront(frontOf(next)))
	}
	if !reflect.DeepEqual(now.Registries, next.Registries) {
		update("cluster", next.Name, "registries")
	}
	for _, before := range now.Groups() {
		after, kept := next.Group(before.Name)
		if !kept {
			update("pool", before.Name, "removed")
			continue
		}
		if resize := describeResize(before, after); resize != "" {
			update("pool", before.Name, resize)
		}
		changes = append(changes, preparationUpdates(before.Name, now.PreparationOf(before), next.PreparationOf(after))...)
		if !sameChoices(before, after) && next.Can().Inventory {
			update("pool", before.Name, "hosts")
		} else if !sameChoices(before, after) {
			update("pool", before.Name, "types, locations and image")
		}
		changes = append(changes, hostUpdates(before, after)...)
		if before.PlacementGroup != after.PlacementGroup {
			update("pool", before.Name, "the placement group of new machines")
		}
		if before.Repaired() != after.Repaired() {
			update("pool", before.Name, "repair")
		}
		if !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) ||
			!slices.Equal(now.TaintsOf(before), next.TaintsOf(after)) {
			update("pool", before.Name, "labels, annotations and taints")
		}
	}
	return changes
}

// describeResize is empty if the pool's size stays.
func describeResize(before, after cluster.Group) string {
	size := func(g cluster.Group) string {
		if least, most := g.Autoscale.Bounds(); g.Autoscale.On() {
			return fmt.Sprintf("%d–%d autoscaled", least, most)
		}
		return strconv.Itoa(g.Size())
	}
	switch {
	case size(before) == size(after):
		return ""
	case after.Autoscale.On():
		return "from " + size(before) + " to " + size(after) + " nodes"
	}
	return "from " + size(before) + " to " + cluster.Count(after.Size(), "node")
}

func preparationUpdates(pool string, before, after cluster.Preparation) []Change {
	var changes []Change
	if !slices.Equal(before.Packages, after.Packages) {
		changes = append(changes, Change{Action: ChangeUpdate, Resource: "pool", Name: pool, Detail: "packages: new ones are installed, and none is removed"})
	}
	if !slices.Equal(before.Before, after.Before) || !slices.Equal(before.After, after.After) {
		changes = append(changes, Change{Action: ChangeUpdate, Resource: "pool", Name: pool, Detail: "the commands that new machines run"})
	}
	return changes
}

// restarts lists the nodes that stay and whose k3s an edit restarts, in order.
func restarts(c *cluster.Cluster, next *cluster.Spec) []Change {
	future := survey(&cluster.Cluster{Spec: *next, Nodes: marked(c, next)}, &Observation{})
	addressMoves := func(n *cluster.Node) bool {
		joinsPeer := !next.HasBalancer() || !isServer(n) && !next.Distribution().JoinsByBalancer()
		return balancersMove(c, next, n) || joinsPeer && slices.ContainsFunc(future.Servers(), func(server cluster.Node) bool {
			return departing(&server) && !doomed(c.Node(server.Name)) && (len(c.Servers()) == 1 || server.PrivateIP == n.Setup.Join)
		})
	}
	ownName, _ := next.Network.API()
	var changes []Change
	for _, n := range future.nodes(func(n *cluster.Node) bool { return n.Reached(cluster.Started) && !departing(n) }) {
		restart := Change{Action: ChangeRestart, Resource: "node", Name: c.ShortName(n.Name)}
		switch {
		case SetupFor(c, n, n.Setup.Join).Settings != SetupFor(future.Cluster, n, n.Setup.Join).Settings:
			restart.Detail = next.Distribution().Reword("k3s, for its settings; pods keep running")
		case !reflect.DeepEqual(c.Spec.Registries, next.Registries):
			restart.Detail = next.Distribution().Reword("k3s, for its registries; pods keep running")
		case addressMoves(n) && (!isServer(n) || next.HasBalancer()), isServer(n) && ownName != "" && n.Setup.APIName != ownName:
			restart.Detail = next.Distribution().Reword("k3s, for the API's new address; pods keep running")
		default:
			continue
		}
		changes = append(changes, restart)
	}
	return changes
}
