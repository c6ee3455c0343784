package service

import (
	"context"
	"errors"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

// Site is a team that an actor can build for, with what they can choose from there.
type Site struct {
	Team string
	// Accounts are the team's. An admin also has the others, after those.
	Accounts  []string
	Storages  []string
	Templates []*template.Template
}

// Sites lists where the actor can create a cluster, and refuses someone who can nowhere.
func (s *Service) Sites(_ context.Context, actor Actor) ([]Site, error) {
	if !actor.Anywhere(team.Member) {
		return nil, s.deny(actor, audit.Entry{Action: "cluster.create"}, "Creating a cluster takes the role member in a team.")
	}
	teams, teamsErr := s.teamsWithRole(actor, team.Member)
	storages, storagesErr := s.store.Storages()
	accounts, err := s.store.Accounts()
	if err = errors.Join(teamsErr, storagesErr, err); err != nil {
		return nil, err
	}
	sites := make([]Site, len(teams))
	for i, t := range teams {
		var granted, others []string
		for _, account := range accounts {
			if account.GrantedTo(t.Name) {
				granted = append(granted, account.Name)
			} else if actor.Admin {
				others = append(others, account.Name)
			}
		}
		templates, err := s.templatesFor(actor, t)
		if err != nil {
			return nil, err
		}
		sites[i] = Site{Team: t.Name, Accounts: append(granted, others...), Templates: withoutOtherTeams(actor, templates)}
		for _, place := range storages {
			if place.GrantedTo(t.Name) {
				sites[i].Storages = append(sites[i].Storages, place.Name)
			}
		}
	}
	return sites, nil
}

// ClusterToEdit finds a cluster whose spec the actor may change.
func (s *Service) ClusterToEdit(_ context.Context, actor Actor, name string) (ClusterInfo, error) {
	c, err := s.changeable(actor, name, "cluster.edit")
	if err != nil {
		return ClusterInfo{}, err
	}
	return s.describe(actor, c)
}

// AdminsToAsk lists the addresses of the admins, for someone whose team has no account.
func (s *Service) AdminsToAsk(_ context.Context, actor Actor) ([]string, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	users, err := s.store.Users()
	var addresses []string
	for _, user := range users {
		if user.Admin && user.Active(now()) {
			addresses = append(addresses, user.Email)
		}
	}
	return addresses, err
}
