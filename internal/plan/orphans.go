package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Orphans lists what carries k3yard's label and belongs to none of the clusters.
// A machine that a record names is its cluster's, whatever its label says.
func Orphans(listing cloud.Listing, clusters []*cluster.Cluster) cloud.Resources {
	return listing.Resources.Where(func(r cloud.Resource) bool {
		return r.Owner != "" && !slices.ContainsFunc(clusters, func(c *cluster.Cluster) bool {
			return c.ID == r.Owner ||
				r.Kind == cloud.Machine && situation{Cluster: c}.nodeOf(r) != nil
		})
	})
}

// ListPrice is what a resource costs. A machine's includes its IPv4 address and its disk.
func ListPrice(r cloud.Resource, catalogue *cluster.Catalogue) cluster.Price {
	if r.Kind == cloud.Volume {
		return volumePrice(r, catalogue)
	}
	price := r.Price.Plus(diskPrice(catalogue, r.Location, r.SizeGB))
	// An address may belong to a whole region.
	location, placed := first(catalogue.Locations, func(l cluster.Location) bool { return l.Name == r.Location || l.Zone == r.Location })
	if r.Kind != cloud.Balancer && r.PublicIP.Is4() && placed {
		return price.Plus(location.IPv4)
	}
	return price
}
