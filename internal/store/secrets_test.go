package store

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

func secretWrite(teamName, value string) SecretWrite {
	return SecretWrite{
		Secret: team.Secret{Team: teamName, Name: "pull"}, Value: value,
		Admit: func([]*team.Secret) error { return nil }, Affect: func(*cluster.Cluster) error { return nil },
	}
}

func saveSecret(t *testing.T, s *Store, teamName, value string) UsedSecret {
	t.Helper()
	saved, _, err := s.SaveSecret(secretWrite(teamName, value))
	require.NoError(t, err)
	return saved
}

func namePull(c *cluster.Cluster) error {
	c.Spec.Registries.Mirrors = []cluster.Mirror{{Registry: "ghcr.io", Username: "ci", PasswordSecret: "pull"}}
	c.Generation++
	return nil
}

func TestATeamsSecretIsSealedItsOwnAndGoesWithTheTeam(t *testing.T) {
	s, dir := populated(t)
	require.NoError(t, s.CreateTeam(&team.Team{Name: "default-2"}))
	saveSecret(t, s, "default-2", "the-other-teams-password")
	assert.NotContains(t, read(t, dir, databaseFile), "the-other-teams-password")

	listed, err := s.TeamSecrets(cluster.DefaultTeam)
	require.NoError(t, err)
	assert.Empty(t, listed)
	_, _, err = s.UpdateCluster("shop", namePull)
	require.ErrorContains(t, err, `Team default has no secret "pull"`)

	require.NoError(t, s.DeleteTeam("default-2"))
	_, err = s.SecretValues("default-2", []cluster.SecretName{"pull"})
	require.ErrorIs(t, err, ErrNotFound)
	_, _, err = s.SaveSecret(secretWrite("default-2", "late"))
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestAValueAndItsClustersChangeTogetherOrNotAtAll(t *testing.T) {
	s, _ := populated(t)
	first := saveSecret(t, s, cluster.DefaultTeam, "first")
	_, _, err := s.UpdateCluster("shop", namePull)
	require.NoError(t, err)
	holds := func(value, revision string) {
		t.Helper()
		values, valuesErr := s.SecretValues(cluster.DefaultTeam, []cluster.SecretName{"pull"})
		c, clusterErr := s.Cluster("shop")
		require.NoError(t, errors.Join(valuesErr, clusterErr))
		assert.Equal(t, cluster.SecretValues{"pull": value}, values)
		assert.Equal(t, cluster.SecretRevisions{"pull": revision}, c.Secrets)
	}

	refused := secretWrite(cluster.DefaultTeam, "second")
	refused.Affect = func(*cluster.Cluster) error { return ErrInUse }
	_, _, err = s.SaveSecret(refused)
	require.ErrorIs(t, err, ErrInUse)
	holds("first", first.Revision)

	second := saveSecret(t, s, cluster.DefaultTeam, "second")
	assert.NotEqual(t, first.Revision, second.Revision)
	holds("second", second.Revision)
}
