package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

type clusterReply struct {
	ETag string `header:"ETag"`
	Body Cluster
}

type logRequest struct {
	Named
	After uint64 `query:"after" doc:"The seq of the last line that the caller has"`
}

func (h *handlers) routeClusters() {
	action := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/clusters/{name}" + path, Summary: summary, DefaultStatus: http.StatusAccepted}
	}
	route(h, huma.Operation{OperationID: "list-clusters", Method: http.MethodGet, Path: "/clusters", Summary: "List clusters"}, h.listClusters)
	route(h, huma.Operation{OperationID: "get-cluster", Method: http.MethodGet, Path: "/clusters/{name}", Summary: "Read a cluster"}, h.getCluster)
	route(h, huma.Operation{OperationID: "get-cluster-log", Method: http.MethodGet, Path: "/clusters/{name}/log", Summary: "Read a cluster's log"}, h.getLog)
	h.routeApply()
	h.routeDeletion()
	h.routeCatalogue()
	h.routeSites()
	route(h, action("pause-cluster", http.MethodPost, "/pause", "Cancel what is under way, and only observe from then on"), func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.PauseCluster(ctx, actor, in.Name)
	})
	route(h, action("retry-cluster", http.MethodPost, "/retry", "Resume, and try blocked steps again"), func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.RetryCluster(ctx, actor, in.Name)
	})
	route(h, huma.Operation{
		OperationID: "forget-cluster", Method: http.MethodPost, Path: "/clusters/{name}/forget", Summary: "Give up deleting a cluster whose token is refused",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.ForgetCluster(ctx, actor, in.Name)
	})
	h.routeNodes()
	h.routeAddons()
}

func (h *handlers) listClusters(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Cluster]], error) {
	clusters, err := h.service.Clusters(ctx, actor)
	return paginate(clusters, in, service.ClusterInfo.Name, toCluster), err
}

func (h *handlers) getCluster(ctx context.Context, actor service.Actor, in *Named) (*clusterReply, error) {
	c, err := h.service.Cluster(ctx, actor, in.Name)
	if err != nil {
		return nil, err
	}
	return &clusterReply{ETag: entityTag(c), Body: toCluster(c)}, nil
}

func (h *handlers) getLog(ctx context.Context, actor service.Actor, in *logRequest) (*reply[Page[cluster.LogLine]], error) {
	lines, err := h.service.ClusterLog(ctx, actor, in.Name, in.After)
	return &reply[Page[cluster.LogLine]]{Body: Page[cluster.LogLine]{Items: append([]cluster.LogLine{}, lines...)}}, err
}
