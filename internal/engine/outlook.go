package engine

import (
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// outlook is what a pass reads of its project. Each step that ends in any of the project's
// clusters has all of them told of the listing, which mostly is the one that they have seen.
type outlook struct {
	link      *link
	catalogue *cluster.Catalogue
	listing   cloud.Listing
}

func (p *Project) outlook() outlook {
	l := p.link.Load()
	return outlook{link: l, catalogue: p.catalogue.Load(), listing: l.provider.Listing()}
}

// same goes by address, since none of the three is changed in place. In doubt it is false.
func (o outlook) same(other outlook) bool {
	mine, theirs := o.listing.Resources, other.listing.Resources
	return o.link == other.link && o.catalogue == other.catalogue && o.listing.Known && other.listing.Known &&
		len(mine) > 0 && len(mine) == len(theirs) && &mine[0] == &theirs[0]
}
