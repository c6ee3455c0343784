package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// CheckEdit refuses the edits that would need a running machine to be removed,
// replaced or restarted, and those that can never be made.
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
	fixed("network.range", now.Network.Range, next.Network.Range, builtIn)
	fixed("network.pods", now.Network.Pods, next.Network.Pods, builtIn)
	fixed("network.services", now.Network.Services, next.Network.Services, builtIn)
	if next.Kubernetes.Version != string(c.Version) {
		fixed("kubernetes.version", now.Kubernetes.Version, next.Kubernetes.Version, "this release does not upgrade clusters")
	}
	if now.ControlPlane.Size() != next.ControlPlane.Size() {
		ps.Addf("controlPlane.count", "This must stay %d: this release does not resize a control plane.", now.ControlPlane.Size())
	}
	checkAddonEdits(&ps, now, next)
	for _, group := range now.Groups() {
		checkGroupEdit(&ps, c, group, next)
	}
	return ps
}

func ordered(n cluster.Node) bool { return n.MachineID != "" && !n.Discarded }

func checkAddonEdits(ps *cluster.Problems, now, next *cluster.Spec) {
	for _, a := range addon.Catalogue() {
		before, after := a.Setting(&now.Addons).On(), a.Setting(&next.Addons).On()
		switch path := "addons." + a.Name + ".enabled"; {
		case before && !after:
			ps.Addf(path, "This must stay true: this release does not uninstall add-ons.")
		case after && !before && a.NeedsToken:
			ps.Addf(path, "This must stay false: k3s was set up to do without it.")
		}
	}
}

func checkGroupEdit(ps *cluster.Problems, c *cluster.Cluster, before cluster.Group, next *cluster.Spec) {
	machines := slices.DeleteFunc(c.Members(before.Name), func(n cluster.Node) bool { return !ordered(n) })
	after, kept := next.Group(before.Name)
	switch {
	case len(machines) == 0:
		return
	case !kept:
		ps.Addf("pools", "Pool %s has %s, and this release does not remove running nodes.", before.Name, cluster.Count(len(machines), "machine"))
		return
	case after.Size() < len(machines) && after.Role == cluster.RoleWorker:
		ps.Addf(after.Path+".count", "The pool has %s, and this release does not remove running nodes.", cluster.Count(len(machines), "machine"))
	}
	stays := func(field string, allowed, allowedBefore []string, of func(cluster.Node) string) {
		for _, n := range machines {
			if slices.Contains(allowedBefore, of(n)) && !slices.Contains(allowed, of(n)) {
				ps.Addf(after.Path+"."+field, "Keep %s: %s uses it, and this release does not replace running nodes.", of(n), c.ShortName(n.Name))
				return
			}
		}
	}
	stays("serverTypes", after.ServerTypes, before.ServerTypes, func(n cluster.Node) string { return n.ServerType })
	stays("locations", after.Locations, before.Locations, func(n cluster.Node) string { return n.Location })
	stays("image", []string{after.Image}, []string{before.Image}, func(n cluster.Node) string { return n.Image })
}

// CheckZone keeps a cluster in the zone that its network was made for.
func CheckZone(c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue) cluster.Problems {
	var ps cluster.Problems
	if zone := c.Spec.Zone(catalogue); next.Zone(catalogue) != zone {
		ps.Addf("controlPlane.locations", "The cluster's network is in the zone %s. Use %s.", zone, cluster.Either(catalogue.LocationsIn(zone)))
	}
	return ps
}

// Built reports whether a group needs no further machine, and keeps the choices
// that it has. The catalogue then has no say in it.
func Built(c *cluster.Cluster, group cluster.Group) bool {
	before, ok := c.Spec.Group(group.Name)
	machines := slices.DeleteFunc(c.Members(group.Name), func(n cluster.Node) bool { return !ordered(n) })
	return ok && len(machines) >= group.Size() && before.Image == group.Image &&
		slices.Equal(before.ServerTypes, group.ServerTypes) && slices.Equal(before.Locations, group.Locations)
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
	if !slices.Equal(now.Namespaces, next.Namespaces) {
		update("cluster", next.Name, "members' namespaces")
	}
	if now.ExpiresAfter != next.ExpiresAfter || now.ExpiryVolumes != next.ExpiryVolumes {
		update("cluster", next.Name, "expiry")
	}
	if !sameRules(Rules(now), Rules(next)) {
		update(string(cloud.Firewall), next.Name, "allow-lists")
	}
	for _, before := range now.Groups() {
		after, kept := next.Group(before.Name)
		if !kept || after.Size() < before.Size() {
			update("pool", before.Name, "nodes that have no machine are given up")
		}
		if !kept {
			continue
		}
		if !slices.Equal(before.ServerTypes, after.ServerTypes) || !slices.Equal(before.Locations, after.Locations) || before.Image != after.Image {
			update("pool", before.Name, "choices for machines still to be ordered")
		}
		if !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) ||
			!slices.Equal(now.TaintsOf(before), next.TaintsOf(after)) {
			update("pool", before.Name, "labels, annotations and taints")
		}
	}
	return changes
}

func retiring(what string, at time.Time) string {
	return what + " is being retired, and cannot be ordered after " + at.Format(time.DateOnly) + "."
}
