package plan

import (
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

func (f *forecaster) warn(warning string) { f.Warnings = union(f.Warnings, []string{warning}) }

func (f *forecaster) warnOfMoves(current *cluster.Cluster) {
	for _, n := range f.Nodes {
		group, kept := f.Spec.Group(n.Pool)
		before := current.Node(n.Name)
		moves := n.Discarded && !doomed(before) && !f.Spec.HasBalancer() || current.Spec.HasBalancer() != f.Spec.HasBalancer()
		if isServer(&n) && moves && f.Spec.Network.APIAddress != "" {
			f.warn("The servers change. See that " + f.Spec.Network.APIAddress + " leads to those that stay.")
		} else if isServer(&n) && moves {
			f.warn("The API's address changes. Personal kubeconfigs keep working; direct ones have to be downloaded again.")
		}
		if isServer(&n) && n.Discarded && !doomed(before) && f.Spec.Backups.Storage == "" {
			f.warn("The snapshots on a server go with it. To keep them, name a storage in backups.storage.")
		}
		switch name := f.ShortName(n.Name); {
		case n.Anchor == "" || doomed(before):
		case departing(&n) && n.Departure.Cause == cluster.Surplus:
			if !f.some(func(other *cluster.Node) bool { return other.Role == n.Role && other.Location == n.Anchor }) {
				f.warn(fmt.Sprintf("The pods on %s use cloud volumes in %s, and can run again only on a node there.", name, n.Anchor))
			}
		case kept && !slices.Contains(group.Locations, n.Anchor):
			f.warn(fmt.Sprintf("The pods on %s use cloud volumes in %s, so that node, or its successor, stays there.", name, n.Anchor))
		}
	}
}

func (f *forecaster) warnOfStock(group cluster.Group, n *cluster.Node) {
	switch {
	case !inStock(f.Catalogue, n.Choice):
		f.warn(fmt.Sprintf("Every choice of %s is sold out now, so the cluster is likely to be Blocked. %s",
			group.Title(), Suggest(&f.Spec, group, f.Catalogue)))
	case n.Choice != n.Wanted:
		f.warn(FallbackNote(f.Spec.Can(), f.Catalogue, n.Image, n.Wanted, n.Choice, []string{"a node of " + group.Title()}))
	}
}

// Suggest names what could be had instead of a group's sold-out choices.
func Suggest(spec *cluster.Spec, group cluster.Group, catalogue *cluster.Catalogue) string {
	alternatives := Alternatives(spec, group, catalogue)
	if len(alternatives) == 0 {
		return "Nothing as large is in stock in this zone."
	}
	return "In stock now: " + cluster.All(alternatives) + "."
}

func (f *forecaster) warnOfPlacementGroups() {
	if have := len(f.Cloud.Resources.OfKind(cloud.PlacementGroup)); len(f.newGroups) > 0 && have+len(f.newGroups) > cluster.MaxPlacementGroups {
		f.warn(fmt.Sprintf("The project has %d of its %d placement groups, and the cluster needs %d more. Nodes that get none may share a physical host.",
			have, cluster.MaxPlacementGroups, len(f.newGroups)))
	}
}

// cautions are about choices that are allowed, and often regretted.
func cautions(spec *cluster.Spec, catalogue *cluster.Catalogue) []string {
	warnings := retirements(spec, catalogue)
	if spec.Can().Network && !cluster.Open(spec.Network.Allow.SSH) {
		warnings = append(warnings, "k3yard reaches the nodes over SSH. Unless its own public address is in the SSH allow-list, the cluster will be Blocked until you add it.")
	}
	if len(spec.AutoscaledGroups()) > 0 {
		warnings = append(warnings, "Any pod on an autoscaled node can read its agent token. Whoever may run pods, as members may, can join a node with it, and so reach the cloud token.")
	}
	for _, group := range spec.Groups() {
		var architectures []string
		for _, name := range group.ServerTypes {
			t, _ := catalogue.ServerType(name)
			architectures = union(architectures, []string{string(t.Arch)})
		}
		if len(architectures) > 1 && group.Role == cluster.RoleWorker {
			warnings = append(warnings, "Pool "+group.Name+" may get both x86 and Arm machines, so its images must be built for both.")
		}
	}
	return warnings
}
