package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// TeamInfo is a team as one actor sees it.
type TeamInfo struct {
	team.Team
	// Role is the actor's.
	Role     team.Role
	Clusters int
	// Accounts are those that the team may build in.
	Accounts []string
}

// Teams lists the actor's teams by name. An admin has them all.
func (s *Service) Teams(_ context.Context, actor Actor) ([]TeamInfo, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	teams, err := s.store.Teams()
	if err != nil {
		return nil, err
	}
	return s.describeTeams(actor, slices.DeleteFunc(teams, func(t *team.Team) bool { return !actor.Role(t.Name).Valid() })...)
}

// Team finds one of the actor's teams.
func (s *Service) Team(_ context.Context, actor Actor, name string) (TeamInfo, error) {
	t, err := s.team(actor, name, team.Viewer, "team.read")
	if err != nil {
		return TeamInfo{}, err
	}
	return s.describeTeam(actor, t)
}

func (s *Service) describeTeam(actor Actor, t *team.Team) (TeamInfo, error) {
	infos, err := s.describeTeams(actor, t)
	if err != nil {
		return TeamInfo{}, err
	}
	return infos[0], nil
}

func (s *Service) describeTeams(actor Actor, teams ...*team.Team) ([]TeamInfo, error) {
	accounts, accountsErr := s.store.Accounts()
	clusters, clustersErr := s.store.Clusters()
	if err := errors.Join(accountsErr, clustersErr); err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, c := range visible(actor, clusters) {
		counts[c.Spec.Team]++
	}
	infos := make([]TeamInfo, len(teams))
	for i, t := range teams {
		infos[i] = TeamInfo{Team: *t, Role: actor.Role(t.Name), Clusters: counts[t.Name]}
		for _, account := range accounts {
			if account.GrantedTo(t.Name) {
				infos[i].Accounts = append(infos[i].Accounts, account.Name)
			}
		}
	}
	return infos, nil
}

// CreateTeam adds a team, which has no people and no accounts of its own yet.
func (s *Service) CreateTeam(ctx context.Context, actor Actor, name string, written team.WrittenLimits) (TeamInfo, error) {
	name = strings.TrimSpace(name)
	if err := s.requireAdmin(actor, "team.create", name); err != nil {
		return TeamInfo{}, err
	}
	var problems cluster.Problems
	if cluster.CheckName(&problems, "name", name) && name == "new" {
		problems.Addf("name", `"new" is reserved. Choose another name.`)
	}
	limits, limitProblems := s.readLimits(ctx, actor, written)
	if err := append(problems, limitProblems...).Err(); err != nil {
		return TeamInfo{}, err
	}
	t := &team.Team{Name: name, CreatedAt: now(), Limits: limits}
	if err := s.store.CreateTeam(t); errors.Is(err, store.ErrExists) {
		return TeamInfo{}, refuse(Conflict, "A team is, or once was, named %s. Its history stays under that name.", name)
	} else if err != nil {
		return TeamInfo{}, err
	}
	s.record(actor, audit.Entry{Action: "team.create", Team: name, Target: name, Diff: limitsDiff(team.Limits{}, limits)})
	return s.describeTeam(actor, t)
}

// SetLimits replaces a team's limits. Clusters that exist are left as they are.
func (s *Service) SetLimits(ctx context.Context, actor Actor, name string, written team.WrittenLimits) (TeamInfo, error) {
	if err := s.requireTeamAdmin(actor, name, "team.set-limits"); err != nil {
		return TeamInfo{}, err
	}
	limits, problems := s.readLimits(ctx, actor, written)
	if err := problems.Err(); err != nil {
		return TeamInfo{}, err
	}
	var before team.Limits
	t, err := s.store.UpdateTeam(name, func(t *team.Team) error {
		before, t.Limits = t.Limits, limits
		return nil
	})
	if err != nil {
		return TeamInfo{}, missing(err, "team", name)
	}
	s.record(actor, audit.Entry{Action: "team.set-limits", Team: name, Target: name, Diff: limitsDiff(before, limits)})
	return s.describeTeam(actor, t)
}

// requireTeamAdmin does not tell an outsider that the team exists.
func (s *Service) requireTeamAdmin(actor Actor, name string, action audit.Action) error {
	if _, err := s.team(actor, name, team.Viewer, action); err != nil || actor.Admin {
		return err
	}
	return s.deny(actor, audit.Entry{Action: action, Team: name, Target: name}, "Only an admin may do this.")
}

func (s *Service) readLimits(ctx context.Context, actor Actor, written team.WrittenLimits) (team.Limits, cluster.Problems) {
	limits, problems := written.Read()
	known, err := s.TemplateNames(ctx, actor)
	for i, name := range limits.Templates {
		if err != nil || !slices.Contains(known, name) {
			problems.Addf(fmt.Sprintf("templates[%d]", i), "There is no template %s.", cluster.Quote(name))
		}
	}
	return limits, problems
}

func limitsDiff(before, after team.Limits) string {
	return audit.Diff([]byte(before.Written().String()), []byte(after.Written().String()))
}

// DeleteTeam removes a team that has no clusters, with its roles, tokens, secrets and grants.
func (s *Service) DeleteTeam(_ context.Context, actor Actor, name string) error {
	if err := s.requireTeamAdmin(actor, name, "team.delete"); err != nil {
		return err
	}
	if name == cluster.DefaultTeam {
		return refuse(Conflict, "The team %s stays: specs that name no team belong to it.", name)
	}
	s.accounts.Lock()
	defer s.accounts.Unlock()
	if err := s.store.DeleteTeam(name); errors.Is(err, store.ErrInUse) {
		return refuse(Conflict, "Team %s has clusters. Delete them first.", name)
	} else if err != nil {
		return missing(err, "team", name)
	}
	s.record(actor, audit.Entry{Action: "team.delete", Target: name})
	s.accessChanged()
	return nil
}
