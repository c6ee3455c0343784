package service

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const maxReasonLength = 400

// outdated says why a request can never be applied.
type outdated string

func (o outdated) Error() string { return string(o) }

func nowRefused(problems cluster.Problems) error {
	return outdated("The spec is now refused, at " + problems[0].String())
}

// Approve applies a request's spec as the one who asked, with the rights that they have now.
// A request that no longer holds fails for good. One that cannot be checked stays pending.
func (s *Service) Approve(ctx context.Context, actor Actor, id string) error {
	a, err := s.decidable(actor, id, "approval.approve")
	if err != nil {
		return err
	}
	requester, p, err := s.revisit(ctx, a)
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	if _, settled := s.pending(id); settled != nil {
		return settled
	}
	if err == nil {
		err = s.applyApproved(ctx, requester, &p, a)
	}
	if reason, ok := errors.AsType[outdated](err); ok {
		if err := s.conclude(actor, id, "approval.approve", ledger.Failed, string(reason)); err != nil {
			return err
		}
		return refuse(Conflict, "%s Nothing was changed, and it takes a new request.", reason)
	} else if err != nil {
		return err
	}
	return s.conclude(actor, id, "approval.approve", ledger.Approved, "")
}

// revisit checks a request as if it were made now.
func (s *Service) revisit(ctx context.Context, a *ledger.Approval) (requester Actor, p Preview, err error) {
	lostRight := outdated(a.RequestedBy + " no longer has the right to do this.")
	requester, err = s.resolve(a.Holder, a.From)
	if kindOf(err) == Unauthenticated || err == nil && (!requester.Role(a.Spec.Team).AtLeast(team.Member) || !s.ofPresentTeam(a)) {
		return requester, p, lostRight
	} else if err != nil {
		return requester, p, err
	}
	if err := s.requireBase(requester, a, lostRight); err != nil {
		return requester, p, err
	}
	p, err = s.PreviewCluster(ctx, requester, cluster.Document{Spec: a.Spec.Explicit()}, preconditionOf(a))
	switch bill := p.Estimate.Bill; {
	case kindOf(err) == Forbidden || kindOf(err) == NotFound:
		err = lostRight
	case err != nil:
	case len(p.Problems) > 0:
		err = nowRefused(p.Problems)
	case specDiff(&a.Spec, &p.Spec) != "" || !sameCompanion(a.Companion, p.companionToApprove()):
		err = outdated("The team's limits or the template have changed, and the spec would not be the one that was asked for.")
	case p.Route != nil && len(a.Route) == 0:
		err = outdated("The channel has moved on, and the edit would now upgrade the cluster.")
	case p.Loss.Digest != a.Confirmed:
		err = outdated("The edit would no longer destroy exactly what " + a.RequestedBy + " confirmed.")
	case a.MaxUnknown && bill.Currency == a.Bill.Currency && p.Estimate.MonthlyMax.GreaterThan(a.MonthlyMax):
		err = outdated("More is known of the price than at the request: its worst case is " + cluster.AtLeast(bill.Currency, p.Estimate.MonthlyMax, p.Estimate.MaxUnknown) + " a month.")
	case bill.Currency != a.Bill.Currency || p.Estimate.MonthlyMax.GreaterThan(a.MonthlyMax):
		err = outdated("The worst case has risen from " + cluster.Money(a.Bill.Currency, a.MonthlyMax) + " to " + cluster.Money(bill.Currency, p.Estimate.MonthlyMax) + " a month.")
	}
	if a.ClusterID == "" {
		p.Version = a.Version // The channel may have moved on.
	}
	if a.Companion != nil && p.Companion != nil {
		p.Companion.Version = a.Companion.Version
	}
	return requester, p, err
}

// requireBase checks that the cluster is as it was when the request was made, and still the requester's to change.
func (s *Service) requireBase(requester Actor, a *ledger.Approval, lostRight outdated) error {
	c, err := s.store.Cluster(a.Spec.Name)
	switch absent := errors.Is(err, store.ErrNotFound); {
	case absent && a.ClusterID == "":
		return nil
	case err != nil && !absent:
		return err
	case a.ClusterID == "":
		return outdated("A cluster has been named " + a.Spec.Name + " since the request.")
	case absent || c.ID != a.ClusterID || c.Deletion != nil:
		return outdated(a.Spec.Name + " has been deleted since the request.")
	case c.Generation != a.Generation:
		return outdated(a.Spec.Name + " has been changed since the request.")
	case !rightsOver(requester, c).Change():
		return lostRight
	}
	return nil
}

func preconditionOf(a *ledger.Approval) Precondition {
	expect := Precondition{MustBeNew: a.ClusterID == "", Generation: a.Generation, Confirm: Confirmation{Digest: a.Confirmed, Volumes: a.LostVolumes}}
	if len(a.Route) > 0 {
		expect.release = a.Version
	}
	if a.Companion != nil {
		expect.companion = new(a.Companion.Spec.Explicit())
	}
	return expect
}

// applyApproved also notes what the team may now spend without being called overspent.
func (s *Service) applyApproved(ctx context.Context, requester Actor, p *Preview, a *ledger.Approval) error {
	if p.current.ID != a.ClusterID {
		return errRaced
	}
	err := s.requireHosts(ctx, p.current, &p.Spec, p.Version)
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		return nowRefused(problems)
	} else if err != nil {
		return err
	}
	if err := s.checkLimits(ctx, requester, p); err != nil {
		return err
	}
	if p.Allowance.Excess.Exceeds(a.Excess) {
		return outdated("The team would now be further over its limits than the request says. " + strings.Join(p.Allowance.Overruns, " "))
	}
	if _, err := s.save(requester, p, preconditionOf(a)); err != nil || p.Allowance.Budget == nil {
		return err
	}
	return s.store.PutStanding(p.team, ledger.Standing{Approved: p.Allowance.Committed, ApprovedAgainst: *p.Allowance.Budget})
}

// Reject turns a request down, and tells the team why.
func (s *Service) Reject(_ context.Context, actor Actor, id, reason string) error {
	if _, err := s.decidable(actor, id, "approval.reject"); err != nil {
		return err
	}
	switch reason = strings.TrimSpace(reason); {
	case reason == "":
		return problem("reason", "Say why, so that the team knows what to change.")
	case utf8.RuneCountInString(reason) > maxReasonLength:
		return problem("reason", "Use at most %d characters.", maxReasonLength)
	}
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	return s.conclude(actor, id, "approval.reject", ledger.Rejected, reason)
}

// WithdrawApproval takes a request back. The one who asked may, and the team's owners.
func (s *Service) WithdrawApproval(_ context.Context, actor Actor, id string) error {
	const action = "approval.withdraw"
	a, err := s.approval(actor, id, action)
	if err != nil {
		return err
	}
	if !mayWithdraw(actor, a) {
		return s.deny(actor, audit.Entry{Action: action, Team: a.Spec.Team, Target: a.Spec.Name}, "Only the one who asked and the team's owners may withdraw a request.")
	}
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	return s.conclude(actor, id, action, ledger.Withdrawn, "")
}

func (s *Service) decidable(actor Actor, id string, action audit.Action) (*ledger.Approval, error) {
	a, err := s.approval(actor, id, action)
	if err != nil {
		return nil, err
	}
	if !actor.Admin {
		return nil, s.deny(actor, audit.Entry{Action: action, Team: a.Spec.Team, Target: a.Spec.Name}, "Only an admin may approve or reject a request.")
	}
	return s.pending(id)
}

func (s *Service) pending(id string) (*ledger.Approval, error) {
	a, err := s.store.Approval(id)
	if err != nil {
		return nil, missing(err, "request", id)
	}
	if state := a.StateAt(now()); state != ledger.Pending {
		return nil, refuse(Conflict, "This request is no longer pending. Its state is %s.", state)
	}
	return a, nil
}

// conclude settles a pending request. The caller holds the lock on limits.
func (s *Service) conclude(actor Actor, id string, action audit.Action, state ledger.State, reason string) error {
	a, err := s.pending(id)
	if err != nil {
		return err
	}
	a.State, a.DecidedBy, a.DecidedAt, a.Reason = state, actor.Name, now(), reason
	if err := s.store.PutApproval(a); err != nil {
		return err
	}
	s.record(actor, audit.Entry{
		Action: action, Team: a.Spec.Team, Target: a.Spec.Name, Refused: state == ledger.Failed,
		Detail: strings.TrimSpace("Request " + id + " of " + a.RequestedBy + ". " + reason),
	})
	return nil
}
