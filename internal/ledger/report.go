package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Report is the costs of one month.
type Report struct {
	Month Month
	// Current says that the month is still running. Only then are there rates.
	Current bool
	// Statements are never added up: each has another currency, or is simulated. The real ones come first.
	Statements []*Statement
}

// Figures is a running rate, and what has been spent on each day.
type Figures struct {
	Rate cluster.Price
	Days Daily
	// UnknownDays are as in a Spending.
	UnknownDays []int
}

// SpentUnknown reports whether what was spent leaves out something that had no known price.
func (f *Figures) SpentUnknown() bool { return len(f.UnknownDays) > 0 }

func (f *Figures) add(other *Figures) {
	f.Rate = f.Rate.Plus(other.Rate)
	f.UnknownDays = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.UnknownDays, other.UnknownDays))))
	for i, amount := range other.Days {
		f.Days.Add(i+1, amount)
	}
}

// Statement is the costs that can be added up.
type Statement struct {
	Currency  string
	Simulated bool
	Figures
	Teams []*TeamCosts
}

// TeamCosts is one team's part of a statement.
type TeamCosts struct {
	Team string
	Figures
	Clusters []*ClusterCosts
}

// ClusterCosts covers all of a team's clusters that had one name in one account.
type ClusterCosts struct {
	Payer
	// Exists is false for a deleted cluster, whose rate is that of the volumes that it left.
	Exists bool
	Figures
}

// Books is what a report is made from.
type Books struct {
	// Spent is the month's stored spendings, and Meters hold what has come since.
	Spent  []*Spending
	Meters []*Meter
	// Clusters are those that exist, and Kept the volumes of those that do not.
	Clusters, Kept []Source
}

// Report adds up a month for the payers that are shown. It advances the meters.
func (b Books) Report(month Month, now time.Time, shown func(Payer) bool) Report {
	report := Report{Month: month, Current: month == MonthOf(now)}
	rows := map[string]*ClusterCosts{}
	row := func(p Payer) *ClusterCosts {
		if rows[p.Key()] == nil {
			rows[p.Key()] = &ClusterCosts{Payer: p}
		}
		return rows[p.Key()]
	}
	for _, spending := range b.Spent {
		row(spending.Payer).add(&Figures{Days: spending.Days, UnknownDays: spending.UnknownDays})
	}
	for _, meter := range b.Meters {
		for _, c := range meter.Advance(now) {
			if MonthOf(c.Day) == month {
				var since Spending
				since.Add(c)
				row(c.Payer).add(&Figures{Days: since.Days, UnknownDays: since.UnknownDays})
			}
		}
	}
	if report.Current {
		for _, source := range slices.Concat(b.Clusters, b.Kept) {
			var today Spending
			if source.Rate().Unknown { // Its meter may not have started yet.
				today.Add(Charge{Day: now.UTC(), Unknown: true})
			}
			row(source.Payer).add(&Figures{Rate: source.Rate(), Days: today.Days, UnknownDays: today.UnknownDays})
		}
	}
	for _, source := range b.Clusters {
		if r := rows[source.Key()]; r != nil {
			r.Exists = true
		}
	}
	for _, r := range slices.SortedFunc(maps.Values(rows), compareRows) {
		if shown(r.Payer) {
			report.append(r)
		}
	}
	return report
}

func compareRows(a, b *ClusterCosts) int {
	return cmp.Or(cmp.Compare(strconv.FormatBool(a.Simulated), strconv.FormatBool(b.Simulated)), cmp.Compare(a.Currency, b.Currency),
		cmp.Compare(a.Team, b.Team), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Key(), b.Key()))
}

// append takes the rows in their order.
func (r *Report) append(row *ClusterCosts) {
	if n := len(r.Statements); n == 0 || r.Statements[n-1].Currency != row.Currency || r.Statements[n-1].Simulated != row.Simulated {
		r.Statements = append(r.Statements, &Statement{Currency: row.Currency, Simulated: row.Simulated})
	}
	statement := r.Statements[len(r.Statements)-1]
	if n := len(statement.Teams); n == 0 || statement.Teams[n-1].Team != row.Team {
		statement.Teams = append(statement.Teams, &TeamCosts{Team: row.Team})
	}
	team := statement.Teams[len(statement.Teams)-1]
	team.Clusters = append(team.Clusters, row)
	team.add(&row.Figures)
	statement.add(&row.Figures)
}

// Precise writes an amount for other programs, which may add many of them up.
func Precise(amount decimal.Decimal) string { return amount.StringFixed(4) }

// Table has a heading, and a row for each day on which a cluster cost something.
// In a month with unknown prices, one more column says which rows leave those out.
func (r *Report) Table() [][]string {
	rows := [][]string{{"date (UTC)", "team", "cluster", "account", "simulated", "currency", "estimate from net list prices", "leaves out unknown prices"}}
	for _, statement := range r.Statements {
		for _, team := range statement.Teams {
			for _, c := range team.Clusters {
				rows = append(rows, c.rows(r.Month)...)
			}
		}
	}
	if !slices.ContainsFunc(r.Statements, (*Statement).SpentUnknown) {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return rows
}

// rows leave the estimate empty where none of it is known, so that it adds up as a number and does not read as zero.
func (c *ClusterCosts) rows(month Month) (rows [][]string) {
	for i, amount := range c.Days {
		estimate, unknown := "", slices.Contains(c.UnknownDays, i+1)
		if !amount.IsZero() {
			estimate = Precise(amount)
		}
		if date := month.Start().AddDate(0, 0, i).Format(time.DateOnly); estimate != "" || unknown {
			rows = append(rows, []string{date, c.Team, c.Cluster, c.Account, strconv.FormatBool(c.Simulated), c.Currency, estimate, strconv.FormatBool(unknown)})
		}
	}
	return rows
}

// FileName names the exported table.
func (r *Report) FileName() string { return "k3yard-cost-estimate-" + string(r.Month) + ".csv" }
