package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	approvalLifetime = 7 * 24 * time.Hour
	approvalIDLength = 12
	// maxPending is for each team.
	maxPending = 20
)

// ApprovalInfo is a request in its present state, with what the actor may do about it.
type ApprovalInfo struct {
	*ledger.Approval
	MayDecide, MayWithdraw bool
}

func describeApproval(actor Actor, a *ledger.Approval) ApprovalInfo {
	a.State = a.StateAt(now())
	pending := a.State == ledger.Pending
	return ApprovalInfo{Approval: a, MayDecide: pending && actor.Admin, MayWithdraw: pending && mayWithdraw(actor, a)}
}

func mayWithdraw(actor Actor, a *ledger.Approval) bool {
	return a.RequesterID == actor.ID || actor.Role(a.Spec.Team) == team.Owner
}

// ofPresentTeam is false for a request that an earlier team of the same name made.
func (s *Service) ofPresentTeam(a *ledger.Approval) bool {
	t, err := s.store.Team(a.Spec.Team)
	return err == nil && !a.RequestedAt.Before(t.CreatedAt)
}

func (s *Service) seesApproval(actor Actor, a *ledger.Approval) bool {
	foreign := actor.OnlyTemplate != "" && a.Holder.TokenID != actor.Holder.TokenID
	return actor.Admin || !foreign && actor.Role(a.Spec.Team).Valid() && s.ofPresentTeam(a)
}

// Approvals lists the requests of the actor's teams, newest first.
func (s *Service) Approvals(_ context.Context, actor Actor) ([]ApprovalInfo, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	all, err := s.store.Approvals()
	var infos []ApprovalInfo
	for _, a := range all {
		if s.seesApproval(actor, a) {
			infos = append(infos, describeApproval(actor, a))
		}
	}
	return infos, err
}

// Approval finds one request.
func (s *Service) Approval(_ context.Context, actor Actor, id string) (ApprovalInfo, error) {
	a, err := s.approval(actor, id, "approval.read")
	if err != nil {
		return ApprovalInfo{}, err
	}
	return describeApproval(actor, a), nil
}

// approval finds a request that the actor may look at. Another team's does not exist.
func (s *Service) approval(actor Actor, id string, action audit.Action) (*ledger.Approval, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	a, err := s.store.Approval(id)
	if err == nil && !s.seesApproval(actor, a) {
		s.record(actor, audit.Entry{Action: action, Target: id, Refused: true, Detail: "Not in the request's team."})
		err = store.ErrNotFound
	}
	return a, missing(err, "request", id)
}

// RequestApproval stores a spec that is over a limit for an admin to approve, and returns its id.
// It takes the place of the actor's earlier request for that cluster.
func (s *Service) RequestApproval(ctx context.Context, actor Actor, doc cluster.Document, expect Precondition) (string, error) {
	p, err := s.vet(ctx, actor, doc, expect)
	if err != nil {
		return "", err
	}
	if len(p.Allowance.Overruns) == 0 {
		return "", refuse(Conflict, "This is within the limits of team %s, so it needs no approval. Apply it.", p.team.Name)
	}
	if err := s.requireConfirmation(actor, "approval.request", &p, expect.Confirm); err != nil {
		return "", err
	}
	a := s.newApproval(actor, &p)
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	all, err := s.store.Approvals()
	if err != nil {
		return "", err
	}
	pending := slices.DeleteFunc(all, func(other *ledger.Approval) bool {
		return other.Spec.Team != a.Spec.Team || other.StateAt(now()) != ledger.Pending || !s.ofPresentTeam(other)
	})
	switch i := slices.IndexFunc(pending, func(other *ledger.Approval) bool { return other.Holder == a.Holder && other.Spec.Name == a.Spec.Name }); {
	case i >= 0 && sameRequest(pending[i], a):
		return pending[i].ID, nil
	case i >= 0:
		if err := s.conclude(actor, pending[i].ID, "approval.withdraw", ledger.Withdrawn, "A newer request took its place."); err != nil {
			return "", err
		}
	case len(pending) >= maxPending:
		full := fmt.Sprintf("Team %s has %d requests waiting. Withdraw one first.", a.Spec.Team, maxPending)
		s.record(actor, audit.Entry{Action: "approval.request", Team: a.Spec.Team, Target: a.Spec.Name, Refused: true, Detail: full})
		return "", refuse(Conflict, "%s", full)
	}
	if err := s.store.PutApproval(a); err != nil {
		return "", err
	}
	overruns := strings.Join(a.Overruns, " ")
	s.record(actor, audit.Entry{Action: "approval.request", Team: a.Spec.Team, Target: a.Spec.Name, Detail: "Request " + a.ID + ". " + overruns, Diff: a.Diff})
	s.notify(actor, notify.Event{Kind: notify.ApprovalWanted, Time: now(), Team: a.Spec.Team, Cluster: a.Spec.Name,
		Text: fmt.Sprintf("%s asks for an approval of %s, in team %s. %s", actor.Name, a.Spec.Name, a.Spec.Team, overruns)})
	return a.ID, nil
}

func (s *Service) newApproval(actor Actor, p *Preview) *ledger.Approval {
	a := &ledger.Approval{
		ID: cluster.RandomName(approvalIDLength), Spec: p.Spec, Version: p.Version, ClusterID: p.current.ID, Generation: p.current.Generation,
		Companion: p.companionToApprove(), Diff: p.Diff(), Route: p.Route, Destroys: p.Loss.Names(), LostVolumes: p.Loss.Volumes, Confirmed: p.Loss.Digest,
		Bill: p.Estimate.Bill, MonthlyMax: p.Estimate.MonthlyMax, MaxUnknown: p.Estimate.MaxUnknown, Overruns: p.Allowance.Overruns, Excess: p.Allowance.Excess,
		Holder: actor.Holder, RequesterID: actor.ID, RequestedBy: actor.Name, From: actor.From,
		RequestedAt: now(), Expires: now().Add(approvalLifetime), State: ledger.Pending,
	}
	if account, err := s.store.Account(p.Spec.Account); err == nil {
		a.Simulated = account.Simulated
	}
	return a
}

func sameRequest(a, b *ledger.Approval) bool {
	return a.ClusterID == b.ClusterID && a.Generation == b.Generation && a.Version == b.Version && a.Confirmed == b.Confirmed &&
		a.MonthlyMax.Equal(b.MonthlyMax) && !b.Excess.Exceeds(a.Excess) && specDiff(&a.Spec, &b.Spec) == "" && sameCompanion(a.Companion, b.Companion)
}
