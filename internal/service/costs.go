package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/team"
)

// Costs is a report, with what else the actor could ask for.
type Costs struct {
	ledger.Report
	// Months come newest first.
	Months []ledger.Month
	Teams  []string
	// OnHosts are the clusters on existing hosts, which have no cloud bill. It is empty for a month that is over.
	OnHosts []*cluster.Cluster
}

// Costs estimates a month for the actor's teams, or for one of them. The empty month is the present one.
func (s *Service) Costs(_ context.Context, actor Actor, month ledger.Month, teamName string) (Costs, error) {
	const action = "costs.read"
	at := now()
	month = cmp.Or(month, ledger.MonthOf(at))
	switch err := requireSignedIn(actor); {
	case err != nil:
		return Costs{}, err
	case actor.OnlyTemplate != "":
		return Costs{}, s.deny(actor, audit.Entry{Action: action}, "A token that is limited to a template cannot read a team's costs.")
	case !month.Valid():
		return Costs{}, problem("month", "Use a month such as %s, not %s.", ledger.MonthOf(at), cluster.Quote(string(month)))
	case month < oldestMonth(at) || month > ledger.MonthOf(at):
		return Costs{}, problem("month", "Costs are kept from %s to %s.", oldestMonth(at), ledger.MonthOf(at))
	case teamName != "":
		if _, err := s.team(actor, teamName, team.Viewer, action); err != nil {
			return Costs{}, err
		}
	}
	held, heldErr := s.store.Holdings()
	spent, meters, booksErr := s.store.Books(month)
	if err := errors.Join(heldErr, booksErr); err != nil {
		return Costs{}, err
	}
	books := ledger.Books{Spent: spent, Meters: meters}
	books.Clusters, books.Kept = sourcesOf(held)
	own := slices.DeleteFunc(held.Teams, func(t *team.Team) bool { return !actor.Role(t.Name).Valid() })
	costs := Costs{Report: books.Report(month, at, func(p ledger.Payer) bool {
		// An admin also sees the teams that are gone.
		return (teamName == "" || p.Team == teamName) && (actor.Admin || slices.ContainsFunc(own, p.Is))
	})}
	costs.OnHosts = slices.DeleteFunc(visible(actor, held.Clusters), func(c *cluster.Cluster) bool {
		return !costs.Current || !c.Spec.Can().Inventory || teamName != "" && c.Spec.Team != teamName
	})
	first := month
	for _, t := range own {
		costs.Teams, first = append(costs.Teams, t.Name), min(first, ledger.MonthOf(t.CreatedAt))
	}
	for m := ledger.MonthOf(at); m >= max(first, oldestMonth(at)); m = m.Plus(-1) {
		costs.Months = append(costs.Months, m)
	}
	return costs, nil
}
