package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// Secret is one of a team's secrets. Its value is never returned.
type Secret struct {
	Name    string               `json:"name"`
	SavedBy string               `json:"savedBy"`
	SavedAt time.Time            `json:"savedAt"`
	UsedBy  []service.SecretUser `json:"usedBy" nullable:"false" doc:"The clusters that name it, and what a new value does in each"`
}

// SecretValue leaves its check to the service.
type SecretValue struct {
	Value string `json:"value,omitempty" doc:"Required. Text of at most 64 KiB. Spaces and line breaks around a single line are dropped"`
}

// SecretPath names one secret of one team.
type SecretPath struct {
	Named
	Secret string `path:"secret"`
}

type secretsRequest struct {
	Named
	Paging
}

type saveSecretRequest struct {
	SecretPath
	Body SecretValue
}

type savedSecret struct {
	Status int
	Body   Secret
}

func (h *handlers) routeSecrets() {
	const secrets = "/teams/{name}/secrets"
	route(h, huma.Operation{OperationID: "list-secrets", Method: http.MethodGet, Path: secrets, Summary: "List a team's secrets"}, h.listSecrets)
	route(h, huma.Operation{
		OperationID: "save-secret", Method: http.MethodPut, Path: secrets + "/{secret}", Summary: "Add a secret, or replace its value",
		Description: "Answers 201 for a new secret. The clusters that name the secret take up a new value at once. The same value again changes nothing.",
	}, h.saveSecret)
	responses := h.api.OpenAPI().Paths[secrets+"/{secret}"].Put.Responses
	responses["201"] = &huma.Response{Description: "Created", Content: responses["200"].Content}
	route(h, huma.Operation{
		OperationID: "delete-secret", Method: http.MethodDelete, Path: secrets + "/{secret}", Summary: "Delete a secret that no cluster names",
	}, func(ctx context.Context, actor service.Actor, in *SecretPath) (*struct{}, error) {
		return nil, h.service.DeleteSecret(ctx, actor, in.Name, in.Secret)
	})
}

func toSecret(s service.SecretInfo) Secret {
	return Secret{Name: string(s.Name), SavedBy: s.SavedBy, SavedAt: s.SavedAt, UsedBy: s.UsedBy}
}

func (h *handlers) listSecrets(ctx context.Context, actor service.Actor, in *secretsRequest) (*reply[Page[Secret]], error) {
	secrets, err := h.service.TeamSecrets(ctx, actor, in.Name)
	return paginate(secrets, &in.Paging, func(s service.SecretInfo) string { return string(s.Name) }, toSecret), err
}

func (h *handlers) saveSecret(ctx context.Context, actor service.Actor, in *saveSecretRequest) (*savedSecret, error) {
	info, added, err := h.service.SaveSecret(ctx, actor, in.Name, service.NewSecret{Name: in.Secret, Value: in.Body.Value})
	saved := &savedSecret{Status: http.StatusOK, Body: toSecret(info)}
	if added {
		saved.Status = http.StatusCreated
	}
	return saved, err
}
