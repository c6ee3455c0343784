package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// Extension says by how much to put a cluster's end off.
type Extension struct {
	By string `json:"by,omitempty" doc:"Such as 8h or 7d. The default is the cluster's lifetime, as far as the team's maximum allows"`
}

type extendRequest struct {
	Named
	Body *Extension
}

func (h *handlers) routeExpiry() {
	route(h, huma.Operation{
		OperationID: "extend-cluster", Method: http.MethodPost, Path: "/clusters/{name}/extend", Summary: "Put a cluster's expiry off",
	}, h.extendCluster)
}

func (h *handlers) extendCluster(ctx context.Context, actor service.Actor, in *extendRequest) (*reply[Cluster], error) {
	var by string
	if in.Body != nil {
		by = in.Body.By
	}
	c, err := h.service.ExtendCluster(ctx, actor, in.Name, by)
	if err != nil {
		return nil, err
	}
	return &reply[Cluster]{Body: toCluster(c)}, nil
}
