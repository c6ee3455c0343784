package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// NewKubeconfig asks for a kubeconfig.
type NewKubeconfig struct {
	Type string `json:"type,omitempty" doc:"direct"`
	TTL  string `json:"ttl,omitempty" doc:"Such as 30m or 8h; at most 24h, and 8h if left out"`
}

// Kubeconfig is an issued kubeconfig.
type Kubeconfig struct {
	ID         string    `json:"id"`
	Expires    time.Time `json:"expires"`
	Kubeconfig string    `json:"kubeconfig"`
}

type kubeconfigRequest struct {
	Named
	Body NewKubeconfig
}

func (h *handlers) routeKubeconfigs() {
	route(h, huma.Operation{
		OperationID: "issue-kubeconfig", Method: http.MethodPost, Path: "/clusters/{name}/kubeconfigs", Summary: "Issue a kubeconfig",
		DefaultStatus: http.StatusCreated,
	}, h.issueKubeconfig)
}

func (h *handlers) issueKubeconfig(ctx context.Context, actor service.Actor, in *kubeconfigRequest) (*reply[Kubeconfig], error) {
	request := service.KubeconfigRequest{Type: service.KubeconfigType(in.Body.Type)}
	if in.Body.TTL != "" {
		var err error
		if request.TTL, err = cluster.ParseDuration(in.Body.TTL); err != nil {
			return nil, cluster.Problems{{Location: "ttl", Message: err.Error()}}
		}
	}
	issued, err := h.service.IssueKubeconfig(ctx, actor, in.Name, request)
	return &reply[Kubeconfig]{Body: Kubeconfig{ID: issued.ID, Expires: issued.Expires, Kubeconfig: string(issued.File)}}, err
}
