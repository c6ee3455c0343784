package service

import (
	"context"
	"errors"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/store"
)

// AccountInfo is an account without its credentials.
type AccountInfo struct {
	cloud.Account
	// Clusters is how many are built in it.
	Clusters int
}

// Accounts lists, by name, the cloud accounts that the actor can build in.
func (s *Service) Accounts(_ context.Context, actor Actor) ([]AccountInfo, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	accounts, accountsErr := s.store.Accounts()
	clusters, clustersErr := s.store.SharedClusters()
	if err := errors.Join(accountsErr, clustersErr); err != nil {
		return nil, err
	}
	built := map[string]int{}
	for _, c := range visible(actor, clusters) {
		built[c.Spec.Account]++
	}
	infos := []AccountInfo{}
	for _, account := range accounts {
		if !mayUse(actor, account) {
			continue
		}
		account.Teams = slices.DeleteFunc(account.Teams, func(name string) bool { return !actor.Role(name).Valid() })
		infos = append(infos, AccountInfo{Account: *account, Clusters: built[account.Name]})
	}
	return infos, nil
}

func builtIn(account string, clusters []*cluster.Cluster) []*cluster.Cluster {
	return slices.DeleteFunc(slices.Clone(clusters), func(c *cluster.Cluster) bool { return c.Spec.Account != account })
}

// Account finds one cloud account.
func (s *Service) Account(ctx context.Context, actor Actor, name string) (AccountInfo, error) {
	accounts, err := s.Accounts(ctx, actor)
	if err != nil {
		return AccountInfo{}, err
	}
	i := slices.IndexFunc(accounts, func(a AccountInfo) bool { return a.Name == name })
	if i < 0 {
		return AccountInfo{}, missing(store.ErrNotFound, "cloud account", name)
	}
	return accounts[i], nil
}

// RemoveAccount forgets an account that no cluster is built in.
func (s *Service) RemoveAccount(_ context.Context, actor Actor, name string) error {
	if err := s.requireAdmin(actor, "account.remove", name); err != nil {
		return err
	}
	s.accounts.Lock()
	defer s.accounts.Unlock()
	if err := s.store.DeleteAccount(name); errors.Is(err, store.ErrInUse) {
		return refuse(Conflict, "Clusters are built in %s. Delete them first.", name)
	} else if err != nil {
		return missing(err, "cloud account", name)
	}
	s.engine.Reopen(name)
	s.record(actor, audit.Entry{Action: "account.remove", Target: name})
	return nil
}

// Catalogue is what an account can order now.
func (s *Service) Catalogue(ctx context.Context, actor Actor, account string) (*cluster.Catalogue, error) {
	project, err := s.project(actor, account)
	if err != nil {
		return nil, err
	}
	return readCatalogue(ctx, project)
}

func readCatalogue(ctx context.Context, project *engine.Project) (*cluster.Catalogue, error) {
	catalogue, err := project.Catalogue(ctx)
	if err != nil {
		return nil, refuse(Unavailable, "The catalogue of %s cannot be read: %v.", project.Account().Name, err)
	}
	return catalogue, nil
}

// Channels lists the release channels of a distribution that an account's machines can follow.
func (s *Service) Channels(ctx context.Context, actor Actor, account string, d cluster.Distribution) ([]cluster.Channel, error) {
	project, err := s.project(actor, account)
	if err != nil {
		return nil, err
	}
	channels, err := project.Releases(d).Channels(ctx)
	if err != nil {
		return nil, refuse(Unavailable, "k3yard cannot %v.", err)
	}
	return channels, nil
}

func (s *Service) project(actor Actor, account string) (*engine.Project, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	project, err := s.engine.Project(account)
	if err == nil && !mayUse(actor, project.Account()) {
		err = store.ErrNotFound
	}
	return project, missing(err, "cloud account", account)
}
