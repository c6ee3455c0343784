package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
)

// Person is someone who has an account.
type Person struct {
	ID          string           `json:"id"`
	Email       string           `json:"email"`
	Admin       bool             `json:"admin"`
	Disabled    bool             `json:"disabled"`
	SSO         bool             `json:"sso"`
	Lapsed      bool             `json:"lapsed" doc:"The identity provider has not vouched for them lately"`
	AwaitsReset bool             `json:"awaitsReset" doc:"Their password was reset, and they have not chosen another"`
	Roles       team.Memberships `json:"roles,omitempty" doc:"By team"`
	CreatedAt   time.Time        `json:"createdAt"`
}

// PersonPath names a person, or a sign-in, invitation or departure of one.
type PersonPath struct {
	ID string `path:"id"`
}

// AdminSwitch makes or unmakes an admin.
type AdminSwitch struct {
	Admin bool `json:"admin"`
}

// DisabledSwitch disables or enables someone.
type DisabledSwitch struct {
	Disabled bool `json:"disabled"`
}

type adminRequest struct {
	PersonPath
	Body AdminSwitch
}

type disabledRequest struct {
	PersonPath
	Body DisabledSwitch
}

func (h *handlers) routePeople() {
	h.routeMembers()
	h.routeLinks()
	h.routeProfile()
	route(h, huma.Operation{
		OperationID: "list-people", Method: http.MethodGet, Path: "/people", Summary: "List everyone",
	}, func(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Person]], error) {
		people, err := h.service.People(ctx, actor)
		return paginate(people, in, func(p service.Person) string { return p.Email }, func(p service.Person) Person { return Person(p) }), err
	})
	route(h, huma.Operation{
		OperationID: "get-person", Method: http.MethodGet, Path: "/people/{id}", Summary: "Read a person",
	}, func(ctx context.Context, actor service.Actor, in *PersonPath) (*reply[Person], error) {
		person, err := h.service.Person(ctx, actor, in.ID)
		return &reply[Person]{Body: Person(person)}, err
	})
	route(h, huma.Operation{
		OperationID: "set-admin", Method: http.MethodPut, Path: "/people/{id}/admin", Summary: "Make or unmake an admin",
	}, func(ctx context.Context, actor service.Actor, in *adminRequest) (*struct{}, error) {
		return nil, h.service.SetAdmin(ctx, actor, in.ID, in.Body.Admin)
	})
	route(h, huma.Operation{
		OperationID: "set-disabled", Method: http.MethodPut, Path: "/people/{id}/disabled", Summary: "Disable or enable someone",
	}, func(ctx context.Context, actor service.Actor, in *disabledRequest) (*struct{}, error) {
		return nil, h.service.SetDisabled(ctx, actor, in.ID, in.Body.Disabled)
	})
	route(h, huma.Operation{
		OperationID: "remove-person", Method: http.MethodDelete, Path: "/people/{id}", Summary: "Remove someone, and list what to rotate",
	}, func(ctx context.Context, actor service.Actor, in *PersonPath) (*reply[service.Departure], error) {
		departure, err := h.service.RemovePerson(ctx, actor, in.ID)
		return &reply[service.Departure]{Body: departure}, err
	})
}
