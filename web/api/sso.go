package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// SignInSettings leaves required fields to the service, which reports every problem at once.
type SignInSettings struct {
	Issuer         string         `json:"issuer,omitempty" doc:"Required. Absent from an answer while single sign-on is not set up"`
	ClientID       string         `json:"clientID,omitempty" doc:"Required"`
	ClientSecret   string         `json:"clientSecret,omitempty" writeOnly:"true" doc:"Left out, the one stored for this issuer is kept"`
	PublicURL      string         `json:"publicURL,omitempty" doc:"The dashboard's address in people's browsers. Required unless k3yard runs with a public URL"`
	Domains        []string       `json:"domains,omitempty" doc:"Required: the email domains that may sign in"`
	Scopes         []string       `json:"scopes,omitempty" doc:"Left out, they are chosen from those that the provider offers"`
	GroupsClaim    string         `json:"groupsClaim,omitempty" doc:"groups if left out"`
	Mappings       []GroupMapping `json:"mappings,omitempty" doc:"Required"`
	VouchFor       string         `json:"vouchFor,omitempty" doc:"How long the provider's word lasts: 1m to 30d, and 24h if left out"`
	PasswordSignIn *bool          `json:"passwordSignIn,omitempty" doc:"True if left out"`
	RedirectURL    string         `json:"redirectURL,omitempty" readOnly:"true" doc:"The address to register with the provider"`
	Proven         bool           `json:"proven,omitempty" readOnly:"true" doc:"An admin has signed in with this issuer, client and public URL"`
}

// GroupMapping gives a group either a role in a team, or admin rights.
type GroupMapping struct {
	Group string    `json:"group,omitempty" doc:"Required"`
	Team  string    `json:"team,omitempty"`
	Role  team.Role `json:"role,omitempty" doc:"viewer, member or owner"`
	Admin bool      `json:"admin,omitempty"`
}

func (h *handlers) routeSSO() {
	const path = "/settings/sign-in"
	route(h, huma.Operation{
		OperationID: "get-sign-in-settings", Method: http.MethodGet, Path: path, Summary: "Read the settings of single sign-on",
	}, func(ctx context.Context, actor service.Actor, _ *struct{}) (*reply[SignInSettings], error) {
		return toSignInSettings(h.service.SSOSettings(ctx, actor))
	})
	route(h, huma.Operation{OperationID: "set-sign-in-settings", Method: http.MethodPut, Path: path, Summary: "Set up single sign-on"}, h.setSSO)
	route(h, huma.Operation{
		OperationID: "remove-sign-in-settings", Method: http.MethodDelete, Path: path, Summary: "Switch single sign-on off",
	}, func(ctx context.Context, actor service.Actor, _ *struct{}) (*struct{}, error) {
		return nil, h.service.RemoveSSO(ctx, actor)
	})
}

func (h *handlers) setSSO(ctx context.Context, actor service.Actor, in *struct{ Body SignInSettings }) (*reply[SignInSettings], error) {
	body := in.Body
	request := service.SSORequest{
		Issuer: body.Issuer, ClientID: body.ClientID, ClientSecret: body.ClientSecret, PublicURL: body.PublicURL,
		Domains: body.Domains, Scopes: body.Scopes, GroupsClaim: body.GroupsClaim, VouchFor: body.VouchFor,
		PasswordsOff: body.PasswordSignIn != nil && !*body.PasswordSignIn,
	}
	for _, m := range body.Mappings {
		request.Mappings = append(request.Mappings, idp.Mapping(m))
	}
	return toSignInSettings(h.service.SetSSO(ctx, actor, request))
}

func toSignInSettings(s *idp.Settings, err error) (*reply[SignInSettings], error) {
	if s == nil {
		return &reply[SignInSettings]{Body: SignInSettings{PasswordSignIn: new(true)}}, err
	}
	body := SignInSettings{
		Issuer: s.Issuer, ClientID: s.ClientID, PublicURL: s.PublicURL, Domains: s.Domains, Scopes: s.Scopes, GroupsClaim: s.GroupsClaim,
		VouchFor: s.VouchForText(), PasswordSignIn: new(!s.PasswordsOff), RedirectURL: s.RedirectURL(), Proven: s.Proven,
	}
	for _, m := range s.Mappings {
		body.Mappings = append(body.Mappings, GroupMapping(m))
	}
	return &reply[SignInSettings]{Body: body}, err
}
