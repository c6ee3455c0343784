package ledger_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/team"
)

var amount = decimal.RequireFromString

func claim(currency, committed string, nodes int) ledger.Claim {
	return ledger.Claim{Currency: currency, Committed: amount(committed), Clusters: 1, Nodes: nodes}
}

func TestOnlyGrowthPassesALimit(t *testing.T) {
	limits := team.Limits{MonthlyBudget: new(amount("20")), MaxClusters: new(2), MaxNodes: new(4)}
	for name, c := range map[string]struct {
		other, before, after ledger.Claim
		want                 []string
	}{
		"exactly at every limit": {other: claim("EUR", "10", 2), after: claim("EUR", "10", 2)},
		"a fraction of a cent over": {other: claim("EUR", "10", 1), after: claim("EUR", "10.001", 1),
			want: []string{"This is €0.01 over the team's monthly budget of €20.00: its worst case comes to €20.01 a month."}},
		"too many clusters and nodes": {other: ledger.Claim{Clusters: 2, Nodes: 3}, after: claim("EUR", "5", 3),
			want: []string{"This is 1 cluster over the team's limit of 2: it would have 3.", "This is 2 nodes over the team's limit of 4: it would have 6."}},
		"unchanged while over": {other: ledger.Claim{Clusters: 5}, before: claim("EUR", "90", 9), after: claim("EUR", "90", 9)},
		"shrinking while over": {before: claim("EUR", "90", 9), after: claim("EUR", "80", 8)},
		"more but cheaper nodes while overspent": {before: claim("EUR", "30", 1), after: claim("EUR", "25", 2),
			want: []string{"This is €5.00 over the team's monthly budget of €20.00: its worst case comes to €25.00 a month."}},
		"a second currency": {other: claim("EUR", "1", 1), after: claim("USD", "1", 1),
			want: []string{"The team's costs would be in EUR and USD, which cannot be added up against one monthly budget."}},
	} {
		total := ledger.Sum(c.other, c.after)
		assert.Equal(t, c.want, ledger.Overruns(limits, total, c.before, c.after), name)
		assert.Empty(t, ledger.Overruns(team.Limits{}, total, c.before, c.after), name)
	}
}

func TestOverspendingIsWhatNoAdminApproved(t *testing.T) {
	approved := ledger.Standing{Approved: amount("30"), ApprovedAgainst: amount("20")}
	for name, c := range map[string]struct {
		standing          ledger.Standing
		budget, committed string
		want              bool
	}{
		"within":               {budget: "20", committed: "20"},
		"over":                 {budget: "20", committed: "21", want: true},
		"approved":             {approved, "20", "30", false},
		"beyond the approval":  {approved, "20", "31", true},
		"budget lowered since": {approved, "19", "30", true},
		"budget raised since":  {approved, "25", "30", false},
	} {
		assert.Equal(t, c.want, c.standing.Review(new(amount(c.budget)), amount(c.committed)).Overspending, name)
	}
	assert.Zero(t, approved.Review(new(amount("20")), amount("20")), "an approval ends once the team is within its budget")
}

// servers cost 0.01 an hour and 5 a month each, so the cap is reached after 500 hours.
func servers(count int) ledger.Source {
	n := decimal.NewFromInt(int64(count))
	return ledger.Source{ID: "one", Payer: ledger.Payer{Team: "web", Cluster: "shop", Account: "main", Currency: "EUR"},
		Lines: []cluster.BillLine{{Count: count, What: "cx23", Price: cluster.Price{Hourly: amount("0.01").Mul(n), Monthly: amount("5").Mul(n)}}}}
}

var march = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

func TestAccrual(t *testing.T) {
	const day = 24 * time.Hour
	// sight is how many servers were seen at a time from the start of March. With none the cluster is gone.
	type sight struct {
		at    time.Duration
		count int
	}
	for name, c := range map[string]struct {
		sights []sight
		want   map[ledger.Month]string
	}{
		"a minute is an hour":         {[]sight{{0, 2}, {time.Minute, 0}}, map[ledger.Month]string{"2027-03": "0.02"}},
		"looking often adds nothing":  {[]sight{{0, 1}, {time.Minute, 2}, {2 * time.Minute, 3}, {time.Hour, 0}}, map[ledger.Month]string{"2027-03": "0.03"}},
		"a gap is charged":            {[]sight{{0, 1}, {10 * day, 0}}, map[ledger.Month]string{"2027-03": "2.4"}},
		"the monthly price caps":      {[]sight{{0, 3}, {25 * day, 3}, {31 * day, 0}}, map[ledger.Month]string{"2027-03": "15"}},
		"each server has its own cap": {[]sight{{0, 1}, {30 * day, 2}, {31 * day, 0}}, map[ledger.Month]string{"2027-03": "5.24"}},
		"the youngest goes first":     {[]sight{{0, 1}, {25 * day, 2}, {26 * day, 1}, {31 * day, 0}}, map[ledger.Month]string{"2027-03": "5.24"}},
		"each month starts afresh":    {[]sight{{0, 1}, {62 * day, 0}}, map[ledger.Month]string{"2027-03": "5", "2027-04": "5", "2027-05": "0.24"}},
		"a clock that goes back":      {[]sight{{day, 1}, {0, 2}, {2 * day, 0}}, map[ledger.Month]string{"2027-03": "0.48"}},
	} {
		var meters []*ledger.Meter
		sums, got := map[ledger.Month]decimal.Decimal{}, map[ledger.Month]string{}
		for _, s := range c.sights {
			var sources []ledger.Source
			if s.count > 0 {
				sources = append(sources, servers(s.count))
			}
			// The zone must not move the end of a month.
			posting := ledger.Post(meters, sources, march.Add(s.at).In(time.FixedZone("east", 9*3600)))
			meters = posting.Meters
			for _, charge := range posting.Charges {
				month := ledger.MonthOf(charge.Day)
				sums[month] = sums[month].Add(charge.Amount)
				got[month] = sums[month].String()
			}
		}
		assert.Equal(t, c.want, got, name)
		assert.Empty(t, meters, name)
	}
}

func TestAnUnchangedMeterIsWrittenOnceADay(t *testing.T) {
	meters, sources := []*ledger.Meter{{Source: servers(1), At: march}}, []ledger.Source{servers(1)}
	assert.Zero(t, ledger.Post(meters, sources, march.Add(23*time.Hour)))
	assert.Len(t, ledger.Post(meters, sources, march.Add(24*time.Hour)).Meters, 1)
}

func TestAReportKeepsCurrenciesAndSimulatedAccountsApart(t *testing.T) {
	shop := servers(1)
	spent := func(p ledger.Payer) *ledger.Spending {
		return &ledger.Spending{Payer: p, Days: ledger.Daily{amount("1")}}
	}
	report := ledger.Books{
		Spent: []*ledger.Spending{
			spent(ledger.Payer{Team: "web", Cluster: "toy", Account: "sandbox", Currency: "EUR", Simulated: true}),
			spent(ledger.Payer{Team: "web", Cluster: "west", Account: "us", Currency: "USD"}),
			spent(ledger.Payer{Team: "web", Cluster: "old", Account: "main", Currency: "EUR"}),
			spent(ledger.Payer{Team: "other", Cluster: "secret", Account: "main", Currency: "EUR"}),
			spent(shop.Payer),
		},
		Meters:   []*ledger.Meter{{Source: shop, At: march.AddDate(0, 0, 1)}},
		Clusters: []ledger.Source{shop},
	}.Report("2027-03", march.Add(26*time.Hour), func(p ledger.Payer) bool { return p.Team == "web" })

	require.Len(t, report.Statements, 3)
	euros := report.Statements[0]
	assert.Equal(t, "2.02", euros.Days.Total().String())
	assert.Equal(t, "5", euros.Rate.Monthly.String())
	assert.Equal(t, []bool{false, true}, []bool{euros.Teams[0].Clusters[0].Exists, euros.Teams[0].Clusters[1].Exists})
	assert.Equal(t, [][]string{
		{"2027-03-01", "web", "old", "main", "false", "EUR", "1.0000"},
		{"2027-03-01", "web", "shop", "main", "false", "EUR", "1.0000"},
		{"2027-03-02", "web", "shop", "main", "false", "EUR", "0.0200"},
		{"2027-03-01", "web", "west", "us", "false", "USD", "1.0000"},
		{"2027-03-01", "web", "toy", "sandbox", "true", "EUR", "1.0000"},
	}, report.Table()[1:])
}
