// Package ledger is the arithmetic of limits and costs: what a team has
// committed itself to, what it has spent, and its requests for more. It does no I/O.
package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// Claim is what counts against a team's limits. Amounts are monthly.
type Claim struct {
	Currency string
	// Committed is the worst case, and Running what exists now.
	Committed, Running decimal.Decimal
	Clusters, Nodes    int
	// Unknown says that the amounts leave out something that has no known price, and Unpriced counts what a spec asks for of that.
	Unknown  bool
	Unpriced []cluster.BillLine
}

// Usage is the sum of a team's claims. Its amounts are those in its own currency.
type Usage struct {
	Claim
	// OtherCurrencies are those of the claims whose amounts are left out.
	OtherCurrencies []string
}

// Sum adds claims up, in the currency of the first that has one.
func Sum(claims ...Claim) Usage {
	var u Usage
	for _, c := range claims {
		u.Clusters, u.Nodes, u.Unknown = u.Clusters+c.Clusters, u.Nodes+c.Nodes, u.Unknown || c.Unknown
		switch {
		case c.Currency == "":
		case u.Currency == "" || u.Currency == c.Currency:
			u.Currency, u.Committed, u.Running = c.Currency, u.Committed.Add(c.Committed), u.Running.Add(c.Running)
		case !slices.Contains(u.OtherCurrencies, c.Currency):
			u.OtherCurrencies = append(u.OtherCurrencies, c.Currency)
		}
	}
	return u
}

// Exceeds reports whether the claim is larger than another in any way.
func (c Claim) Exceeds(other Claim) bool {
	return c.Committed.GreaterThan(other.Committed) || c.Nodes > other.Nodes || c.Clusters > other.Clusters || len(c.unpricedBeyond(other)) > 0
}

// unpricedBeyond names what the claim has more of without a price. Any of it may be dearer than all that it replaces.
func (c Claim) unpricedBeyond(other Claim) []string {
	var more []string
	for _, line := range c.Unpriced {
		if !slices.ContainsFunc(other.Unpriced, func(had cluster.BillLine) bool { return had.What == line.What && had.Count >= line.Count }) {
			more = append(more, line.What)
		}
	}
	return more
}

func unknownOverrun(unpriced []string) string {
	if len(unpriced) == 0 {
		return "The team has something whose price is unknown, so this cannot be checked against its monthly budget."
	}
	return "This cannot be checked against the team's monthly budget, since these prices are unknown: " + strings.Join(unpriced, "; ") + "."
}

// Overruns says by how much each limit is passed when one cluster's claim goes
// from before to after. Total includes after. What does not grow passes no limit.
func Overruns(limits team.Limits, total Usage, before, after Claim) []string {
	var overruns []string
	switch budget := limits.MonthlyBudget; {
	case budget == nil || !after.Exceeds(before):
	case len(total.OtherCurrencies) > 0:
		overruns = append(overruns, fmt.Sprintf("The team's costs would be in %s, which cannot be added up against one monthly budget.",
			cluster.All(append([]string{total.Currency}, total.OtherCurrencies...))))
	case total.Committed.GreaterThan(*budget):
		overruns = append(overruns, "This is "+total.OverBudget(*budget))
	}
	if limits.MonthlyBudget != nil && after.Exceeds(before) && total.Unknown {
		overruns = append(overruns, unknownOverrun(after.unpricedBeyond(before)))
	}
	count := func(limit *int, grows bool, have int, noun string) {
		if limit != nil && grows && have > *limit {
			overruns = append(overruns, fmt.Sprintf("This is %s over the team's limit of %d: it would have %d.", cluster.Count(have-*limit, noun), *limit, have))
		}
	}
	count(limits.MaxClusters, after.Clusters > before.Clusters, total.Clusters, "cluster")
	count(limits.MaxNodes, after.Nodes > before.Nodes, total.Nodes, "node")
	return overruns
}

// Excess is how far a team would be over each limit that a change grows towards.
type Excess struct {
	Monthly  decimal.Decimal `json:"monthly"`
	Clusters int             `json:"clusters,omitempty"`
	Nodes    int             `json:"nodes,omitempty"`
	// Unknown says that Monthly may be more, by prices that are unknown.
	Unknown bool `json:"unknown,omitempty"`
}

// ExcessOf takes what Overruns takes.
func ExcessOf(limits team.Limits, total Usage, before, after Claim) Excess {
	var e Excess
	if limits.MonthlyBudget != nil && after.Exceeds(before) {
		e.Monthly = decimal.Max(total.Committed.Sub(*limits.MonthlyBudget), decimal.Zero)
		e.Unknown = total.Unknown
	}
	if limits.MaxClusters != nil && after.Clusters > before.Clusters {
		e.Clusters = max(total.Clusters-*limits.MaxClusters, 0)
	}
	if limits.MaxNodes != nil && after.Nodes > before.Nodes {
		e.Nodes = max(total.Nodes-*limits.MaxNodes, 0)
	}
	return e
}

// Exceeds reports whether the excess is larger than another in any way.
func (e Excess) Exceeds(other Excess) bool {
	return e.Monthly.GreaterThan(other.Monthly) || e.Clusters > other.Clusters || e.Nodes > other.Nodes || e.Unknown && !other.Unknown
}

// OverBudget ends a sentence with the excess, rounded up so that it is never nothing.
func (u Usage) OverBudget(budget decimal.Decimal) string {
	worst := u.Committed.RoundCeil(2)
	return fmt.Sprintf("%s over the team's monthly budget of %s: its worst case comes to %s a month.",
		cluster.Money(u.Currency, worst.Sub(budget)), cluster.Money(u.Currency, budget), cluster.AtLeast(u.Currency, worst, u.Unknown))
}

// Standing is what is remembered of a team that is over its budget. The zero value is that of one within it.
type Standing struct {
	// Approved is the worst case that an admin accepted, while the budget was ApprovedAgainst.
	Approved        decimal.Decimal `json:"approved"`
	ApprovedAgainst decimal.Decimal `json:"approvedAgainst"`
	// Overspending lasts from the notification until the team is back within what it may spend.
	Overspending bool `json:"overspending"`
}

// Review gives the standing for a team's present worst case. Lowering the budget voids what was approved.
func (s Standing) Review(budget *decimal.Decimal, committed decimal.Decimal) Standing {
	if budget == nil || !committed.GreaterThan(*budget) {
		return Standing{}
	}
	s.Overspending = budget.LessThan(s.ApprovedAgainst) || committed.GreaterThan(s.Approved)
	return s
}

// Equal compares by value.
func (s Standing) Equal(other Standing) bool {
	return s.Overspending == other.Overspending && s.Approved.Equal(other.Approved) && s.ApprovedAgainst.Equal(other.ApprovedAgainst)
}
