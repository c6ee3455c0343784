package views

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/outputs"
	"github.com/k3yard/k3yard/internal/team"
)

const clustersPerPage = 25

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

// Filter narrows the list. Page counts from one.
type Filter struct {
	Search string
	Phase  cluster.Phase
	Page   int
}

// ReadFilter takes a filter from a query string.
func ReadFilter(query url.Values) Filter {
	page, _ := strconv.Atoi(query.Get("page"))
	return Filter{Search: query.Get("q"), Phase: cluster.Phase(query.Get("phase")), Page: max(page, 1)}
}

func (f Filter) url(path string) string {
	return path + "?" + url.Values{"q": {f.Search}, "phase": {string(f.Phase)}, "page": {strconv.Itoa(f.Page)}}.Encode()
}

func (f Filter) pageURL(page int) string {
	f.Page = page
	return f.url("/clusters")
}

func (f Filter) rejects(c Cluster) bool {
	search := strings.ToLower(strings.TrimSpace(f.Search))
	found := strings.Contains(c.Name(), search) || strings.Contains(c.Spec.Account, search) || strings.Contains(c.Spec.Team, search)
	return !found || (f.Phase != "" && f.Phase != c.Status.Phase)
}

type listPage struct {
	clusters                []Cluster
	summary, previous, next string
}

func (l ClusterList) page() listPage {
	matching := slices.DeleteFunc(slices.Clone(l.All), l.Filter.rejects)
	pages := max(1, (len(matching)+clustersPerPage-1)/clustersPerPage)
	number := max(1, min(l.Filter.Page, pages))
	first := (number - 1) * clustersPerPage
	page := listPage{
		clusters: matching[first:min(first+clustersPerPage, len(matching))],
		summary:  cluster.Count(len(matching), "cluster") + totalCost(matching),
	}
	if pages > 1 {
		page.summary += fmt.Sprintf(" · page %d of %d", number, pages)
	}
	if number > 1 {
		page.previous = l.Filter.pageURL(number - 1)
	}
	if number < pages {
		page.next = l.Filter.pageURL(number + 1)
	}
	return page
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
