package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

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
