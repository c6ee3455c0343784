package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) showProfile(r *request) error {
	return s.renderProfile(r, http.StatusOK, views.Profile{Changed: r.QueryParam("changed") == "password"})
}

func (s *Server) renderProfile(r *request, status int, view views.Profile) error {
	person, err := s.service.Profile(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	signIns, err := s.service.SignIns(r.ctx(), r.actor, cookieValue(r, sessionCookie))
	if err != nil {
		return err
	}
	view.Person, view.SignIns = personView(person), each(signIns, func(i service.SignInInfo) views.SignInInfo { return views.SignInInfo(i) })
	return render(r, status, views.ProfilePage(r.page, view))
}

func (s *Server) changePassword(r *request) error {
	err := s.service.ChangePassword(r.ctx(), r.actor, cookieValue(r, sessionCookie), r.field("current"), r.field("password"))
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderProfile(r, http.StatusUnprocessableEntity, views.Profile{Problems: formProblems(err)})
	}
	if err != nil {
		return err
	}
	return redirect(r, "/profile?changed=password")
}

func (s *Server) endSignIn(r *request) error {
	if err := s.service.EndSignIn(r.ctx(), r.actor, r.Param("id")); err != nil {
		return err
	}
	return redirect(r, "/profile")
}
