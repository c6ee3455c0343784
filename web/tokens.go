package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

// A person's page and a team's share their handlers: only a team's path has a name.
func (s *Server) routeTokens() {
	for _, path := range []string{"/profile/tokens", "/teams/:name/tokens"} {
		s.get(path, func(r *request) error { return s.renderTokens(r, http.StatusOK, views.Tokens{}) })
		s.post(path, s.createToken)
		s.post(path+"/:id/revoke", s.revokeToken)
	}
	s.get("/settings/tokens", s.listAllTokens)
	s.post("/settings/tokens/:id/revoke", s.revokeAnyToken)
}

func apiTokenView(t service.TokenInfo) views.APIToken {
	return views.APIToken{APIToken: t.APIToken, Person: t.Person, Ended: t.Ended}
}

func (s *Server) renderTokens(r *request, status int, page views.Tokens) (err error) {
	var tokens []service.TokenInfo
	if page.Team = r.name(); page.Team == "" {
		tokens, err = s.service.OwnTokens(r.ctx(), r.actor)
	} else {
		tokens, err = s.service.TeamTokens(r.ctx(), r.actor, page.Team)
	}
	if err != nil {
		return err
	}
	if page.Templates, err = s.service.TokenTemplates(r.ctx(), r.actor, page.Team); err != nil {
		return err
	}
	page.Tokens = each(tokens, apiTokenView)
	return render(r, status, views.TokensPage(r.page, page))
}

func (s *Server) createToken(r *request) (err error) {
	form := views.TokenForm{Name: r.field("name"), Role: r.field("role"), ExpiresAfter: r.field("expiresAfter"), Template: r.field("template")}
	wanted := service.NewToken{Name: form.Name, Role: team.Role(form.Role), ExpiresAfter: form.ExpiresAfter, Template: form.Template}
	var issued service.IssuedToken
	if r.name() == "" {
		issued, err = s.service.CreateOwnToken(r.ctx(), r.actor, wanted)
	} else {
		issued, err = s.service.CreateTeamToken(r.ctx(), r.actor, r.name(), wanted)
	}
	if statusOf(err) == http.StatusUnprocessableEntity {
		form.Problems = formProblems(err)
		return s.renderTokens(r, http.StatusUnprocessableEntity, views.Tokens{Form: form})
	}
	if err != nil {
		return err
	}
	return s.renderTokens(r, http.StatusOK, views.Tokens{Created: issued.Name, Secret: issued.Secret})
}

func (s *Server) revokeToken(r *request) (err error) {
	if r.name() == "" {
		err = s.service.RevokeToken(r.ctx(), r.actor, r.Param("id"))
	} else {
		err = s.service.RevokeTeamToken(r.ctx(), r.actor, r.name(), r.Param("id"))
	}
	if err != nil {
		return err
	}
	return redirect(r, views.Tokens{Team: r.name()}.URL())
}

func (s *Server) listAllTokens(r *request) error {
	tokens, err := s.service.AllTokens(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.AllTokensPage(r.page, each(tokens, apiTokenView), views.ReadFilter(r.QueryParams())))
}

func (s *Server) revokeAnyToken(r *request) error {
	if err := s.service.RevokeToken(r.ctx(), r.actor, r.Param("id")); err != nil {
		return err
	}
	return redirect(r, "/settings/tokens")
}
