package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// pullWarnings matter while a cluster is being built too. Its add-ons count as installed whether or not their pods start.
func (s situation) pullWarnings() []string {
	failing := map[string][]string{}
	for _, pull := range s.Kube.FailedPulls {
		failing[pull.Image] = append(failing[pull.Image], pull.Node)
	}
	var warnings []string
	for _, image := range slices.Sorted(maps.Keys(failing)) {
		if nodes := s.shortNames(func(n *cluster.Node) bool { return slices.Contains(failing[image], n.Name) }); len(nodes) > 0 {
			warnings = append(warnings, fmt.Sprintf("The image %s cannot be pulled on %s; the node's log says why. "+
				"If the registry refuses a node's address, replace the node, or add a mirror under registries.", image, subjects(nodes)))
		}
	}
	return warnings
}
