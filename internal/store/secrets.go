package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// Both are keyed by secretKey.
const (
	teamSecrets      table[team.Secret]  = "teamSecrets"
	teamSecretValues sealedTable[string] = "teamSecretValues"
)

func secretKey(teamName string, name cluster.SecretName) string { return teamName + "/" + string(name) }

// UsedSecret is a secret with the clusters whose specs name it.
type UsedSecret struct {
	team.Secret
	Clusters []*cluster.Cluster
}

// TeamSecrets lists a team's secrets by name.
func (s *Store) TeamSecrets(teamName string) ([]UsedSecret, error) {
	return view(s, func(tx *bolt.Tx) ([]UsedSecret, error) {
		own, secretsErr := secretsOf(tx, teamName)
		all, clustersErr := clusters.all(tx)
		if err := errors.Join(secretsErr, clustersErr); err != nil {
			return nil, err
		}
		used := make([]UsedSecret, len(own))
		for i, secret := range own {
			used[i] = UsedSecret{*secret, naming(all, teamName, secret.Name)}
		}
		return used, nil
	})
}

func secretsOf(tx *bolt.Tx, teamName string) ([]*team.Secret, error) {
	var own []*team.Secret
	prefix, cursor := []byte(secretKey(teamName, "")), teamSecrets.bucket(tx).Cursor()
	for key, data := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, data = cursor.Next() {
		secret, err := teamSecrets.decode(data)
		if err != nil {
			return nil, err
		}
		own = append(own, secret)
	}
	return own, nil
}

func naming(all []*cluster.Cluster, teamName string, name cluster.SecretName) []*cluster.Cluster {
	return slices.DeleteFunc(slices.Clone(all), func(c *cluster.Cluster) bool {
		return c.Spec.Team != teamName || !slices.ContainsFunc(c.Spec.SecretUses(), func(use cluster.SecretUse) bool { return use.Name == name })
	})
}

// SecretValues unseals some of a team's secrets. It fails with ErrNotFound if one is missing.
func (s *Store) SecretValues(teamName string, names []cluster.SecretName) (cluster.SecretValues, error) {
	return view(s, func(tx *bolt.Tx) (cluster.SecretValues, error) {
		values := cluster.SecretValues{}
		for _, name := range names {
			value, err := teamSecretValues.get(s, tx, secretKey(teamName, name))
			if err != nil {
				return nil, fmt.Errorf("secret %s of team %s: %w", name, teamName, err)
			}
			values[name] = *value
		}
		return values, nil
	})
}

// SecretOutcome is what saving a secret came to.
type SecretOutcome int

// The outcomes.
const (
	SecretAdded SecretOutcome = iota + 1
	SecretReplaced
	// SecretUnchanged: it had that value already, so its revision stays and no cluster has anything to do.
	SecretUnchanged
)

// SecretWrite is a value to be stored.
type SecretWrite struct {
	team.Secret
	Value string
	// Admit and Affect run in the transaction, which an error from either undoes. Admit is given the team's
	// secrets as they are, and Affect each cluster that gets the new revision.
	Admit  func(existing []*team.Secret) error
	Affect func(*cluster.Cluster) error
}

// SaveSecret stores a value under a new revision, and gives that to the clusters that name the secret.
// It fails with ErrNotFound if the team is gone.
func (s *Store) SaveSecret(w SecretWrite) (saved UsedSecret, outcome SecretOutcome, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		if !teams.has(tx, w.Team) {
			return ErrNotFound
		}
		existing, secretsErr := secretsOf(tx, w.Team)
		all, clustersErr := clusters.all(tx)
		if err := errors.Join(secretsErr, clustersErr); err != nil {
			return err
		}
		if err := w.Admit(existing); err != nil {
			return err
		}
		saved = UsedSecret{w.Secret, naming(all, w.Team, w.Name)}
		if outcome, err = s.putSecret(tx, &saved.Secret, w.Value); err != nil || outcome == SecretUnchanged {
			return err
		}
		for _, c := range saved.Clusters {
			if err := w.Affect(c); err != nil {
				return err
			}
			if err := errors.Join(s.bindSecrets(tx, c), clusters.put(tx, c.Name(), c)); err != nil {
				return err
			}
		}
		return nil
	})
	return saved, outcome, err
}

// putSecret leaves secret as it is stored.
func (s *Store) putSecret(tx *bolt.Tx, secret *team.Secret, value string) (SecretOutcome, error) {
	key, outcome := secretKey(secret.Team, secret.Name), SecretAdded
	if teamSecrets.has(tx, key) {
		stored, storedValue, err := s.openSecret(tx, key)
		if err != nil {
			return 0, err
		}
		if storedValue == value {
			*secret = *stored
			return SecretUnchanged, nil
		}
		outcome = SecretReplaced
	}
	secret.Revision = rand.Text()
	return outcome, errors.Join(teamSecrets.put(tx, key, secret), teamSecretValues.put(s, tx, key, &value))
}

func (s *Store) openSecret(tx *bolt.Tx, key string) (*team.Secret, string, error) {
	secret, secretErr := teamSecrets.get(tx, key)
	value, valueErr := teamSecretValues.get(s, tx, key)
	if err := errors.Join(secretErr, valueErr); err != nil {
		return nil, "", err
	}
	return secret, *value, nil
}

// DeleteSecret fails with ErrInUse while a cluster names the secret, and then says which do.
func (s *Store) DeleteSecret(teamName string, name cluster.SecretName) (users []string, err error) {
	key := secretKey(teamName, name)
	err = s.db.Update(func(tx *bolt.Tx) error {
		all, err := clusters.all(tx)
		if err != nil {
			return err
		}
		for _, c := range naming(all, teamName, name) {
			users = append(users, c.Name())
		}
		switch {
		case !teamSecrets.has(tx, key):
			return ErrNotFound
		case len(users) > 0:
			return ErrInUse
		}
		return errors.Join(teamSecrets.delete(tx, key), teamSecretValues.delete(tx, key))
	})
	return users, err
}

func deleteTeamSecrets(tx *bolt.Tx, teamName string) error {
	own, err := secretsOf(tx, teamName)
	for _, secret := range own {
		key := secretKey(teamName, secret.Name)
		err = errors.Join(err, teamSecrets.delete(tx, key), teamSecretValues.delete(tx, key))
	}
	return err
}

// CheckSecrets fails with cluster.Problems if the spec names a secret that its team lacks, or that is unfit for its use.
func (s *Store) CheckSecrets(spec *cluster.Spec) error {
	return s.db.View(func(tx *bolt.Tx) error { return s.bindSecrets(tx, &cluster.Cluster{Spec: *spec}) })
}

// bindSecrets gives a record the present revisions of the secrets that its spec names. It fails as CheckSecrets does.
func (s *Store) bindSecrets(tx *bolt.Tx, c *cluster.Cluster) error {
	var problems cluster.Problems
	c.Secrets = nil
	for _, use := range c.Spec.SecretUses() {
		key := secretKey(c.Spec.Team, use.Name)
		if !teamSecrets.has(tx, key) {
			problems.Addf(use.Path, "Team %s has no secret %s. An owner can add it on the team's Secrets page.", c.Spec.Team, cluster.Quote(string(use.Name)))
			continue
		}
		secret, value, err := s.openSecret(tx, key)
		if err != nil {
			return err
		}
		if refusal := addon.SecretRefusal(use, value); refusal != "" {
			problems.Addf(use.Path, "%s", refusal)
		}
		if c.Secrets == nil {
			c.Secrets = cluster.SecretRevisions{}
		}
		c.Secrets[use.Name] = secret.Revision
	}
	return problems.Err()
}
