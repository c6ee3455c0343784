// Package api is the JSON API. It takes bearer tokens only, never cookies, so
// a browser cannot be made to call it.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/logging"
	"github.com/k3yard/k3yard/internal/service"
)

const prefix = "/api/v1"

type handlers struct {
	api     huma.API
	service *service.Service
	log     *slog.Logger
}

type actorKey struct{}

// New returns the handler for everything under /api.
func New(svc *service.Service, log *slog.Logger) *Router {
	config := huma.DefaultConfig("k3yard", "v1")
	config.Servers = []*huma.Server{{URL: prefix}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	// The docs page would load scripts from another host, and the hooks add a field to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[cluster.Setting](), reflect.TypeFor[setting]())
	config.Transformers = []huma.Transformer{tidyErrors}

	router := &Router{mux: http.NewServeMux()}
	h := &handlers{api: humago.NewWithPrefix(router, prefix, config), service: svc, log: log}
	h.routeSpecSchema()
	h.api.UseMiddleware(h.authenticate, h.refuseStrayDryRun)
	h.routeAccounts()
	h.routeClusters()
	h.routeOutputs()
	h.routeKubeconfigs()
	h.routePasswords()
	h.routeWayOut()
	h.routeTokenRotation()
	h.routeTeams()
	h.routeSecrets()
	h.routePeople()
	h.routeTokens()
	h.routeSSO()
	h.routeTemplates()
	h.routeApprovals()
	h.routeQuickStart()
	h.routeImports()
	h.routeCosts()
	h.routeExpiry()
	h.routeWebhooks()
	h.routeOwnBackups()
	h.routeAudit()
	h.routeReview()
	h.routeStorages()
	h.routeSnapshots()
	h.routeRestore()
	h.routeArchives()
	h.describeErrors()
	router.mux.HandleFunc("/", noSuchRoute(router.mux))
	return router
}

// route registers a handler that takes the acting person and returns the service's errors.
func route[In, Out any](h *handlers, op huma.Operation, handle func(context.Context, service.Actor, *In) (*Out, error)) {
	huma.Register(h.api, op, func(ctx context.Context, in *In) (*Out, error) {
		actor, _ := ctx.Value(actorKey{}).(service.Actor)
		out, err := handle(ctx, actor, in)
		if err != nil {
			return nil, h.problem(ctx, op.OperationID, err)
		}
		return out, nil
	})
}

func (h *handlers) authenticate(ctx huma.Context, next func(huma.Context)) {
	ctx.SetHeader("Cache-Control", "no-store")
	scheme, token, _ := strings.Cut(ctx.Header("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	from, _, _ := net.SplitHostPort(ctx.RemoteAddr())
	actor, err := h.service.ActorForToken(ctx.Context(), strings.TrimSpace(token), from)
	if err != nil {
		refusal := h.problem(ctx.Context(), ctx.Operation().OperationID, err)
		ctx.SetHeader("WWW-Authenticate", "Bearer")
		_ = huma.WriteErr(h.api, ctx, refusal.Status, refusal.Detail)
		return
	}
	next(huma.WithValue(ctx, actorKey{}, actor))
}

func (h *handlers) problem(ctx context.Context, operation string, err error) *huma.ErrorModel {
	if problems, ok := errors.AsType[cluster.Problems](err); ok {
		model := errorModel(http.StatusUnprocessableEntity, "The request has "+cluster.Count(len(problems), "problem")+".")
		for _, p := range problems {
			message := p.Message
			if p.Location == "" {
				message, p.Location = p.String(), "body"
			}
			model.Errors = append(model.Errors, &huma.ErrorDetail{Location: p.Location, Message: message})
		}
		return model
	}
	if refusal, ok := service.RefusalIn(err); ok {
		return errorModel(refusal.Kind.HTTPStatus(), refusal.Message)
	}
	if !errors.Is(err, context.Canceled) {
		h.log.ErrorContext(ctx, "API request failed", "operation", operation, "error", err)
	}
	return errorModel(http.StatusInternalServerError, "k3yard could not do this. Its log has the reason.")
}

func errorModel(status int, detail string) *huma.ErrorModel {
	return &huma.ErrorModel{Status: status, Title: http.StatusText(status), Detail: detail}
}

// requestInstance is the request's id in the form of a problem's instance, which is a URI.
func requestInstance(ctx context.Context) string {
	if id := logging.RequestID(ctx); id != "" {
		return "urn:k3yard:request:" + id
	}
	return ""
}

// tidyErrors gives huma's own findings the form of the service's. It drops the
// values that huma would echo, since one may be a token.
func tidyErrors(ctx huma.Context, _ string, body any) (any, error) {
	if model, ok := body.(*huma.ErrorModel); ok {
		model.Instance = requestInstance(ctx.Context())
		for _, detail := range model.Errors {
			detail.Value = nil
			for _, part := range []string{"body.", "query."} {
				detail.Location = strings.TrimPrefix(detail.Location, part)
			}
		}
	}
	return body, nil
}

// noSuchRoute answers in the API's own form where the router would answer in plain text.
func noSuchRoute(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		model := errorModel(http.StatusNotFound, "There is no such route. "+prefix+"/openapi.json lists them.")
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method) {
				w.Header().Add("Allow", method)
				model = errorModel(http.StatusMethodNotAllowed, "This route does not take "+r.Method+".")
			}
		}
		model.Instance = requestInstance(r.Context())
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(model.Status)
		_ = json.NewEncoder(w).Encode(model)
	}
}
