package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// NewInvitation leaves required fields to the service, which reports every problem at once.
type NewInvitation struct {
	Email string    `json:"email,omitempty" doc:"Required"`
	Admin bool      `json:"admin,omitempty"`
	Team  string    `json:"team,omitempty"`
	Role  team.Role `json:"role,omitempty" doc:"Required with a team: viewer, member or owner"`
}

// Invitation is one that can still be accepted.
type Invitation struct {
	ID string `json:"id"`
	NewInvitation
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
}

// IssuedLink is returned once.
type IssuedLink struct {
	ID      string    `json:"id"`
	Path    string    `json:"path" doc:"Put the dashboard's address in front, and pass it on"`
	URL     string    `json:"url,omitempty" doc:"The whole link, if k3yard runs with a public URL"`
	Expires time.Time `json:"expires"`
}

func (h *handlers) routeLinks() {
	route(h, huma.Operation{
		OperationID: "list-invitations", Method: http.MethodGet, Path: "/invitations", Summary: "List open invitations",
	}, func(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Invitation]], error) {
		invitations, err := h.service.Invitations(ctx, actor)
		return paginate(invitations, in, func(l auth.Link) string { return l.Email }, toInvitation), err
	})
	route(h, huma.Operation{
		OperationID: "invite", Method: http.MethodPost, Path: "/invitations", Summary: "Invite someone", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, in *struct{ Body NewInvitation }) (*reply[IssuedLink], error) {
		return h.toIssuedLink(h.service.Invite(ctx, actor, service.NewInvitation(in.Body)))
	})
	route(h, huma.Operation{
		OperationID: "revoke-invitation", Method: http.MethodDelete, Path: "/invitations/{id}", Summary: "Revoke an invitation",
	}, func(ctx context.Context, actor service.Actor, in *PersonPath) (*struct{}, error) {
		return nil, h.service.RevokeInvitation(ctx, actor, in.ID)
	})
	route(h, huma.Operation{
		OperationID: "reset-password", Method: http.MethodPost, Path: "/people/{id}/reset", Summary: "Reset someone's password", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, in *PersonPath) (*reply[IssuedLink], error) {
		return h.toIssuedLink(h.service.ResetPassword(ctx, actor, in.ID))
	})
}

func toInvitation(l auth.Link) Invitation {
	return Invitation{ID: l.ID, NewInvitation: NewInvitation{Email: l.Email, Admin: l.Admin, Team: l.Team, Role: l.Role}, By: l.By, Expires: l.Expires}
}

func (h *handlers) toIssuedLink(link service.IssuedLink, err error) (*reply[IssuedLink], error) {
	return &reply[IssuedLink]{Body: IssuedLink{ID: link.ID, Path: link.Path(), URL: h.service.Absolute(link.Path()), Expires: link.Expires}}, err
}
