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

// ListPrice is what a resource costs. A machine's includes its IPv4 address.
func ListPrice(r cloud.Resource, catalogue *cluster.Catalogue) cluster.Price {
	location, _ := catalogue.Location(r.Location)
	switch {
	case r.Kind == cloud.Volume:
		return volumePrice(r, catalogue)
	case r.Kind != cloud.Balancer && r.PublicIP.Is4():
		return r.Price.Plus(location.IPv4)
	}
	return r.Price
}
