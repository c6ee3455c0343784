package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Unpriced counts what a spec may come to hold that the catalogue has no price for.
// Every choice counts for its whole group, since any node may fall back to it.
func Unpriced(spec *cluster.Spec, catalogue *cluster.Catalogue) []cluster.BillLine {
	var unpriced cluster.Bill
	for _, group := range spec.Groups() {
		count := func(what string, priceIn func(cluster.Location) cluster.Price) {
			if slices.ContainsFunc(catalogue.Locations, func(l cluster.Location) bool { return slices.Contains(group.Locations, l.Name) && priceIn(l).Unknown }) {
				for range group.Most() {
					unpriced.Add(what, cluster.Price{Unknown: true})
				}
			}
		}
		for _, name := range group.ServerTypes {
			what := name
			if group.OnWindows() {
				what += " with Windows"
			}
			count(what, func(l cluster.Location) cluster.Price {
				return choicePrice(catalogue, cluster.Choice{ServerType: name, Location: l.Name}, group.Image)
			})
		}
		if size := spec.DiskOf(group); size > 0 {
			count(diskLine(size), func(l cluster.Location) cluster.Price { return l.DiskPrice(size) })
		}
		count(addressLine, func(l cluster.Location) cluster.Price { return l.IPv4 })
	}
	return unpriced.Lines
}
