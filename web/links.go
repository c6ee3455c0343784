package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeLinks() {
	s.get("/people/invite", s.showInvite)
	s.post("/people/invite", s.invite)
	s.post("/invitations/:id/revoke", s.revokeInvitation)
	s.post("/people/:id/reset", s.resetPassword)
	for _, page := range []string{auth.Invite.Page(), auth.Reset.Page()} {
		s.router.GET(page, s.anyone(s.showLink))
		s.router.POST(page, s.anyone(s.useLink))
	}
}

func (s *Server) showInvite(r *request) error {
	return s.renderInvite(r, http.StatusOK, views.InviteForm{Team: r.QueryParam("team"), Role: string(team.Member)})
}

func (s *Server) renderInvite(r *request, status int, form views.InviteForm) error {
	if err := s.service.RequireAdmin(r.ctx(), r.actor, "invitation.create"); err != nil {
		return err
	}
	teams, err := s.service.Teams(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	form.Teams = each(teams, func(t service.TeamInfo) string { return t.Name })
	return render(r, status, views.Invite(r.page, form))
}

func (s *Server) invite(r *request) error {
	form := views.InviteForm{Email: r.field("email"), Admin: r.field("admin") != "", Team: r.field("team"), Role: r.field("role")}
	link, err := s.service.Invite(r.ctx(), r.actor, service.NewInvitation{Email: form.Email, Admin: form.Admin, Team: form.Team, Role: team.Role(form.Role)})
	if statusOf(err) == http.StatusUnprocessableEntity {
		form.Problems = formProblems(err)
		return s.renderInvite(r, http.StatusUnprocessableEntity, form)
	}
	return s.showIssued(r, link, err)
}

func (s *Server) resetPassword(r *request) error {
	link, err := s.service.ResetPassword(r.ctx(), r.actor, r.Param("id"))
	return s.showIssued(r, link, err)
}

func (s *Server) showIssued(r *request, link service.IssuedLink, err error) error {
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.IssuedLink(r.page, link.Link, s.address(r)+link.Path()))
}

func (s *Server) revokeInvitation(r *request) error {
	if err := s.service.RevokeInvitation(r.ctx(), r.actor, r.Param("id")); err != nil {
		return err
	}
	return redirect(r, "/people")
}

func (s *Server) showLink(r *request) error {
	return s.renderLink(r, http.StatusOK, views.LinkForm{Token: r.QueryParam("token")})
}

func (s *Server) renderLink(r *request, status int, form views.LinkForm) (err error) {
	if form.Link, err = s.service.OpenLink(r.ctx(), form.Token); err != nil {
		return err
	}
	return render(r, status, views.UseLink(r.page, form))
}

func (s *Server) useLink(r *request) error {
	session, err := s.service.UseLink(r.ctx(), r.field("token"), r.field("password"), peer(r))
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderLink(r, http.StatusUnprocessableEntity, views.LinkForm{Token: r.field("token"), Problems: formProblems(err)})
	}
	if err != nil {
		return err
	}
	return s.enter(r, session, home)
}
