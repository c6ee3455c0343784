package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routePeople() {
	s.routeMembers()
	s.routeLinks()
	s.get("/people", s.listPeople)
	s.get("/people/:id", s.showPerson)
	s.post("/people/:id/disabled", s.setDisabled)
	s.post("/people/:id/admin", s.setAdmin)
	s.post("/people/:id/remove", s.removePerson)

	s.get("/profile", s.showProfile)
	s.post("/profile/password", s.changePassword)
	s.post("/profile/sign-ins/:id/end", s.endSignIn)
}

func personView(p service.Person) views.Person { return views.Person(p) }

func (s *Server) listPeople(r *request) error {
	people, err := s.service.People(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	view := views.PeopleList{Filter: views.ReadFilter(r.QueryParams()), People: each(people, personView)}
	if view.Invitations, err = s.service.Invitations(r.ctx(), r.actor); err != nil {
		return err
	}
	if view.Departures, err = s.service.Departures(r.ctx(), r.actor); err != nil {
		return err
	}
	if view.Passwords, err = s.service.PasswordSignIn(r.ctx()); err != nil {
		return err
	}
	return render(r, http.StatusOK, views.People(r.page, view))
}

func (s *Server) showPerson(r *request) error {
	person, err := s.service.Person(r.ctx(), r.actor, r.Param("id"))
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.PersonPage(r.page, personView(person)))
}

// backToPerson leads an admin who has just given up their own rights to a page that they may see.
func backToPerson(r *request, err error) error {
	switch {
	case err != nil:
		return err
	case r.Param("id") == r.actor.ID:
		return redirect(r, "/profile")
	}
	return redirect(r, "/people/"+r.Param("id"))
}

func (s *Server) setDisabled(r *request) error {
	return backToPerson(r, s.service.SetDisabled(r.ctx(), r.actor, r.Param("id"), r.field("disabled") == "true"))
}

func (s *Server) setAdmin(r *request) error {
	return backToPerson(r, s.service.SetAdmin(r.ctx(), r.actor, r.Param("id"), r.field("admin") == "true"))
}

func (s *Server) removePerson(r *request) error {
	departure, err := s.service.RemovePerson(r.ctx(), r.actor, r.Param("id"))
	if err != nil {
		return err
	}
	return redirect(r, "/departures/"+departure.ID)
}
