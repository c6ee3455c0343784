package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/service"
)

// Approval is a spec that is over a limit of its team, and an admin's answer to it.
type Approval struct {
	ID          string        `json:"id"`
	State       ledger.State  `json:"state" enum:"pending,approved,rejected,withdrawn,expired,failed"`
	Spec        cluster.Spec  `json:"spec" doc:"With every default filled in"`
	Companion   *cluster.Spec `json:"companion,omitempty" doc:"The quick start's second cluster. The cost is then for both"`
	Version     string        `json:"version"`
	Generation  int64         `json:"generation,omitempty" doc:"The one that an edit was made from"`
	Diff        string        `json:"diff,omitempty" doc:"What an edit changes, in unified form"`
	Destroys    []string      `json:"destroys,omitempty" doc:"As the requester has confirmed it"`
	LostVolumes []string      `json:"lostVolumes,omitempty"`
	Cost        Cost          `json:"cost"`
	Overruns    []string      `json:"overruns" nullable:"false" doc:"As they were at the time of the request"`
	RequestedBy string        `json:"requestedBy"`
	RequestedAt time.Time     `json:"requestedAt"`
	Expires     time.Time     `json:"expires"`
	DecidedBy   string        `json:"decidedBy,omitempty"`
	DecidedAt   time.Time     `json:"decidedAt,omitzero" required:"false"`
	Reason      string        `json:"reason,omitempty"`
	MayDecide   bool          `json:"mayDecide" doc:"The caller may approve or reject it now"`
	MayWithdraw bool          `json:"mayWithdraw"`
}

// Rejection turns a request down.
type Rejection struct {
	Reason string `json:"reason,omitempty" doc:"Required"`
}

type approvalRequest struct {
	Named
	Conditions
	Consent
	RawBody []byte `contentType:"application/yaml"`
}

type approvalsRequest struct {
	Paging
	State ledger.State `query:"state" enum:"pending,approved,rejected,withdrawn,expired,failed"`
}

type approvalPath struct {
	ID string `path:"id"`
}

type rejectRequest struct {
	ID   string `path:"id"`
	Body Rejection
}

func (h *handlers) routeApprovals() {
	const path = "/clusters/{name}/approvals"
	route(h, huma.Operation{
		OperationID: "request-approval", Method: http.MethodPost, Path: path, Summary: "Ask an admin to approve a spec that is over a limit",
		DefaultStatus: http.StatusCreated, MaxBodyBytes: cluster.MaxSpecBytes, SkipValidateBody: true,
	}, h.requestApproval)
	h.takesSpec(h.api.OpenAPI().Paths[path].Post)

	route(h, huma.Operation{OperationID: "list-approvals", Method: http.MethodGet, Path: "/approvals", Summary: "List requests for approval, newest first"}, h.listApprovals)
	route(h, huma.Operation{OperationID: "get-approval", Method: http.MethodGet, Path: "/approvals/{id}", Summary: "Read a request"},
		func(ctx context.Context, actor service.Actor, in *approvalPath) (*reply[Approval], error) {
			return h.approvalAfter(ctx, actor, in.ID, nil)
		})
	decision := func(verb, summary string) huma.Operation {
		return huma.Operation{OperationID: verb + "-request", Method: http.MethodPost, Path: "/approvals/{id}/" + verb, Summary: summary}
	}
	route(h, decision("approve", "Approve a request, which applies its spec"), func(ctx context.Context, actor service.Actor, in *approvalPath) (*reply[Approval], error) {
		return h.approvalAfter(ctx, actor, in.ID, h.service.Approve(ctx, actor, in.ID))
	})
	route(h, decision("reject", "Reject a request"), func(ctx context.Context, actor service.Actor, in *rejectRequest) (*reply[Approval], error) {
		return h.approvalAfter(ctx, actor, in.ID, h.service.Reject(ctx, actor, in.ID, in.Body.Reason))
	})
	route(h, decision("withdraw", "Take a request back"), func(ctx context.Context, actor service.Actor, in *approvalPath) (*reply[Approval], error) {
		return h.approvalAfter(ctx, actor, in.ID, h.service.WithdrawApproval(ctx, actor, in.ID))
	})
}

func (h *handlers) requestApproval(ctx context.Context, actor service.Actor, in *approvalRequest) (*reply[Approval], error) {
	doc, err := parseNamed(in.RawBody, in.Name)
	if err != nil {
		return nil, err
	}
	expect := in.precondition()
	expect.Confirm = in.confirmation()
	id, err := h.service.RequestApproval(ctx, actor, doc, expect)
	return h.approvalAfter(ctx, actor, id, withAdvice(err))
}

func (h *handlers) listApprovals(ctx context.Context, actor service.Actor, in *approvalsRequest) (*reply[Page[Approval]], error) {
	all, err := h.service.Approvals(ctx, actor)
	all = slices.DeleteFunc(all, func(a service.ApprovalInfo) bool { return in.State != "" && a.State != in.State })
	// Cursors must rise while times fall.
	cursor := func(a service.ApprovalInfo) string {
		return fmt.Sprintf("%019d", math.MaxInt64-a.RequestedAt.UnixNano())
	}
	return paginate(all, &in.Paging, cursor, toApproval), err
}

// approvalAfter answers with the request, unless what was done to it failed.
func (h *handlers) approvalAfter(ctx context.Context, actor service.Actor, id string, failure error) (*reply[Approval], error) {
	if failure != nil {
		return nil, failure
	}
	a, err := h.service.Approval(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	return &reply[Approval]{Body: toApproval(a)}, nil
}

func toApproval(a service.ApprovalInfo) Approval {
	var companion *cluster.Spec
	if a.Companion != nil {
		companion = &a.Companion.Spec
	}
	return Approval{
		Companion: companion, ID: a.ID, State: a.State, Spec: a.Spec, Version: string(a.Version), Generation: a.Generation, Diff: a.Diff, Overruns: a.Overruns,
		Cost:     toCost(plan.Estimate{Bill: a.Bill, MonthlyMax: a.MonthlyMax, MaxUnknown: a.MaxUnknown}),
		Destroys: a.Destroys, LostVolumes: a.LostVolumes, MayDecide: a.MayDecide, MayWithdraw: a.MayWithdraw,
		RequestedBy: a.RequestedBy, RequestedAt: a.RequestedAt, Expires: a.Expires, DecidedBy: a.DecidedBy, DecidedAt: a.DecidedAt, Reason: a.Reason,
	}
}
