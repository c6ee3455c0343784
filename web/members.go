package web

import (
	"net/http"
	"slices"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeMembers() {
	s.post("/teams/:name/members", s.addMember)
	s.post("/teams/:name/members/:id", s.setMemberRole)
	s.post("/teams/:name/members/:id/remove", s.removeMember)
	s.get("/departures/:id", s.showDeparture)
}

// teamMembers gathers what the members' part of a team's page shows.
func (s *Server) teamMembers(r *request, name string) (views.TeamMembers, error) {
	members, err := s.service.Members(r.ctx(), r.actor, name)
	view := views.TeamMembers{
		Team: name, Manage: r.actor.Role(name) == team.Owner, Role: string(team.Member), Filter: views.ReadFilter(r.QueryParams()),
		Members: each(members, func(m service.Member) views.Member { return views.Member(m) }),
	}
	if err != nil || !view.Manage {
		return view, err
	}
	departures, err := s.service.Departures(r.ctx(), r.actor)
	view.Departures = slices.DeleteFunc(departures, func(d service.Departure) bool { return !slices.Contains(d.Teams, name) })
	return view, err
}

func (s *Server) addMember(r *request) error {
	_, refusal := s.service.AddMember(r.ctx(), r.actor, r.name(), r.field("email"), team.Role(r.field("role")))
	if refusal == nil {
		return redirect(r, "/teams/"+r.name())
	}
	if statusOf(refusal) != http.StatusUnprocessableEntity {
		return refusal
	}
	view, err := s.teamMembers(r, r.name())
	if err != nil {
		return err
	}
	view.Email, view.Role, view.Problems = r.field("email"), r.field("role"), formProblems(refusal)
	return render(r, http.StatusUnprocessableEntity, views.MembersPage(r.page, view))
}

func (s *Server) setMemberRole(r *request) error {
	if err := s.service.SetRole(r.ctx(), r.actor, r.name(), r.Param("id"), team.Role(r.field("role"))); err != nil {
		return err
	}
	return redirect(r, "/teams/"+r.name())
}

func (s *Server) removeMember(r *request) error {
	departure, err := s.service.RemoveMember(r.ctx(), r.actor, r.name(), r.Param("id"))
	switch {
	case err != nil:
		return err
	case r.Param("id") == r.actor.ID && !r.actor.Admin:
		return redirect(r, home) // The list is for those who stay.
	}
	return redirect(r, "/departures/"+departure.ID)
}

func (s *Server) showDeparture(r *request) error {
	departure, err := s.service.Departure(r.ctx(), r.actor, r.Param("id"))
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.DeparturePage(r.page, departure))
}
