package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/service"
)

// Profile is the person whose token asks.
type Profile struct {
	Person
	Identity *auth.Identity `json:"identity,omitempty" doc:"Who they are to the identity provider, if their account is connected"`
}

// SignIn is one browser in which the token's person is signed in.
type SignIn struct {
	ID        string    `json:"id"`
	From      string    `json:"from"`
	CreatedAt time.Time `json:"createdAt"`
	Expires   time.Time `json:"expires"`
}

// NewPassword leaves required fields to the service, which reports every problem at once.
type NewPassword struct {
	Current  string `json:"current,omitempty" doc:"Required"`
	Password string `json:"password,omitempty" doc:"Required"`
}

func (h *handlers) routeProfile() {
	route(h, huma.Operation{
		OperationID: "get-profile", Method: http.MethodGet, Path: "/profile", Summary: "Read the person whose token this is",
	}, func(ctx context.Context, actor service.Actor, _ *struct{}) (*reply[Profile], error) {
		person, err := h.service.Profile(ctx, actor)
		if err != nil {
			return nil, err
		}
		identity, err := h.service.OwnIdentity(ctx, actor)
		return &reply[Profile]{Body: Profile{Person: Person(person), Identity: identity}}, err
	})
	route(h, huma.Operation{
		OperationID: "change-password", Method: http.MethodPut, Path: "/profile/password", Summary: "Change your password, and sign every browser out",
	}, func(ctx context.Context, actor service.Actor, in *struct{ Body NewPassword }) (*struct{}, error) {
		return nil, h.service.ChangePassword(ctx, actor, "", in.Body.Current, in.Body.Password)
	})
	route(h, huma.Operation{OperationID: "list-sign-ins", Method: http.MethodGet, Path: "/profile/sign-ins", Summary: "List your sign-ins"}, h.listSignIns)
	route(h, huma.Operation{
		OperationID: "end-sign-in", Method: http.MethodDelete, Path: "/profile/sign-ins/{id}", Summary: "Sign one of your browsers out",
	}, func(ctx context.Context, actor service.Actor, in *PersonPath) (*struct{}, error) {
		return nil, h.service.EndSignIn(ctx, actor, in.ID)
	})
}

func (h *handlers) listSignIns(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[SignIn]], error) {
	signIns, err := h.service.SignIns(ctx, actor, "")
	slices.SortFunc(signIns, func(a, b service.SignInInfo) int { return strings.Compare(a.ID, b.ID) })
	return paginate(signIns, in, func(i service.SignInInfo) string { return i.ID }, func(i service.SignInInfo) SignIn {
		return SignIn{ID: i.ID, From: i.From, CreatedAt: i.CreatedAt, Expires: i.Expires}
	}), err
}
