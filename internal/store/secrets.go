package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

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

// SaveSecret stores a value under a new revision, and gives that to the clusters that name the secret.
// Each of those passes through affect, whose error undoes it all. It fails with ErrNotFound if the team is gone.
func (s *Store) SaveSecret(secret team.Secret, value string, affect func(*cluster.Cluster) error) (saved UsedSecret, replaced bool, err error) {
	secret.Revision = rand.Text()
	key := secretKey(secret.Team, secret.Name)
	err = s.db.Update(func(tx *bolt.Tx) error {
		if !teams.has(tx, secret.Team) {
			return ErrNotFound
		}
		all, err := clusters.all(tx)
		if err != nil {
			return err
		}
		saved, replaced = UsedSecret{secret, naming(all, secret.Team, secret.Name)}, teamSecrets.has(tx, key)
		if err := errors.Join(teamSecrets.put(tx, key, &secret), teamSecretValues.put(s, tx, key, &value)); err != nil {
			return err
		}
		for _, c := range saved.Clusters {
			if err := affect(c); err != nil {
				return err
			}
			if err := s.bindSecrets(tx, c); err != nil {
				return err
			}
			if err := clusters.put(tx, c.Name(), c); err != nil {
				return err
			}
		}
		return nil
	})
	return saved, replaced, err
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
		secret, secretErr := teamSecrets.get(tx, key)
		value, valueErr := teamSecretValues.get(s, tx, key)
		if err := errors.Join(secretErr, valueErr); err != nil {
			return err
		}
		if use.Values && !team.IsChartValues(*value) {
			problems.Addf(use.Path, "Secret %s does not hold a chart's values, which are one YAML mapping.", use.Name)
		}
		if c.Secrets == nil {
			c.Secrets = cluster.SecretRevisions{}
		}
		c.Secrets[use.Name] = secret.Revision
	}
	return problems.Err()
}
