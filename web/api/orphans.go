package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// Orphan is a resource that carries k3yard's label and belongs to no cluster here. Another k3yard may own it.
type Orphan struct {
	Kind      string `json:"kind" enum:"server,load-balancer,volume,ip-address,firewall,placement-group,ssh-key,network,subnetwork,network-interface,disk,resource-group"`
	ID        string `json:"id"`
	Name      string `json:"name"`
	Location  string `json:"location,omitempty"`
	Monthly   string `json:"monthly,omitempty" doc:"Its net list price; left out if that is unknown"`
	Currency  string `json:"currency,omitempty"`
	ClusterID string `json:"clusterID" doc:"The value of its k3yard-cluster label"`
	Cluster   string `json:"cluster,omitempty" doc:"The deleted cluster that had this id, if it is remembered"`
	Kept      bool   `json:"kept" doc:"A volume that was kept when its cluster was deleted"`
	Obstacle  string `json:"obstacle,omitempty" doc:"Why it cannot be deleted now"`
}

type orphansRequest struct {
	Named
	Paging
}

type orphanDeletion struct {
	Named
	Kind    string `path:"kind"`
	ID      string `path:"id"`
	Confirm string `query:"confirm" doc:"Required: the resource's name"`
}

func (h *handlers) routeOrphans() {
	route(h, huma.Operation{
		OperationID: "list-orphans", Method: http.MethodGet, Path: "/accounts/{name}/orphans", Summary: "List labelled resources that belong to no cluster",
	}, func(ctx context.Context, actor service.Actor, in *orphansRequest) (*reply[Page[Orphan]], error) {
		orphans, err := h.service.Orphans(ctx, actor, in.Name)
		return paginate(orphans, &in.Paging, service.Orphan.Key, toOrphan), err
	})
	route(h, huma.Operation{
		OperationID: "delete-orphan", Method: http.MethodDelete, Path: "/accounts/{name}/orphans/{kind}/{id}", Summary: "Delete an orphan",
		DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, actor service.Actor, in *orphanDeletion) (*struct{}, error) {
		return nil, h.service.DeleteOrphan(ctx, actor, in.Name, in.Kind+"/"+in.ID, in.Confirm)
	})
}

func toOrphan(o service.Orphan) Orphan {
	orphan := Orphan{
		Kind: o.Kind.Slug(), ID: o.ID, Name: o.Name, Location: o.Location, Currency: o.Currency,
		ClusterID: o.Owner, Cluster: o.Cluster, Kept: o.Kept, Obstacle: o.Obstacle,
	}
	if o.Currency != "" {
		orphan.Monthly = o.Monthly.StringFixed(2)
	}
	return orphan
}
