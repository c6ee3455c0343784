package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
)

// Passwords are those that k3yard generated for a cluster.
type Passwords struct {
	Items []GeneratedPassword `json:"items"`
}

// GeneratedPassword opens one administrator's account.
type GeneratedPassword struct {
	Name     string `json:"name" enum:"windows,rancher"`
	User     string `json:"user"`
	Password string `json:"password"`
}

func (h *handlers) routePasswords() {
	route(h, huma.Operation{
		OperationID: "reveal-passwords", Method: http.MethodPost, Path: "/clusters/{name}/passwords/reveal",
		Summary: "Reveal a cluster's generated passwords, which is audited",
	}, func(ctx context.Context, actor service.Actor, in *Named) (*reply[Passwords], error) {
		revealed, err := h.service.RevealPasswords(ctx, actor, in.Name)
		var body Passwords
		for _, p := range revealed {
			body.Items = append(body.Items, GeneratedPassword{Name: string(p.Name), User: p.User, Password: p.Password})
		}
		return &reply[Passwords]{Body: body}, err
	})
}
