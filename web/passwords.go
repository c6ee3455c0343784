package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routePasswords() {
	s.post("/clusters/:name/passwords", s.revealPasswords)
	// Reloading, or going back in the browser's history, reveals nothing again.
	s.get("/clusters/:name/passwords", func(r *request) error {
		c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
		if err != nil {
			return err
		}
		return redirect(r, views.ClusterURL(c.Name(), "access"))
	})
}

func (s *Server) revealPasswords(r *request) error {
	revealed, err := s.service.RevealPasswords(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	c, err := s.service.Cluster(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.PasswordsPage(r.page, clusterView(c), each(revealed, func(p service.Password) views.Password { return views.Password(p) })))
}
