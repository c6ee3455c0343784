package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// ListedToken is a program's credential, without its secret.
type ListedToken struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Person    string    `json:"person,omitempty"`
	Team      string    `json:"team,omitempty"`
	Role      string    `json:"role,omitempty"`
	Admin     bool      `json:"admin,omitempty" doc:"True for the bootstrap token"`
	Template  string    `json:"template,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	CreatedBy string    `json:"createdBy,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
	LastUsed  time.Time `json:"lastUsed,omitzero" doc:"To within five minutes"`
	Ended     bool      `json:"ended,omitempty" doc:"True for a team's token whose creator is no longer an active owner of the team. It does not work"`
}

// NewAPIToken leaves required fields to the service, which reports every problem at once.
type NewAPIToken struct {
	Name         string `json:"name,omitempty" doc:"Required"`
	Role         string `json:"role,omitempty" doc:"Required for a team's token: viewer, member or owner"`
	ExpiresAfter string `json:"expiresAfter,omitempty" doc:"Such as 12h or 30d; at most 365d, and 90d if left out. Cut short to the end of the token that asks"`
	Template     string `json:"template,omitempty" doc:"Limits the token to this template and the clusters that it makes"`
}

// IssuedAPIToken is the only answer that holds a token's secret.
type IssuedAPIToken struct {
	ListedToken
	Token string `json:"token"`
}

type listTokensRequest struct {
	Paging
	All bool `query:"all" doc:"For an admin: the tokens of every person and team"`
}

type listTeamTokensRequest struct {
	Named
	Paging
}

type createTeamTokenRequest struct {
	Named
	Body NewAPIToken
}

type revokeTokenRequest struct {
	ID string `path:"id"`
}

type revokeTeamTokenRequest struct {
	Named
	ID string `path:"id"`
}

func (h *handlers) routeTokens() {
	route(h, huma.Operation{OperationID: "list-tokens", Method: http.MethodGet, Path: "/tokens", Summary: "List your API tokens"}, h.listTokens)
	route(h, huma.Operation{
		OperationID: "create-token", Method: http.MethodPost, Path: "/tokens", Summary: "Create an API token with your rights", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, in *struct{ Body NewAPIToken }) (*reply[IssuedAPIToken], error) {
		return issuedAPIToken(h.service.CreateOwnToken(ctx, actor, in.Body.request()))
	})
	route(h, huma.Operation{
		OperationID: "revoke-token", Method: http.MethodDelete, Path: "/tokens/{id}", Summary: "Revoke one of your API tokens or, as an admin, any",
	}, func(ctx context.Context, actor service.Actor, in *revokeTokenRequest) (*struct{}, error) {
		return nil, h.service.RevokeToken(ctx, actor, in.ID)
	})
	route(h, huma.Operation{
		OperationID: "list-team-tokens", Method: http.MethodGet, Path: "/teams/{name}/tokens", Summary: "List a team's API tokens",
	}, func(ctx context.Context, actor service.Actor, in *listTeamTokensRequest) (*reply[Page[ListedToken]], error) {
		tokens, err := h.service.TeamTokens(ctx, actor, in.Name)
		return paginate(tokens, &in.Paging, service.TokenInfo.SortKey, toAPIToken), err
	})
	route(h, huma.Operation{
		OperationID: "create-team-token", Method: http.MethodPost, Path: "/teams/{name}/tokens", Summary: "Create an API token for a team",
		DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, in *createTeamTokenRequest) (*reply[IssuedAPIToken], error) {
		return issuedAPIToken(h.service.CreateTeamToken(ctx, actor, in.Name, in.Body.request()))
	})
	route(h, huma.Operation{
		OperationID: "revoke-team-token", Method: http.MethodDelete, Path: "/teams/{name}/tokens/{id}", Summary: "Revoke a team's API token",
	}, func(ctx context.Context, actor service.Actor, in *revokeTeamTokenRequest) (*struct{}, error) {
		return nil, h.service.RevokeTeamToken(ctx, actor, in.Name, in.ID)
	})
}

func (t NewAPIToken) request() service.NewToken {
	return service.NewToken{Name: t.Name, Role: team.Role(t.Role), ExpiresAfter: t.ExpiresAfter, Template: t.Template}
}

func toAPIToken(t service.TokenInfo) ListedToken {
	return ListedToken{
		ID: t.ID, Name: t.Name, Person: t.Person, Team: t.Team, Role: string(t.Role), Admin: t.Admin, Template: t.Template,
		CreatedAt: t.CreatedAt, CreatedBy: t.CreatedBy, Expires: t.Expires, LastUsed: t.LastUsed, Ended: t.Ended,
	}
}

func issuedAPIToken(issued service.IssuedToken, err error) (*reply[IssuedAPIToken], error) {
	return &reply[IssuedAPIToken]{Body: IssuedAPIToken{ListedToken: toAPIToken(issued.TokenInfo), Token: issued.Secret}}, err
}

func (h *handlers) listTokens(ctx context.Context, actor service.Actor, in *listTokensRequest) (*reply[Page[ListedToken]], error) {
	list := h.service.OwnTokens
	if in.All {
		list = h.service.AllTokens
	}
	tokens, err := list(ctx, actor)
	return paginate(tokens, &in.Paging, service.TokenInfo.SortKey, toAPIToken), err
}
