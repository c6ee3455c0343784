package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	rolesFromGroups = "%s signs in through the identity provider, so their roles come from their groups there. Change those groups, or have an admin disable the account."
	chooseRole      = "Choose viewer, member or owner."
)

// Member is a person in a team.
type Member struct {
	ID, Email string
	Role      team.Role
	// SSO marks someone whose role comes from their groups.
	SSO, Disabled bool
}

// Members lists a team's people by address, for anyone in the team.
func (s *Service) Members(_ context.Context, actor Actor, teamName string) ([]Member, error) {
	if _, err := s.team(actor, teamName, team.Viewer, "member.list"); err != nil {
		return nil, err
	}
	if actor.OnlyTemplate != "" {
		return nil, s.deny(actor, audit.Entry{Action: "member.list", Team: teamName, Target: teamName}, "This token works only with the clusters that it made.")
	}
	everyone, err := s.store.Users()
	if err != nil {
		return nil, err
	}
	var members []Member
	for _, user := range everyone {
		if role := user.Roles[teamName]; role.Valid() {
			members = append(members, Member{ID: user.ID, Email: user.Email, Role: role, SSO: user.SSO != nil, Disabled: user.Disabled})
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Email, b.Email) })
	return members, nil
}

// AddMember brings someone who has an account into a team.
func (s *Service) AddMember(_ context.Context, actor Actor, teamName, email string, role team.Role) (Member, error) {
	if _, err := s.team(actor, teamName, team.Owner, "member.add"); err != nil {
		return Member{}, err
	}
	var ps cluster.Problems
	user, err := s.store.UserByEmail(tidyEmail(email))
	switch {
	case errors.Is(err, store.ErrNotFound):
		ps.Addf("email", "Nobody has this address. Check its spelling, or ask an admin to invite them.")
	case err != nil:
		return Member{}, err
	case user.Roles[teamName].Valid():
		ps.Addf("email", "%s is in this team already.", user.Email)
	case user.SSO != nil:
		ps.Addf("email", rolesFromGroups, user.Email)
	}
	if !role.Valid() {
		ps.Addf("role", chooseRole)
	}
	if err := ps.Err(); err != nil {
		return Member{}, err
	}
	return Member{ID: user.ID, Email: user.Email, Role: role, Disabled: user.Disabled}, s.giveRole(actor, teamName, user.ID, role, true)
}

// SetRole changes a member's role. An admin may also name someone who is not yet in the team.
func (s *Service) SetRole(_ context.Context, actor Actor, teamName, userID string, role team.Role) error {
	if _, err := s.team(actor, teamName, team.Owner, "member.role"); err != nil {
		return err
	}
	if !role.Valid() {
		return problem("role", chooseRole)
	}
	return s.giveRole(actor, teamName, userID, role, actor.Admin)
}

func (s *Service) giveRole(actor Actor, teamName, userID string, role team.Role, mayAdd bool) error {
	var before team.Role
	user, err := s.store.ChangeUser(userID, func(user *auth.User) error {
		switch before = user.Roles[teamName]; {
		case !before.Valid() && !mayAdd:
			return store.ErrNotFound
		case user.SSO != nil:
			return refuse(Conflict, rolesFromGroups, user.Email)
		}
		user.SetRole(teamName, role)
		return nil
	})
	if err != nil || before == role {
		return missing(err, "member", userID)
	}
	defer s.accessChanged()
	entry := audit.Entry{Action: "member.add", Team: teamName, Target: user.Email, Detail: "as " + string(role)}
	if before.Valid() {
		entry.Action, entry.Detail = "member.role", "from "+string(before)+" to "+string(role)
	}
	s.record(actor, entry)
	if before != team.Owner || user.Admin {
		return nil
	}
	return s.dropKeys(actor, user, func(name string) bool { return name == teamName })
}

// RemoveMember takes someone out of a team, and says what they saw that should be rotated.
func (s *Service) RemoveMember(_ context.Context, actor Actor, teamName, userID string) (Departure, error) {
	if _, err := s.team(actor, teamName, team.Owner, "member.remove"); err != nil {
		return Departure{}, err
	}
	user, err := s.store.ChangeUser(userID, func(user *auth.User) error {
		switch {
		case !user.Roles[teamName].Valid():
			return store.ErrNotFound
		case user.SSO != nil:
			return refuse(Conflict, rolesFromGroups, user.Email)
		}
		delete(user.Roles, teamName)
		return nil
	})
	if err != nil {
		return Departure{}, missing(err, "member", userID)
	}
	s.record(actor, audit.Entry{Action: "member.remove", Team: teamName, Target: user.Email})
	return s.depart(actor, user, []string{teamName})
}
