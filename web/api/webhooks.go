package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/service"
)

// Webhook is a receiver of notifications. Its address is never returned.
type Webhook struct {
	Name      string         `json:"name"`
	Host      string         `json:"host"`
	Format    notify.Format  `json:"format" enum:"json,slack"`
	Team      string         `json:"team,omitempty" doc:"Left out if it is for all teams"`
	Kinds     []notify.Kind  `json:"kinds" nullable:"false"`
	CreatedAt time.Time      `json:"createdAt"`
	Waiting   int            `json:"waiting" doc:"The number of messages not yet delivered"`
	Last      WebhookOutcome `json:"last,omitzero"`
	Secret    string         `json:"secret,omitempty" doc:"The signing secret, only in the answer that adds the webhook"`
}

// WebhookOutcome is how one attempt ended.
type WebhookOutcome notify.Outcome

// NewWebhook leaves required fields to the service, which reports every problem at once.
type NewWebhook struct {
	Name   string        `json:"name,omitempty" doc:"Required"`
	URL    string        `json:"url,omitempty" doc:"Required"`
	Format notify.Format `json:"format,omitempty" doc:"json, the default, or slack"`
	Team   string        `json:"team,omitempty" doc:"The default is all teams"`
	Kinds  []notify.Kind `json:"kinds,omitempty" doc:"Of ready, blocked, degraded, warning, expiring, approval-wanted, overspending and backup-failed. The default is all"`
}

func (h *handlers) routeWebhooks() {
	route(h, huma.Operation{OperationID: "list-webhooks", Method: http.MethodGet, Path: "/webhooks", Summary: "List webhooks"}, h.listWebhooks)
	route(h, huma.Operation{
		OperationID: "add-webhook", Method: http.MethodPost, Path: "/webhooks", Summary: "Add a webhook", DefaultStatus: http.StatusCreated,
	}, h.addWebhook)
	route(h, huma.Operation{
		OperationID: "test-webhook", Method: http.MethodPost, Path: "/webhooks/{name}/test", Summary: "Send a test message",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*reply[WebhookOutcome], error) {
		outcome, err := h.service.TestWebhook(ctx, actor, in.Name)
		return &reply[WebhookOutcome]{Body: WebhookOutcome(outcome)}, err
	})
	route(h, huma.Operation{
		OperationID: "remove-webhook", Method: http.MethodDelete, Path: "/webhooks/{name}", Summary: "Remove a webhook",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*struct{}, error) {
		return nil, h.service.RemoveWebhook(ctx, actor, in.Name)
	})
}

func toWebhook(w service.WebhookInfo) Webhook {
	return Webhook{
		Name: w.Name, Host: w.Host, Format: w.Format, Team: w.Team, Kinds: w.Kinds,
		CreatedAt: w.CreatedAt, Waiting: w.Waiting, Last: WebhookOutcome(w.Last),
	}
}

func (h *handlers) listWebhooks(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Webhook]], error) {
	hooks, err := h.service.Webhooks(ctx, actor)
	return paginate(hooks, in, func(w service.WebhookInfo) string { return w.Name }, toWebhook), err
}

func (h *handlers) addWebhook(ctx context.Context, actor service.Actor, in *struct{ Body NewWebhook }) (*reply[Webhook], error) {
	added, secret, err := h.service.AddWebhook(ctx, actor, service.NewWebhook(in.Body))
	if err != nil {
		return nil, err
	}
	body := toWebhook(added)
	body.Secret = secret
	return &reply[Webhook]{Body: body}, nil
}
