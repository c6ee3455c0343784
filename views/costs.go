package views

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
)

// Costs is a month's report, with the choices for another.
type Costs struct {
	ledger.Report
	Months []ledger.Month
	Teams  []string
	// OnHosts are the clusters that have no cloud bill.
	OnHosts []*cluster.Cluster
	// Team is empty for all of the reader's.
	Team string
}

func (c Costs) exportURL() string {
	return "/costs/export?" + url.Values{"month": {string(c.Month)}, "team": {c.Team}}.Encode()
}

func (c Costs) spentTitle() string { return either(c.Current, "Month to date", "Spent") }

// The chart's own units. It is stretched to the page, so its labels are text beside it.
const (
	costChartHeight = 200
	costDayWidth    = 10
	costBarWidth    = 8
)

// costChart has a bar for each day of a month.
type costChart struct {
	ledger.Month
	*ledger.Statement
}

type costBar struct {
	x, height    int
	date, amount string
}

func (c costChart) money(amount decimal.Decimal) string { return cluster.Money(c.Currency, amount) }

func (c costChart) date(index int) string { return c.Start().AddDate(0, 0, index).Format("2 Jan") }

func (c costChart) width() int { return c.Days() * costDayWidth }

func (c costChart) peak() decimal.Decimal { return decimal.Max(decimal.Zero, c.Statement.Days...) }

// top is the least round amount, with a round half, that holds every bar.
func (c costChart) top() decimal.Decimal {
	for exponent := int32(-2); ; exponent++ {
		for _, digits := range []int64{2, 4, 6, 10} {
			if top := decimal.New(digits, exponent); !top.LessThan(c.peak()) {
				return top
			}
		}
	}
}

func (c costChart) scale() []string {
	return []string{c.money(c.top()), c.money(c.top().Div(decimal.NewFromInt(2))), c.money(decimal.Zero)}
}

func (c costChart) bars() []costBar {
	var bars []costBar
	for i, amount := range c.Statement.Days {
		if amount.IsPositive() {
			height := amount.Mul(decimal.NewFromInt(costChartHeight)).Div(c.top()).Ceil().IntPart()
			bars = append(bars, costBar{i*costDayWidth + 1, int(height), c.date(i), c.money(amount)})
		}
	}
	return bars
}

func (c costChart) summary() string {
	dearest := slices.IndexFunc(c.Statement.Days, c.peak().Equal)
	return fmt.Sprintf("Cost by day in %s: %s in all. The dearest day was %s, at %s.", c.Title(), c.money(c.Statement.Days.Total()), c.date(dearest), c.money(c.peak()))
}
