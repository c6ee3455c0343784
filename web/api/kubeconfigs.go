package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// NewKubeconfig asks for a kubeconfig.
type NewKubeconfig struct {
	Type string `json:"type,omitempty" doc:"personal, which is the default, or direct"`
	TTL  string `json:"ttl,omitempty" doc:"Such as 8h or 7d. Personal: 30d if left out, at most 365d. Direct: 8h if left out, at most 24h"`
}

// NewKubeconfigForAll asks for one personal kubeconfig that covers all of the caller's clusters.
type NewKubeconfigForAll struct {
	TTL string `json:"ttl,omitempty" doc:"Such as 8h or 7d; 30d if left out, at most 365d"`
}

// Kubeconfig is an issued kubeconfig.
type Kubeconfig struct {
	ID         string    `json:"id,omitempty" doc:"Left out for all clusters at once: each has its own"`
	Expires    time.Time `json:"expires"`
	Kubeconfig string    `json:"kubeconfig"`
}

// HeldKubeconfig is a kubeconfig that someone holds.
type HeldKubeconfig struct {
	ID       string    `json:"id"`
	Cluster  string    `json:"cluster"`
	Type     string    `json:"type" enum:"personal,direct"`
	Holder   string    `json:"holder"`
	TokenID  string    `json:"tokenID,omitempty" doc:"The API token that asked for it, with which it ends"`
	Issued   time.Time `json:"issued"`
	Expires  time.Time `json:"expires"`
	LastUsed time.Time `json:"lastUsed,omitzero" required:"false" doc:"Known for personal ones only"`
}

// ClusterKubeconfigs is a page of one cluster's.
type ClusterKubeconfigs struct {
	Page[HeldKubeconfig]
	Level cluster.Level `json:"level" enum:"read,edit,admin" doc:"What the caller's personal kubeconfigs can do there"`
}

type kubeconfigRequest struct {
	Named
	Body *NewKubeconfig
}

type kubeconfigForAllRequest struct {
	Body *NewKubeconfigForAll
}

type kubeconfigsQuery struct {
	Named
	Paging
}

type kubeconfigPath struct {
	Named
	ID string `path:"id"`
}

func (h *handlers) routeKubeconfigs() {
	route(h, huma.Operation{
		OperationID: "issue-kubeconfig", Method: http.MethodPost, Path: "/clusters/{name}/kubeconfigs", Summary: "Issue a kubeconfig",
		DefaultStatus: http.StatusCreated,
	}, h.issueKubeconfig)
	route(h, huma.Operation{
		OperationID: "list-kubeconfigs", Method: http.MethodGet, Path: "/clusters/{name}/kubeconfigs", Summary: "List who holds a cluster's kubeconfigs",
	}, func(ctx context.Context, actor service.Actor, in *kubeconfigsQuery) (*reply[ClusterKubeconfigs], error) {
		access, err := h.service.ClusterAccess(ctx, actor, in.Name)
		return &reply[ClusterKubeconfigs]{Body: ClusterKubeconfigs{Page: pageOfKubeconfigs(access.Held, &in.Paging).Body, Level: access.Level}}, err
	})
	route(h, huma.Operation{
		OperationID: "revoke-kubeconfig", Method: http.MethodDelete, Path: "/clusters/{name}/kubeconfigs/{id}", Summary: "Revoke a personal kubeconfig",
	}, func(ctx context.Context, actor service.Actor, in *kubeconfigPath) (*struct{}, error) {
		return nil, h.service.RevokeKubeconfig(ctx, actor, in.Name, in.ID)
	})
	route(h, huma.Operation{
		OperationID: "issue-kubeconfig-for-all", Method: http.MethodPost, Path: "/kubeconfigs", Summary: "Issue one kubeconfig for all your clusters",
		DefaultStatus: http.StatusCreated,
	}, h.issueKubeconfigForAll)
	route(h, huma.Operation{
		OperationID: "list-own-kubeconfigs", Method: http.MethodGet, Path: "/kubeconfigs", Summary: "List your kubeconfigs",
	}, func(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[HeldKubeconfig]], error) {
		held, err := h.service.OwnKubeconfigs(ctx, actor)
		return pageOfKubeconfigs(held, in), err
	})
}

func pageOfKubeconfigs(held []service.HeldKubeconfig, paging *Paging) *reply[Page[HeldKubeconfig]] {
	slices.SortFunc(held, func(a, b service.HeldKubeconfig) int { return strings.Compare(a.ID, b.ID) })
	return paginate(held, paging, func(k service.HeldKubeconfig) string { return k.ID }, func(k service.HeldKubeconfig) HeldKubeconfig {
		return HeldKubeconfig{
			ID: k.ID, Cluster: k.Cluster, Type: string(k.Type), Holder: k.HolderName, TokenID: k.Holder.TokenID,
			Issued: k.Issued, Expires: k.Expires, LastUsed: k.LastUsed,
		}
	})
}

func kubeconfigTTL(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	ttl, err := cluster.ParseDuration(text)
	if err != nil {
		return 0, cluster.Problems{{Location: "ttl", Message: err.Error()}}
	}
	return ttl, nil
}

func issuedKubeconfig(issued service.Kubeconfig, err error) (*reply[Kubeconfig], error) {
	return &reply[Kubeconfig]{Body: Kubeconfig{ID: issued.ID, Expires: issued.Expires, Kubeconfig: string(issued.File)}}, err
}

func (h *handlers) issueKubeconfig(ctx context.Context, actor service.Actor, in *kubeconfigRequest) (*reply[Kubeconfig], error) {
	body := cmp.Or(in.Body, &NewKubeconfig{})
	ttl, err := kubeconfigTTL(body.TTL)
	if err != nil {
		return nil, err
	}
	return issuedKubeconfig(h.service.IssueKubeconfig(ctx, actor, in.Name, service.KubeconfigRequest{Type: service.KubeconfigType(body.Type), TTL: ttl}))
}

func (h *handlers) issueKubeconfigForAll(ctx context.Context, actor service.Actor, in *kubeconfigForAllRequest) (*reply[Kubeconfig], error) {
	ttl, err := kubeconfigTTL(cmp.Or(in.Body, &NewKubeconfigForAll{}).TTL)
	if err != nil {
		return nil, err
	}
	return issuedKubeconfig(h.service.IssueKubeconfigForAll(ctx, actor, ttl))
}
