package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
)

// AccountGrant says who may build in an account.
type AccountGrant struct {
	Teams    []string
	AllTeams bool
	// CreatorsAdminister makes a member cluster-admin of their own clusters, and so hands them the token.
	CreatorsAdminister bool
}

// GrantAccount replaces an account's grant. A team that loses it keeps its clusters there.
func (s *Service) GrantAccount(_ context.Context, actor Actor, name string, grant AccountGrant) error {
	if err := s.requireAdmin(actor, "account.grant", name); err != nil {
		return err
	}
	s.accounts.Lock()
	defer s.accounts.Unlock()
	if err := s.checkTeams(grant.Teams).Err(); err != nil {
		return err
	}
	var before string
	account, err := s.store.UpdateAccount(name, func(a *cloud.Account) error {
		before = describeGrant(a)
		a.Teams, a.AllTeams, a.CreatorsAdminister = slices.Compact(slices.Sorted(slices.Values(grant.Teams))), grant.AllTeams, grant.CreatorsAdminister
		return nil
	})
	if err != nil {
		return missing(err, "cloud account", name)
	}
	s.engine.Reopen(name)
	s.record(actor, audit.Entry{Action: "account.grant", Target: name, Diff: audit.Diff([]byte(before), []byte(describeGrant(account)))})
	s.accessChanged()
	return nil
}

func describeGrant(a *cloud.Account) string {
	return fmt.Sprintf("teams: %s\nallTeams: %t\ncreatorsAdminister: %t\n", strings.Join(a.Teams, ", "), a.AllTeams, a.CreatorsAdminister)
}

// RequireAdmin guards a page that only holds an admin's forms.
func (s *Service) RequireAdmin(_ context.Context, actor Actor, action audit.Action) error {
	return s.requireAdmin(actor, action, "")
}
