package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeApprovals() {
	s.get("/approvals", s.listApprovals)
	s.get("/approvals/:id", func(r *request) error { return s.showApproval(r, http.StatusOK, nil) })
	s.post("/approvals/:id/approve", s.approveRequest)
	s.post("/approvals/:id/reject", s.rejectRequest)
	s.post("/approvals/:id/withdraw", s.withdrawRequest)
}

func approvalView(a service.ApprovalInfo) views.Approval {
	return views.Approval{Approval: a.Approval, MayDecide: a.MayDecide, MayWithdraw: a.MayWithdraw}
}

func (s *Server) listApprovals(r *request) error {
	approvals, err := s.service.Approvals(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.Approvals(r.page, each(approvals, approvalView), views.ReadFilter(r.QueryParams())))
}

func (s *Server) showApproval(r *request, status int, problems cluster.Problems) error {
	a, err := s.service.Approval(r.ctx(), r.actor, r.Param("id"))
	if err != nil {
		return err
	}
	view := approvalView(a)
	if a.MayDecide {
		// The team may be gone, which approving will say.
		if usage, err := s.service.TeamUsage(r.ctx(), r.actor, a.Spec.Team); err == nil {
			view.TeamNow = &usage.Usage
		}
	}
	return render(r, status, views.ApprovalPage(r.page, view, r.field("reason"), problems))
}

// afterDecision leads back to the request. After a conflict its page says what became of it.
func (s *Server) afterDecision(r *request, err error) error {
	if statusOf(err) == http.StatusConflict {
		if a, readErr := s.service.Approval(r.ctx(), r.actor, r.Param("id")); readErr == nil && !a.MayWithdraw {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return redirect(r, "/approvals/"+r.Param("id"))
}

func (s *Server) approveRequest(r *request) error {
	return s.afterDecision(r, s.service.Approve(r.ctx(), r.actor, r.Param("id")))
}

func (s *Server) rejectRequest(r *request) error {
	err := s.service.Reject(r.ctx(), r.actor, r.Param("id"), r.field("reason"))
	if status := statusOf(err); status == http.StatusUnprocessableEntity {
		return s.showApproval(r, status, formProblems(err))
	}
	return s.afterDecision(r, err)
}

func (s *Server) withdrawRequest(r *request) error {
	return s.afterDecision(r, s.service.WithdrawApproval(r.ctx(), r.actor, r.Param("id")))
}
