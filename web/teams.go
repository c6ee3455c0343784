package web

import (
	"net/http"
	"slices"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeTeams() {
	s.get("/teams", s.listTeams)
	s.get("/teams/new", s.showNewTeam)
	s.post("/teams/new", s.createTeam)
	s.get("/teams/:name", s.showTeam)
	s.get("/teams/:name/limits", s.showLimits)
	s.post("/teams/:name/limits", s.setLimits)
	s.post("/teams/:name/delete", s.deleteTeam)
}

func teamView(t service.TeamInfo) views.Team {
	return views.Team{Team: t.Team, Role: t.Role, Clusters: t.Clusters, Accounts: t.Accounts}
}

func (s *Server) listTeams(r *request) error {
	teams, err := s.service.Teams(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.Teams(r.page, each(teams, teamView), views.ReadFilter(r.QueryParams())))
}

func postedLimits(r *request) views.LimitsForm {
	return views.LimitsForm{Name: r.field("name"), WrittenLimits: team.WrittenLimits{
		MonthlyBudget: r.field("monthlyBudget"), MaxClusters: r.field("maxClusters"), MaxNodes: r.field("maxNodes"), MaxLifetime: r.field("maxLifetime"),
		BudgetCurrency: r.field("budgetCurrency"), TemplatesOnly: r.field("templatesOnly") != "", Templates: r.Request().PostForm["templates"],
	}}
}

// offerTemplates completes an admin's form of limits.
func (s *Server) offerTemplates(r *request, form *views.LimitsForm) (err error) {
	if err = s.service.RequireAdmin(r.ctx(), r.actor, "team.set-limits"); err == nil {
		form.Known, err = s.service.TemplateNames(r.ctx(), r.actor)
	}
	return err
}

func (s *Server) showNewTeam(r *request) error {
	return s.renderNewTeam(r, http.StatusOK, views.LimitsForm{})
}

func (s *Server) renderNewTeam(r *request, status int, form views.LimitsForm) error {
	if err := s.offerTemplates(r, &form); err != nil {
		return err
	}
	return render(r, status, views.NewTeam(r.page, form))
}

func (s *Server) createTeam(r *request) error {
	form := postedLimits(r)
	t, err := s.service.CreateTeam(r.ctx(), r.actor, form.Name, form.WrittenLimits)
	if form.Problems = formProblems(err); form.Problems != nil && statusOf(err) != http.StatusForbidden {
		return s.renderNewTeam(r, http.StatusUnprocessableEntity, form)
	} else if err != nil {
		return err
	}
	return redirect(r, "/teams/"+t.Name)
}

func (s *Server) showLimits(r *request) error { return s.renderLimits(r, http.StatusOK, nil) }

// renderLimits shows the stored limits unless a refused form is given.
func (s *Server) renderLimits(r *request, status int, form *views.LimitsForm) error {
	t, err := s.service.Team(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	if form == nil {
		form = &views.LimitsForm{WrittenLimits: t.Written()}
	}
	if err := s.offerTemplates(r, form); err != nil {
		return err
	}
	return render(r, status, views.TeamLimits(r.page, teamView(t), *form))
}

func (s *Server) setLimits(r *request) error {
	form := postedLimits(r)
	_, err := s.service.SetLimits(r.ctx(), r.actor, r.name(), form.WrittenLimits)
	if statusOf(err) == http.StatusUnprocessableEntity {
		form.Problems = formProblems(err)
		return s.renderLimits(r, http.StatusUnprocessableEntity, &form)
	} else if err != nil {
		return err
	}
	return redirect(r, "/teams/"+r.name())
}

func (s *Server) deleteTeam(r *request) error {
	if err := s.service.DeleteTeam(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, "/teams")
}

func (s *Server) showTeam(r *request) error {
	t, err := s.service.Team(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	usage, err := s.service.TeamUsage(r.ctx(), r.actor, t.Name)
	if err != nil {
		return err
	}
	members, err := s.teamMembers(r, t.Name)
	if err != nil {
		return err
	}
	overview := views.TeamOverview{Team: teamView(t), Usage: usage.Usage, Overspending: usage.Overspending, Members: members}
	accounts, err := s.accounts(r)
	if err != nil {
		return err
	}
	overview.Simulated = slices.ContainsFunc(overview.Accounts, func(name string) bool { return isSimulated(accounts, name) })
	return render(r, http.StatusOK, views.TeamPage(r.page, overview))
}
