package api

import (
	"context"
	"net/http"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/specdoc"
)

const specSchemaPath = "/schemas/cluster.json"

// Router answers everything under /api.
type Router struct {
	mux    *http.ServeMux
	routes []string
}

// HandleFunc adds a route.
func (r *Router) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	r.routes = append(r.routes, pattern)
	r.mux.HandleFunc(pattern, handler)
}

// Routes lists each pattern, whether or not the description has it.
func (r *Router) Routes() []string { return slices.Clone(r.routes) }

func (r *Router) ServeHTTP(w http.ResponseWriter, request *http.Request) { r.mux.ServeHTTP(w, request) }

type schemaFile struct {
	MediaType    string `header:"Content-Type"`
	CacheControl string `header:"Cache-Control"`
	// AllowOrigin lets editors that run in a browser fetch it.
	AllowOrigin string `header:"Access-Control-Allow-Origin"`
	Body        []byte
}

// routeSpecSchema comes before the middleware that asks for a token, which holds only for later routes.
func (h *handlers) routeSpecSchema() {
	huma.Register(h.api, huma.Operation{
		OperationID: "get-spec-schema", Method: http.MethodGet, Path: specSchemaPath, Summary: "Read the JSON Schema of the cluster spec, for editors",
		Security:  []map[string][]string{},
		Responses: map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"application/json": {Schema: &huma.Schema{Type: huma.TypeObject}}}}},
	}, func(context.Context, *struct{}) (*schemaFile, error) {
		schema, err := specdoc.Schema()
		return &schemaFile{MediaType: "application/json", CacheControl: "no-cache", AllowOrigin: "*", Body: schema}, err
	})
}

// describeErrors gives every operation its error answers, which huma leaves out of one that has several others.
func (h *handlers) describeErrors() {
	problem := map[string]*huma.MediaType{"application/problem+json": h.described(reflect.TypeFor[huma.ErrorModel]())}
	for _, item := range h.api.OpenAPI().Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil {
				continue
			}
			op.Responses["default"] = &huma.Response{Description: "An error. A 422 has every problem in errors", Content: problem}
			if op.Security == nil {
				op.Responses["401"] = &huma.Response{Description: "The token is missing, unknown or has ended", Content: problem}
			}
		}
	}
}

// refuseStrayDryRun keeps a route that has no dry run from doing for real what was only asked about.
func (h *handlers) refuseStrayDryRun(ctx huma.Context, next func(huma.Context)) {
	const name = "dryRun"
	address := ctx.URL()
	asked := address.Query().Has(name) && ctx.Query(name) != "false" && ctx.Method() != http.MethodGet
	if asked && !slices.ContainsFunc(ctx.Operation().Parameters, func(p *huma.Param) bool { return p.Name == name }) {
		_ = huma.WriteErr(h.api, ctx, http.StatusUnprocessableEntity, "The request has 1 problem.",
			&huma.ErrorDetail{Location: name, Message: "This route has no dry run. Nothing was done."})
		return
	}
	next(ctx)
}
