package ledger

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// KeptMonths is how many months of costs are kept, the present one included.
const KeptMonths = 24

const monthLayout = "2006-01"

// Month is a month in UTC, such as 2026-12. Months sort as text.
type Month string

// MonthOf is the month that a time lies in.
func MonthOf(t time.Time) Month { return Month(t.UTC().Format(monthLayout)) }

// Valid reports whether this is a month.
func (m Month) Valid() bool { return MonthOf(m.Start()) == m }

// Start is the month's first moment.
func (m Month) Start() time.Time {
	start, _ := time.Parse(monthLayout, string(m)) // Valid finds the failure.
	return start
}

// Plus is a later month, or an earlier one.
func (m Month) Plus(months int) Month { return MonthOf(m.Start().AddDate(0, months, 0)) }

// Days is the month's length.
func (m Month) Days() int { return m.Start().AddDate(0, 1, -1).Day() }

// Title is the month in words.
func (m Month) Title() string { return m.Start().Format("January 2006") }

// Daily holds an amount for each day of a month from the first, and may end early.
type Daily []decimal.Decimal

// Add adds an amount to a day of the month.
func (d *Daily) Add(day int, amount decimal.Decimal) {
	for len(*d) < day {
		*d = append(*d, decimal.Zero)
	}
	(*d)[day-1] = (*d)[day-1].Add(amount)
}

// Total is the sum of the days.
func (d *Daily) Total() decimal.Decimal { return decimal.Sum(decimal.Zero, *d...) }

// Spending is what a payer spent in one month.
type Spending struct {
	Payer
	Days Daily `json:"days"`
	// UnknownDays are the days of the month whose amounts leave out something that had no known price.
	UnknownDays []int `json:"unknownDays,omitempty"`
}

// Add books a charge of the spending's month.
func (s *Spending) Add(c Charge) {
	if s.Days.Add(c.Day.Day(), c.Amount); c.Unknown && !slices.Contains(s.UnknownDays, c.Day.Day()) {
		s.UnknownDays = append(s.UnknownDays, c.Day.Day())
	}
}
