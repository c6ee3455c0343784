package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// DetachedCluster is a cluster that runs on in an account without k3yard.
type DetachedCluster struct {
	ID        string `json:"id" doc:"The value of its k3yard-cluster label"`
	Name      string `json:"name"`
	Team      string `json:"team"`
	Listed    bool   `json:"listed" doc:"False if the project cannot be listed. The cluster may then be gone, and nothing is counted"`
	Resources int    `json:"resources" doc:"All that carries its id"`
	Machines  int    `json:"machines" doc:"The servers or hosts among the resources"`
	Monthly   string `json:"monthly,omitempty" doc:"The net list price of its servers, load balancers and volumes"`
	Currency  string `json:"currency,omitempty"`
	Unknown   bool   `json:"unknown,omitempty" doc:"The amount leaves out what has no known price"`
}

type detachedRequest struct {
	Named
	Paging
}

func (h *handlers) routeDetached() {
	route(h, huma.Operation{
		OperationID: "list-detached-clusters", Method: http.MethodGet, Path: "/accounts/{name}/detached", Summary: "List the detached clusters of which something is left",
	}, func(ctx context.Context, actor service.Actor, in *detachedRequest) (*reply[Page[DetachedCluster]], error) {
		detached, err := h.service.DetachedClusters(ctx, actor, in.Name)
		return paginate(detached, &in.Paging, service.DetachedCluster.Key, toDetachedCluster), err
	})
}

func toDetachedCluster(d service.DetachedCluster) DetachedCluster {
	detached := DetachedCluster{
		ID: d.ID, Name: d.Name, Team: d.Team, Listed: d.Listed, Resources: d.Resources, Machines: d.Machines,
		Currency: d.Bill.Currency, Unknown: d.Bill.Total.Unknown,
	}
	if d.Bill.Currency != "" {
		detached.Monthly = d.Bill.Total.Monthly.StringFixed(2)
	}
	return detached
}
