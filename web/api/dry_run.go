package api

import (
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/service"
)

// DryRun is what applying a spec would do.
type DryRun struct {
	Changes   []plan.Change `json:"changes" nullable:"false"`
	Cost      Forecast      `json:"cost"`
	Warnings  []string      `json:"warnings" nullable:"false"`
	Spec      cluster.Spec  `json:"spec" doc:"With every default filled in"`
	Companion *cluster.Spec `json:"companion,omitempty" doc:"The quick start's workload cluster. Changes, cost and warnings are then for both"`
	Diff      string        `json:"diff,omitempty" doc:"What an edit changes in the spec, in unified form"`

	Version cluster.Version   `json:"version" doc:"The release that the cluster ends up with"`
	Route   []cluster.Version `json:"route,omitempty" doc:"The releases that an upgrade goes through"`

	Confirm     string   `json:"confirm,omitempty" doc:"Set if the edit destroys something. Send it as ?confirm= to agree to exactly this"`
	LoseVolumes []string `json:"loseVolumes,omitempty" doc:"The local volumes that would be lost. Send them as ?loseVolumes="`

	NeedsApproval bool    `json:"needsApproval" doc:"The spec is over a limit of its team. The warnings say by how much"`
	Budget        *Budget `json:"budget,omitempty" doc:"Present if the team has one, and the cluster costs something"`
}

// Budget is where a spec would leave its team's monthly budget.
type Budget struct {
	Currency  string `json:"currency"`
	Monthly   string `json:"monthly"`
	Committed string `json:"committed" doc:"The team's worst case, with this spec"`
	Unknown   bool   `json:"unknown,omitempty" doc:"committed leaves out prices that are unknown, or in another currency"`
}

func toBudget(a service.Allowance) *Budget {
	if a.Budget == nil {
		return nil
	}
	return &Budget{Currency: a.Currency, Monthly: a.Budget.StringFixed(2), Committed: a.Committed.StringFixed(2), Unknown: a.Unknown}
}

// Forecast is the cost once a change is complete.
type Forecast struct {
	Cost
	MonthlyBefore string `json:"monthlyBefore,omitempty" doc:"Without the edit. Left out, with monthlyChange, where a price is unknown"`
	MonthlyChange string `json:"monthlyChange,omitempty" doc:"Negative for a saving"`
}

func toCost(e plan.Estimate) Cost {
	cost := toBill(e.Bill)
	cost.MonthlyMax, cost.MaxUnknown = e.MonthlyMax.StringFixed(2), e.MaxUnknown
	return cost
}

func toDryRun(p service.Preview) DryRun {
	bill := p.Estimate.Bill
	cost := Forecast{Cost: toCost(p.Estimate)}
	if before := p.Before.Total.Monthly; p.IsEdit() && !bill.Total.Unknown && !p.Before.Total.Unknown {
		cost.MonthlyBefore, cost.MonthlyChange = before.StringFixed(2), bill.Total.Monthly.Round(2).Sub(before.Round(2)).StringFixed(2)
	}
	var companion *cluster.Spec
	if p.Companion != nil {
		companion = &p.Companion.Spec
	}
	return DryRun{
		Changes: append([]plan.Change{}, p.Changes...), Warnings: append(append([]string{}, p.Allowance.Overruns...), p.Warnings...),
		Cost: cost, Spec: p.Spec, Companion: companion, Diff: p.Diff(), Version: p.Version, Route: p.Route,
		Confirm: p.Loss.Digest, LoseVolumes: p.Loss.Volumes, NeedsApproval: len(p.Allowance.Overruns) > 0, Budget: toBudget(p.Allowance),
	}
}
