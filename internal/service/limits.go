package service

import (
	"context"
	"slices"
	"sync"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

type booksState struct {
	// limits is held from the last check of a limit or a request until the outcome
	// is stored. Nothing waits on a cloud under it.
	limits sync.Mutex
}

// Allowance is how a spec stands against the limits of its team.
type Allowance struct {
	Currency string
	// Budget is nil if the team has none, or the cluster costs nothing.
	Budget *decimal.Decimal
	// Committed is the worst case of the team, with this spec.
	Committed decimal.Decimal
	// Unknown says that Committed leaves out prices that are unknown, or in another currency.
	Unknown bool
	// Overruns says by how much each limit would be passed. Any one needs an approval.
	Overruns []string
	Excess   ledger.Excess
}

// Usage is what counts against a team's limits. Currency is empty while nothing does.
type Usage struct {
	ledger.Usage
	// Overspending says that the team is over its budget by more than an admin approved.
	Overspending bool
}

// TeamUsage adds up what a team has.
func (s *Service) TeamUsage(_ context.Context, actor Actor, teamName string) (Usage, error) {
	t, err := s.team(actor, teamName, team.Viewer, "team.read")
	if err != nil {
		return Usage{}, err
	}
	if actor.OnlyTemplate != "" {
		return Usage{}, s.deny(actor, audit.Entry{Action: "team.read", Team: t.Name, Target: t.Name}, "A token that is limited to a template cannot read a team's usage.")
	}
	held, err := s.store.Holdings()
	if err != nil {
		return Usage{}, err
	}
	claims, _ := s.claims(held, t, "")
	usage := ledger.Sum(claims...)
	standing, err := s.store.Standing(t)
	return Usage{Usage: usage, Overspending: standing.Review(t.MonthlyBudget, usage.Committed).Overspending}, err
}

// prices is an account as it was last seen. Its catalogue is nil if it has not been read since the start.
type prices struct {
	catalogue *cluster.Catalogue
	listing   cloud.Listing
}

func (s *Service) lastPrices(account string) prices {
	project, err := s.engine.Project(account)
	if err != nil {
		return prices{}
	}
	return prices{project.LastCatalogue(), project.Provider().Listing()}
}

// claim is what a cluster counts for with a spec. Without a catalogue, only what exists is known.
func (p prices) claim(c *cluster.Cluster, spec *cluster.Spec) ledger.Claim {
	bill := c.Status.Billing
	claim := ledger.Claim{Currency: bill.Currency, Committed: bill.Total.Monthly, Running: bill.Total.Monthly, Clusters: 1, Nodes: spec.MostNodes()}
	if p.catalogue != nil {
		claim.Currency, claim.Committed = p.catalogue.Currency, decimal.Max(p.worstCase(c, spec), claim.Running)
		claim.Unpriced = plan.Unpriced(spec, p.catalogue)
	}
	claim.Unknown = bill.Total.Unknown || len(claim.Unpriced) > 0
	return claim
}

func (p prices) worstCase(c *cluster.Cluster, spec *cluster.Spec) decimal.Decimal {
	return plan.Foresee(c, spec, p.catalogue, p.listing).Estimate.MonthlyMax.Add(c.Status.Billing.SelfMade().Monthly)
}

// claims lists a team's clusters but one, oldest first, and then its kept
// volumes. Unpriced names an account whose worst case is not known.
func (s *Service) claims(held store.Holdings, t *team.Team, exceptID string) (claims []ledger.Claim, unpriced string) {
	clusters := slices.DeleteFunc(slices.Clone(held.Clusters), func(c *cluster.Cluster) bool { return c.Spec.Team != t.Name || c.ID == exceptID })
	slices.SortFunc(clusters, func(a, b *cluster.Cluster) int { return a.CreatedAt.Compare(b.CreatedAt) })
	if t.MonthlyBudget != nil {
		claims = append(claims, ledger.Claim{Currency: t.BudgetCurrency}) // A sum is in the first currency that it meets.
	}
	for _, c := range clusters {
		known := s.lastPrices(c.Spec.Account)
		// A settled cluster counts at its bill until prices are read, though repair may order a dearer successor.
		mayGrow := c.SettledGeneration != c.Generation || len(c.Spec.AutoscaledGroups()) > 0
		if known.catalogue == nil && !c.Spec.Can().Inventory && mayGrow && c.Deletion == nil {
			unpriced = c.Spec.Account
		}
		claims = append(claims, known.claim(c, &c.Spec))
	}
	for _, kept := range held.Kept {
		if monthly := kept.Rate().Monthly; kept.Is(t) {
			claims = append(claims, ledger.Claim{Currency: kept.Currency, Committed: monthly, Running: monthly})
		}
	}
	return claims, unpriced
}

// checkLimits fills in the allowance of a priced preview. It calls no cloud.
func (s *Service) checkLimits(_ context.Context, _ Actor, p *Preview) error {
	t, allowance, err := s.allowance(p.team.Name, p.current, p.current, &p.Spec, p.Companion)
	if err != nil {
		return err
	}
	p.team, p.Allowance = t, allowance
	return s.countLeftovers(p)
}

// limitsOn leaves the budget out for existing hosts, which add nothing to what a team spends.
func limitsOn(t *team.Team, spec *cluster.Spec) team.Limits {
	limits := t.Limits
	if spec.Can().Inventory {
		limits.MonthlyBudget = nil
	}
	return limits
}

// allowance judges the step from a cluster as it is to one with future's nodes and that spec. companion may be nil.
func (s *Service) allowance(teamName string, current, future *cluster.Cluster, spec *cluster.Spec, companion *Preview) (*team.Team, Allowance, error) {
	held, err := s.store.Holdings()
	if err != nil {
		return nil, Allowance{}, err
	}
	i := slices.IndexFunc(held.Teams, func(t *team.Team) bool { return t.Name == teamName })
	if i < 0 {
		return nil, Allowance{}, errRaced
	}
	t, known := held.Teams[i], s.lastPrices(spec.Account)
	if known.catalogue == nil {
		return nil, Allowance{}, errRaced // The account was replaced since the spec was priced.
	}
	var before ledger.Claim
	if current.ID != "" {
		before = known.claim(current, &current.Spec)
	}
	after := known.claimWithCompanion(future, spec, companion)
	others, unpriced := s.claims(held, t, current.ID)
	limits := limitsOn(t, spec)
	if unpriced != "" && limits.MonthlyBudget != nil && after.Exceeds(before) {
		return nil, Allowance{}, refuse(Unavailable, "The prices of %s have not been read yet, so the team's budget cannot be checked. Try again shortly.", unpriced)
	}
	total := ledger.Sum(append(others, after)...)
	return t, Allowance{
		Currency: total.Currency, Budget: limits.MonthlyBudget, Committed: total.Committed, Unknown: total.Unknown || len(total.OtherCurrencies) > 0,
		Overruns: ledger.Overruns(limits, total, before, after), Excess: ledger.ExcessOf(limits, total, before, after),
	}, nil
}
