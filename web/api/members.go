package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// Member is a person in a team.
type Member struct {
	ID       string    `json:"id"`
	Email    string    `json:"email"`
	Role     team.Role `json:"role"`
	SSO      bool      `json:"sso" doc:"The role comes from their groups at the identity provider"`
	Disabled bool      `json:"disabled"`
}

// MemberRole leaves its check to the service.
type MemberRole struct {
	Role team.Role `json:"role,omitempty" doc:"Required: viewer, member or owner"`
}

// NewMember names someone who has an account.
type NewMember struct {
	Email string `json:"email,omitempty" doc:"Required"`
	MemberRole
}

// MemberPath names one person in one team.
type MemberPath struct {
	Named
	ID string `path:"id"`
}

type membersRequest struct {
	Named
	Paging
}

type addMemberRequest struct {
	Named
	Body NewMember
}

type memberRoleRequest struct {
	MemberPath
	Body MemberRole
}

func (h *handlers) routeMembers() {
	const members = "/teams/{name}/members"
	route(h, huma.Operation{OperationID: "list-members", Method: http.MethodGet, Path: members, Summary: "List a team's people"}, h.listMembers)
	route(h, huma.Operation{
		OperationID: "add-member", Method: http.MethodPost, Path: members, Summary: "Add someone to a team", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, actor service.Actor, in *addMemberRequest) (*reply[Member], error) {
		member, err := h.service.AddMember(ctx, actor, in.Name, in.Body.Email, in.Body.Role)
		return &reply[Member]{Body: Member(member)}, err
	})
	route(h, huma.Operation{
		OperationID: "set-member-role", Method: http.MethodPut, Path: members + "/{id}", Summary: "Change a member's role",
	}, func(ctx context.Context, actor service.Actor, in *memberRoleRequest) (*struct{}, error) {
		return nil, h.service.SetRole(ctx, actor, in.Name, in.ID, in.Body.Role)
	})
	route(h, huma.Operation{
		OperationID: "remove-member", Method: http.MethodDelete, Path: members + "/{id}", Summary: "Take someone out of a team, and list what to rotate",
	}, func(ctx context.Context, actor service.Actor, in *MemberPath) (*reply[service.Departure], error) {
		departure, err := h.service.RemoveMember(ctx, actor, in.Name, in.ID)
		return &reply[service.Departure]{Body: departure}, err
	})
	route(h, huma.Operation{OperationID: "list-departures", Method: http.MethodGet, Path: "/departures", Summary: "List who has left"}, h.listDepartures)
	route(h, huma.Operation{
		OperationID: "get-departure", Method: http.MethodGet, Path: "/departures/{id}", Summary: "Read what to rotate after someone has left",
	}, func(ctx context.Context, actor service.Actor, in *PersonPath) (*reply[service.Departure], error) {
		departure, err := h.service.Departure(ctx, actor, in.ID)
		return &reply[service.Departure]{Body: departure}, err
	})
}

func (h *handlers) listMembers(ctx context.Context, actor service.Actor, in *membersRequest) (*reply[Page[Member]], error) {
	members, err := h.service.Members(ctx, actor, in.Name)
	return paginate(members, &in.Paging, func(m service.Member) string { return m.Email }, func(m service.Member) Member { return Member(m) }), err
}

func (h *handlers) listDepartures(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[service.Departure]], error) {
	departures, err := h.service.Departures(ctx, actor)
	cursor := func(d service.Departure) string { return d.At.Format("20060102150405") + d.ID }
	slices.SortFunc(departures, func(a, b service.Departure) int { return strings.Compare(cursor(a), cursor(b)) })
	return paginate(departures, in, cursor, func(d service.Departure) service.Departure { return d }), err
}
