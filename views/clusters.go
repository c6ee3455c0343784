package views

import (
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/outputs"
	"github.com/k3yard/k3yard/internal/team"
)

var phases = []cluster.Phase{cluster.Ready, cluster.Creating, cluster.Updating, cluster.Degraded, cluster.Blocked, cluster.Deleting}

// Cluster is a cluster's record with what its account adds.
type Cluster struct {
	*cluster.Cluster
	Simulated bool
	// Cities names the city of each location.
	Cities map[string]string
	// Role is the reader's in the cluster's team.
	Role      team.Role
	MayChange bool
	// Allows says whether an action on a node would be accepted now. It must be set if MayChange is.
	Allows            func(node string, action cluster.NodeAction) bool
	AuthoritiesExpire time.Time
	// CostRange is nil unless a pool autoscales.
	CostRange *cluster.CostRange
	// Access is filled in for the Access tab only.
	Access Access
	// Addons is filled in for the Add-ons tab only.
	Addons Addons
	// Upgrades are the newer releases, for the overview. History is for its own tab.
	Upgrades []cluster.Version
	History  []*cluster.Revision
	// Outputs is filled in for its own tab only.
	Outputs outputs.Outputs
	// Filter narrows the tab's list.
	Filter Filter
}

// Farewell is a cluster that was deleted recently.
type Farewell struct {
	cluster.Farewell
	Simulated bool
}

// ClusterList is everything that the list may show, and which part of it is wanted.
type ClusterList struct {
	All        []Cluster
	Farewells  []Farewell
	HasAccount bool
	Filter     Filter
}

func (l ClusterList) page() listPage[Cluster] {
	f := l.Filter
	return pageOf(l.All, clustersSection.path, f, func(c Cluster) bool {
		return f.finds(c.Name(), c.Spec.Account, c.Spec.Team) && (f.Phase == "" || f.Phase == c.Status.Phase)
	})
}

// totalCost adds up what is really billed, which leaves out simulated clusters.
func totalCost(clusters []Cluster) string {
	totals, unknown := map[string]decimal.Decimal{}, false
	for _, c := range clusters {
		bill := c.Status.Billing
		if !c.Simulated && bill.Total.Unknown {
			unknown = true
		}
		if !c.Simulated && bill.Currency != "" && (!bill.Total.Unknown || bill.Total.Monthly.IsPositive()) {
			totals[bill.Currency] = totals[bill.Currency].Add(bill.Total.Monthly)
		}
	}
	var amounts []string
	for _, currency := range slices.Sorted(maps.Keys(totals)) {
		amounts = append(amounts, cluster.Money(currency, totals[currency]))
	}
	if len(amounts) == 0 {
		return either(unknown, " · prices unknown", "")
	}
	simulated := slices.ContainsFunc(clusters, func(c Cluster) bool { return c.Simulated })
	return " · " + cluster.All(amounts) + " a month, net" + either(simulated, ", without the simulated ones", "") +
		either(unknown, " · some prices are unknown", "")
}
