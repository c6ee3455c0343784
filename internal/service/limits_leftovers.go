package service

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/plan"
)

// countLeftovers holds a spec that orders machines to the limits together with the machines that the
// team's earlier edits gave up. A pod can hold a drain for ever, so otherwise each edit could add a set.
func (s *Service) countLeftovers(p *Preview) error {
	t, limits := p.team, limitsOn(p.team, &p.Spec)
	if limits.MonthlyBudget == nil && limits.MaxNodes == nil || !plan.OrdersMore(p.current, &p.Spec) || plan.TakesBack(p.current, &p.Spec) {
		return nil
	}
	held, err := s.store.Holdings()
	if err != nil {
		return err
	}
	known := s.lastPrices(p.Spec.Account)
	extras := []ledger.Claim{known.leftovers(p.current, &p.Spec)}
	for _, c := range held.Clusters {
		if c.Spec.Team == t.Name && c.ID != p.current.ID {
			extras = append(extras, s.lastPrices(c.Spec.Account).leftovers(c, &c.Spec))
		}
	}
	count := ledger.Sum(extras...).Nodes
	if count == 0 {
		return nil
	}
	after := known.claimWithCompanion(p.current, &p.Spec, p.Companion)
	others, _ := s.claims(held, t, p.current.ID)
	total := ledger.Sum(append(append(others, after), extras...)...)
	before := ledger.Claim{Clusters: after.Clusters} // Ordering is growth, even where the spec stays as large.
	if overruns := ledger.Overruns(limits, total, before, after); len(overruns) > 0 {
		p.Allowance.Overruns = append(p.Allowance.Overruns, fmt.Sprintf(
			"The team still has %s that earlier edits gave up, and new ones do not fit beside them. %s Wait until they have gone, or force their drains.",
			cluster.Count(count, "machine"), strings.Join(overruns, " ")))
		excess := ledger.ExcessOf(limits, total, before, after)
		p.Allowance.Excess.Monthly, p.Allowance.Excess.Nodes, p.Allowance.Excess.Unknown = excess.Monthly, excess.Nodes, excess.Unknown
	}
	return nil
}

// leftovers is what the machines that were given up add to a cluster's claim, which may cover them through its bill.
func (p prices) leftovers(c *cluster.Cluster, spec *cluster.Spec) ledger.Claim {
	nodes := plan.Leftovers(c, spec)
	extra := ledger.Claim{Nodes: len(nodes)}
	if len(nodes) > 0 && p.catalogue != nil {
		both := p.worstCase(c, spec).Add(plan.MonthlyPrice(nodes, spec, p.catalogue))
		extra.Currency, extra.Committed = p.catalogue.Currency, decimal.Max(both.Sub(p.claim(c, spec).Committed), decimal.Zero)
	}
	return extra
}
