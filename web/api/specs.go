package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// Revision is one generation of a cluster's spec.
type Revision struct {
	Generation int64           `json:"generation"`
	Spec       cluster.Spec    `json:"spec"`
	Version    cluster.Version `json:"version" doc:"The release that the cluster ran then, or was to be brought to"`
	By         string          `json:"by,omitempty"`
	At         time.Time       `json:"at,omitzero" required:"false"`
	Diff       string          `json:"diff,omitempty" doc:"From the generation before, in unified form"`
}

type specsRequest struct {
	Named
	Paging
}

type specRequest struct {
	Named
	Generation int64 `path:"generation"`
}

func (h *handlers) routeSpecs() {
	route(h, huma.Operation{OperationID: "list-specs", Method: http.MethodGet, Path: "/clusters/{name}/specs", Summary: "List a cluster's kept specs, newest first"}, h.listSpecs)
	route(h, huma.Operation{OperationID: "get-spec", Method: http.MethodGet, Path: "/clusters/{name}/specs/{generation}", Summary: "Read one generation of a spec"}, h.getSpec)
}

func (h *handlers) listSpecs(ctx context.Context, actor service.Actor, in *specsRequest) (*reply[Page[Revision]], error) {
	revisions, err := h.service.Specs(ctx, actor, in.Name)
	// Cursors must rise while generations fall.
	cursor := func(r *cluster.Revision) string { return fmt.Sprintf("%019d", math.MaxInt64-r.Generation) }
	return paginate(revisions, &in.Paging, cursor, func(r *cluster.Revision) Revision { return Revision(*r) }), err
}

func (h *handlers) getSpec(ctx context.Context, actor service.Actor, in *specRequest) (*reply[Revision], error) {
	revision, err := h.service.Spec(ctx, actor, in.Name, in.Generation)
	if err != nil {
		return nil, err
	}
	return &reply[Revision]{Body: Revision(*revision)}, nil
}
