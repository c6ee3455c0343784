package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/outputs"
	"github.com/k3yard/k3yard/internal/service"
)

type outputsRequest struct {
	Named
	Format string `query:"format" doc:"json, which is the default, or ansible for an inventory in YAML"`
}

type outputsReply struct {
	MediaType string `header:"Content-Type"`
	Body      []byte
}

func (h *handlers) routeOutputs() {
	schema := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[outputs.Outputs](), true, "")
	route(h, huma.Operation{
		OperationID: "get-outputs", Method: http.MethodGet, Path: "/clusters/{name}/outputs", Summary: "Read a cluster's addresses, ranges and add-ons",
		Responses: map[string]*huma.Response{"200": {
			Description: "OK", Content: map[string]*huma.MediaType{outputs.JSONType: {Schema: schema}, outputs.AnsibleType: {}},
		}},
	}, h.getOutputs)
}

func (h *handlers) getOutputs(ctx context.Context, actor service.Actor, in *outputsRequest) (*outputsReply, error) {
	file, err := h.service.OutputsFile(ctx, actor, in.Name, in.Format)
	return &outputsReply{MediaType: file.MediaType, Body: file.Content}, err
}
