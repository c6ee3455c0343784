package store

import (
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

const (
	teams table[team.Team] = "teams"
	// formerTeams keeps a name from being used again, which would hand its costs and audit trail to strangers.
	formerTeams table[team.Team] = "formerTeams"
)

// CreateTeam fails with ErrExists if the name is taken.
func (s *Store) CreateTeam(t *team.Team) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if teams.has(tx, t.Name) || formerTeams.has(tx, t.Name) {
			return ErrExists
		}
		return teams.put(tx, t.Name, t)
	})
}

// Team finds a team by name.
func (s *Store) Team(name string) (*team.Team, error) {
	return view(s, func(tx *bolt.Tx) (*team.Team, error) { return teams.get(tx, name) })
}

// Teams lists the teams by name.
func (s *Store) Teams() ([]*team.Team, error) { return view(s, teams.all) }

// UpdateTeam changes a team in one transaction.
func (s *Store) UpdateTeam(name string, change func(*team.Team) error) (*team.Team, error) {
	return update(s, teams, name, change)
}

// DeleteTeam fails with ErrInUse while the team has clusters. Its roles, tokens,
// secrets and grants go with it.
func (s *Store) DeleteTeam(name string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		all, clustersErr := clusters.all(tx)
		people, usersErr := users.all(tx)
		granted, accountsErr := accounts.all(tx)
		err := errors.Join(clustersErr, usersErr, accountsErr)
		switch {
		case err != nil:
			return err
		case !teams.has(tx, name):
			return ErrNotFound
		case slices.ContainsFunc(all, func(c *cluster.Cluster) bool { return c.Spec.Team == name }):
			return ErrInUse
		}
		for _, user := range people {
			delete(user.Roles, name)
			err = errors.Join(err, users.put(tx, user.ID, user))
		}
		for _, account := range granted {
			account.Teams = slices.DeleteFunc(account.Teams, func(t string) bool { return t == name })
			err = errors.Join(err, accounts.put(tx, account.Name, account))
		}
		err = errors.Join(err, deleteTeamWebhooks(tx, name), withdrawStorages(tx, name), deleteTeamSecrets(tx, name))
		return errors.Join(err, apiTokens.deleteWhere(tx, func(t *auth.APIToken) bool { return t.Team == name }),
			teams.delete(tx, name), formerTeams.put(tx, name, &team.Team{Name: name}))
	})
}
