package cluster

import "github.com/shopspring/decimal"

// CostRange is what a cluster costs a month with each autoscaled pool at its smallest, and at its largest.
type CostRange struct{ Least, Most decimal.Decimal }

// PriceRange starts from what is billing now. It is nil if nothing autoscales, or the catalogue does not price a pool.
func (c *Cluster) PriceRange(catalogue *Catalogue) *CostRange {
	groups, now := c.Spec.AutoscaledGroups(), c.Status.Billing.Total.Monthly
	if len(groups) == 0 || c.Deletion != nil {
		return nil
	}
	span := &CostRange{Least: now, Most: now}
	for _, group := range groups {
		each, priced := c.machinePrice(group, catalogue)
		if !priced {
			return nil
		}
		have := len(c.Members(group.Name))
		least, most := group.Autoscale.Bounds()
		span.Least = span.Least.Add(each.Mul(decimal.NewFromInt(int64(least - have))))
		span.Most = span.Most.Add(each.Mul(decimal.NewFromInt(int64(max(0, most-have)))))
	}
	span.Least = decimal.Max(span.Least, decimal.Zero) // A node can be in the record and not yet on the bill.
	return span
}

// machinePrice goes by the first choices, since the autoscaler has no others.
func (c *Cluster) machinePrice(group Group, catalogue *Catalogue) (decimal.Decimal, bool) {
	if len(group.ServerTypes) == 0 || len(group.Locations) == 0 {
		return decimal.Zero, false
	}
	offer, offered := catalogue.Offer(group.ServerTypes[0], group.Locations[0])
	if location, _ := catalogue.Location(group.Locations[0]); !c.Spec.Network.NAT.On() {
		return offer.Price.Monthly.Add(location.IPv4.Monthly), offered
	}
	return offer.Price.Monthly, offered
}
