package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/template"
)

// Template is a spec to start from, with the fields that a member may change.
type Template struct {
	template.Definition
	BuiltIn bool `json:"builtIn,omitempty"`
}

type templateRequest struct {
	Named
	// RawBody goes to the parser that the dashboard uses.
	RawBody []byte `contentType:"application/yaml"`
}

type templateReply struct {
	Status int
	Body   Template
}

func (h *handlers) routeTemplates() {
	const path = "/templates/{name}"
	route(h, huma.Operation{OperationID: "list-templates", Method: http.MethodGet, Path: "/templates", Summary: "List templates"}, h.listTemplates)
	route(h, huma.Operation{OperationID: "get-template", Method: http.MethodGet, Path: path, Summary: "Read a template"}, h.getTemplate)
	route(h, huma.Operation{
		OperationID: "save-template", Method: http.MethodPut, Path: path, Summary: "Create a template or replace it", SkipValidateBody: true,
	}, h.saveTemplate)
	route(h, huma.Operation{OperationID: "delete-template", Method: http.MethodDelete, Path: path, Summary: "Delete a template"},
		func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
			return nil, h.service.DeleteTemplate(ctx, actor, in.Name)
		})

	op := h.api.OpenAPI().Paths[path].Put
	definition := &huma.MediaType{Schema: h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[template.Definition](), true, "")}
	op.RequestBody.Content = map[string]*huma.MediaType{"application/json": definition, "application/yaml": definition}
	op.Responses["201"] = &huma.Response{Description: "Created", Content: op.Responses["200"].Content}
}

func toTemplate(t *template.Template) Template {
	return Template{Definition: t.Definition, BuiltIn: t.BuiltIn}
}

func (h *handlers) listTemplates(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Template]], error) {
	templates, err := h.service.Templates(ctx, actor)
	slices.SortFunc(templates, func(a, b *template.Template) int { return strings.Compare(a.Name, b.Name) })
	return paginate(templates, in, func(t *template.Template) string { return t.Name }, toTemplate), err
}

func (h *handlers) getTemplate(ctx context.Context, actor service.Actor, in *Named) (*reply[Template], error) {
	t, err := h.service.Template(ctx, actor, in.Name)
	if err != nil {
		return nil, err
	}
	return &reply[Template]{Body: toTemplate(t)}, nil
}

func (h *handlers) saveTemplate(ctx context.Context, actor service.Actor, in *templateRequest) (*templateReply, error) {
	t, created, err := h.service.SaveTemplate(ctx, actor, in.Name, in.RawBody)
	if err != nil {
		return nil, err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
	}
	return &templateReply{Status: status, Body: toTemplate(t)}, nil
}
