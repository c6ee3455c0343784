package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/template"
)

// Site is a team for which the caller can build, with what its specs can name.
type Site struct {
	Team      string   `json:"team"`
	Accounts  []string `json:"accounts" nullable:"false" doc:"The team's. An admin also has the others, after those"`
	Storages  []string `json:"storages" nullable:"false"`
	Templates []string `json:"templates" nullable:"false"`
	Admins    []string `json:"admins,omitempty" doc:"Whom to ask, if the team has no account"`
}

func (h *handlers) routeSites() {
	route(h, huma.Operation{
		OperationID: "list-sites", Method: http.MethodGet, Path: "/sites", Summary: "List the teams for which you can build, with their accounts, storages and templates",
	}, h.listSites)
}

func (h *handlers) listSites(ctx context.Context, actor service.Actor, in *Paging) (*reply[Page[Site]], error) {
	sites, err := h.service.Sites(ctx, actor)
	if err != nil {
		return nil, err
	}
	admins, err := h.service.AdminsToAsk(ctx, actor)
	return paginate(sites, in, func(s service.Site) string { return s.Team }, func(s service.Site) Site {
		site := Site{
			Team: s.Team, Accounts: append([]string{}, s.Accounts...), Storages: append([]string{}, s.Storages...),
			Templates: converted(s.Templates, func(t *template.Template) string { return t.Name }),
		}
		if len(s.Accounts) == 0 {
			site.Admins = admins
		}
		return site
	}), err
}
