package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// QuickStarted holds the quick start's two clusters.
type QuickStarted struct {
	Server   Cluster `json:"server" doc:"It runs Rancher"`
	Workload Cluster `json:"workload"`
}

type quickStartRequest struct {
	DryRun bool `query:"dryRun" doc:"Only say what would be created, and at what price"`
	Body   cluster.QuickStart
}

type quickStartReply struct {
	Status int
	// Body is a QuickStarted, or a DryRun.
	Body any
}

func (h *handlers) routeQuickStart() {
	const path = "/quick-start"
	route(h, huma.Operation{
		OperationID: "quick-start", Method: http.MethodPost, Path: path, DefaultStatus: http.StatusAccepted,
		Summary: "Create a Rancher server, and a workload cluster with a Windows worker that is registered in it",
	}, h.quickStart)
	op := h.api.OpenAPI().Paths[path].Post
	h.answersAsEdit(op)
	op.Responses["202"].Content["application/json"] = h.described(reflect.TypeFor[QuickStarted]())

	route(h, huma.Operation{
		OperationID: "request-quick-start", Method: http.MethodPost, Path: path + "/approvals", DefaultStatus: http.StatusCreated,
		Summary: "Ask an admin to approve a quick start that is over a limit",
	}, func(ctx context.Context, actor service.Actor, in *struct{ Body cluster.QuickStart }) (*reply[Approval], error) {
		id, err := h.service.RequestQuickStart(ctx, actor, in.Body)
		return h.approvalAfter(ctx, actor, id, err)
	})
}

func (h *handlers) quickStart(ctx context.Context, actor service.Actor, in *quickStartRequest) (*quickStartReply, error) {
	if in.DryRun {
		preview, err := h.service.PreviewQuickStart(ctx, actor, in.Body)
		return &quickStartReply{Status: http.StatusOK, Body: toDryRun(preview)}, cmp.Or(err, preview.Problems.Err())
	}
	both, err := h.service.CreateQuickStart(ctx, actor, in.Body)
	if err != nil {
		return nil, err
	}
	return &quickStartReply{Status: http.StatusAccepted, Body: QuickStarted{Server: toCluster(both[0]), Workload: toCluster(both[1])}}, nil
}
