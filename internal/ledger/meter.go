package ledger

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// Payer says whose a cost is.
type Payer struct {
	Team string `json:"team"`
	// TeamSince is when the team was created, which tells it from an earlier one of its name.
	TeamSince time.Time `json:"teamSince"`
	// Cluster is empty for the clusters of a month that had too many to keep apart.
	Cluster   string `json:"cluster"`
	Account   string `json:"account"`
	Simulated bool   `json:"simulated,omitempty"`
	Currency  string `json:"currency"`
}

// Key is the same for equal payers only.
func (p Payer) Key() string {
	return p.Team + "/" + p.Cluster + "/" + p.Account + "/" + p.Currency + "/" + p.TeamSince.UTC().Format(time.RFC3339Nano)
}

// Is reports whether this very team pays.
func (p Payer) Is(t *team.Team) bool { return p.Team == t.Name && p.TeamSince.Equal(t.CreatedAt) }

// Source is something that costs money now: a cluster, or the volumes that a deleted one left.
type Source struct {
	// ID is the cluster's.
	ID string `json:"id"`
	Payer
	Lines []cluster.BillLine `json:"lines,omitempty"`
}

// SourceOf is a cluster as it was last billed.
func SourceOf(c *cluster.Cluster, t *team.Team, simulated bool) Source {
	return Source{ID: c.ID, Lines: c.Status.Billing.Lines, Payer: Payer{
		Team: t.Name, TeamSince: t.CreatedAt, Cluster: c.Name(), Account: c.Spec.Account, Simulated: simulated, Currency: c.Status.Billing.Currency,
	}}
}

// Rate is the price of all its lines.
func (s *Source) Rate() cluster.Price {
	var rate cluster.Price
	for _, line := range s.Lines {
		rate = rate.Plus(line.Price)
	}
	return rate
}

// Equal compares by value.
func (s *Source) Equal(other *Source) bool {
	return s.ID == other.ID && s.Key() == other.Key() && slices.EqualFunc(s.Lines, other.Lines, func(a, b cluster.BillLine) bool {
		return a.What == b.What && a.Count == b.Count && a.Price.Hourly.Equal(b.Price.Hourly) && a.Price.Monthly.Equal(b.Price.Monthly) &&
			a.Price.Unknown == b.Price.Unknown
	})
}

// Meter charges a source at its last known prices.
type Meter struct {
	Source
	// At is the time up to which it has been charged.
	At time.Time `json:"at"`
	// Ages gives, by line, how long each resource has run in the month of At, the oldest first.
	Ages map[string][]time.Duration `json:"ages,omitempty"`
}

// Charge is what a payer spent on one day.
type Charge struct {
	Payer
	// Day is a midnight in UTC.
	Day    time.Time
	Amount decimal.Decimal
	// Unknown says that something ran whose price the amount leaves out.
	Unknown bool
}

// Advance charges the time up to now. A clock that went back charges nothing.
func (m *Meter) Advance(now time.Time) []Charge {
	var charges []Charge
	for m.At.Before(now) {
		day := m.At.UTC().Truncate(24 * time.Hour)
		until := day.AddDate(0, 0, 1)
		if now.Before(until) {
			until = now
		}
		if amount, unknown := m.run(until.Sub(m.At)), m.Rate().Unknown; amount.IsPositive() || unknown {
			charges = append(charges, Charge{Payer: m.Payer, Day: day, Amount: amount, Unknown: unknown})
		}
		if m.At = until; MonthOf(until) != MonthOf(day) {
			m.Ages = nil
		}
	}
	return charges
}

// run ages every resource. Of a line that has shrunk, the youngest are taken to have gone.
func (m *Meter) run(d time.Duration) decimal.Decimal {
	var amount decimal.Decimal
	ages := map[string][]time.Duration{}
	for _, line := range m.Lines {
		each := make([]time.Duration, line.Count)
		copy(each, m.Ages[line.What])
		var sum decimal.Decimal
		for i, age := range each {
			each[i] += d
			sum = sum.Add(costOf(line.Price, age+d)).Sub(costOf(line.Price, age))
		}
		// The line's price is that of all its resources.
		amount = amount.Add(sum.DivRound(decimal.NewFromInt(int64(max(line.Count, 1))), 8))
		ages[line.What] = each
	}
	m.Ages = ages
	return amount
}

// costOf charges every hour that has begun, up to the monthly price.
func costOf(price cluster.Price, age time.Duration) decimal.Decimal {
	hours := int64((age + time.Hour - 1) / time.Hour)
	return decimal.Min(price.Hourly.Mul(decimal.NewFromInt(hours)), price.Monthly)
}

// Posting is one change to the books.
type Posting struct {
	// Meters are new or have been read, and Stopped are the ids of those whose source is gone.
	Meters  []*Meter
	Stopped []string
	Charges []Charge
}

// Post reads the meters whose source has changed or gone, or that were last read
// on an earlier day, and starts the missing ones. The others can be read at any later time.
func Post(meters []*Meter, sources []Source, now time.Time) Posting {
	var posting Posting
	unmetered := map[string]*Source{}
	for i := range sources {
		unmetered[sources[i].ID] = &sources[i]
	}
	for _, m := range meters {
		source := unmetered[m.ID]
		delete(unmetered, m.ID)
		if source != nil && m.Equal(source) && !m.At.Before(now.Truncate(24*time.Hour)) {
			continue
		}
		posting.Charges = append(posting.Charges, m.Advance(now)...)
		if source == nil {
			posting.Stopped = append(posting.Stopped, m.ID)
		} else {
			m.Source = *source
			posting.Meters = append(posting.Meters, m)
		}
	}
	for _, source := range sources {
		if unmetered[source.ID] != nil {
			posting.Meters = append(posting.Meters, &Meter{Source: source, At: now})
		}
	}
	return posting
}
