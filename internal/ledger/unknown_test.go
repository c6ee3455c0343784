package ledger

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

func TestWhatHasNoPriceGrowsOnlyWithAnApproval(t *testing.T) {
	limits := team.Limits{MonthlyBudget: new(decimal.NewFromInt(1000))}
	unpriced := func(what string, count int) Claim {
		return Claim{Currency: "USD", Clusters: 1, Nodes: count, Unknown: true, Unpriced: []cluster.BillLine{{What: what, Count: count}}}
	}
	overruns := func(before, after Claim, others ...Claim) []string {
		return Overruns(limits, Sum(append(others, after)...), before, after)
	}
	small := unpriced("e2-small", 3)

	assert.Equal(t, []string{"This cannot be checked against the team's monthly budget, since these prices are unknown: e2-small."}, overruns(Claim{}, small))
	assert.Len(t, overruns(small, unpriced("e2-small", 4)), 1)
	assert.Len(t, overruns(small, unpriced("n2-standard-128", 2)), 1, "fewer machines may be dearer ones")
	assert.Empty(t, overruns(small, small))
	assert.Empty(t, overruns(small, unpriced("e2-small", 2)))
	assert.Empty(t, Overruns(team.Limits{}, Sum(small), Claim{}, small))

	priced := Claim{Currency: "USD", Clusters: 1, Committed: decimal.NewFromInt(5)}
	assert.Empty(t, overruns(Claim{}, priced))
	assert.Len(t, overruns(Claim{}, priced, small), 1, "nobody knows how much of the budget is left")
	assert.True(t, ExcessOf(limits, Sum(small, priced), Claim{}, priced).Exceeds(ExcessOf(limits, Sum(priced), Claim{}, priced)))
}

func TestDaysWithUnknownPricesAreBookedAndExportedAsSuch(t *testing.T) {
	start := time.Date(2026, time.March, 1, 23, 0, 0, 0, time.UTC)
	source := func(name string, lines ...cluster.BillLine) Source {
		return Source{ID: name, Payer: Payer{Team: "web", Cluster: name, Account: "main", Currency: "USD"}, Lines: lines}
	}
	unknown := cluster.BillLine{What: "e2-small", Count: 1, Price: cluster.Price{Unknown: true}}
	known := cluster.BillLine{What: "Disk", Count: 1, Price: cluster.Price{Hourly: decimal.NewFromInt(2), Monthly: decimal.NewFromInt(100)}}
	deleted := &Meter{Source: source("deleted", unknown), At: start}
	spent := &Spending{Payer: deleted.Payer}
	for _, charge := range deleted.Advance(start.Add(time.Minute)) {
		spent.Add(charge)
	}
	partly := source("partly", unknown, known)
	books := Books{Spent: []*Spending{spent}, Meters: []*Meter{{Source: partly, At: start}}, Clusters: []Source{partly}}

	report := books.Report("2026-03", start.Add(2*time.Hour), func(Payer) bool { return true })
	require.Len(t, report.Statements, 1)
	assert.Equal(t, []int{1, 2}, report.Statements[0].UnknownDays)
	assert.Equal(t, "at least $100.00", cluster.AtLeast("USD", report.Statements[0].Rate.Monthly, report.Statements[0].Rate.Unknown))
	assert.Equal(t, [][]string{
		{"date (UTC)", "team", "cluster", "account", "simulated", "currency", "estimate from net list prices", "leaves out unknown prices"},
		{"2026-03-01", "web", "deleted", "main", "false", "USD", "", "true"},
		{"2026-03-01", "web", "partly", "main", "false", "USD", "2.0000", "true"},
		{"2026-03-02", "web", "partly", "main", "false", "USD", "2.0000", "true"},
	}, report.Table())
}
