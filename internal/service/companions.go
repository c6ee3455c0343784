package service

import (
	"context"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
)

// A companion is a second new cluster of the same team and account, which is priced, held to the limits, approved and stored with the first.

// previewCompanion makes the preview stand for both clusters.
func (s *Service) previewCompanion(ctx context.Context, actor Actor, p *Preview, expect Precondition) error {
	second, err := s.PreviewCluster(ctx, actor, cluster.Document{Spec: *expect.companion}, Precondition{MustBeNew: true, applying: expect.applying, follows: p.Spec.Name})
	if err != nil {
		return err
	}
	p.Companion, p.forbidden = &second, append(p.forbidden, second.forbidden...)
	p.add(second.Problems)
	if p.Priced = p.Priced && second.Priced; !p.Priced || p.team == nil {
		return nil
	}
	p.Changes = append(p.Changes, second.Changes...)
	for _, warning := range second.Warnings {
		if !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	both := &p.Estimate
	both.Bill = both.Bill.Plus(second.Estimate.Bill)
	both.MonthlyMax, both.MaxUnknown = both.MonthlyMax.Add(second.Estimate.MonthlyMax), both.MaxUnknown || second.Estimate.MaxUnknown
	return s.checkLimits(ctx, actor, p)
}

// claimWithCompanion is what a preview's spec counts for, and its companion if it has one.
func (p prices) claimWithCompanion(c *cluster.Cluster, spec *cluster.Spec, companion *Preview) ledger.Claim {
	claim := p.claim(c, spec)
	if companion == nil {
		return claim
	}
	second := p.claim(companion.current, &companion.Spec)
	both := ledger.Sum(claim, second).Claim
	both.Unpriced = slices.Concat(claim.Unpriced, second.Unpriced)
	return both
}

func (p *Preview) companionToApprove() *ledger.Companion {
	if p.Companion == nil {
		return nil
	}
	return &ledger.Companion{Spec: p.Companion.Spec, Version: p.Companion.Version}
}

// sameCompanion is true too if there is none.
func sameCompanion(a, b *ledger.Companion) bool {
	if a == nil || b == nil {
		return a == b
	}
	return specDiff(&a.Spec, &b.Spec) == ""
}
