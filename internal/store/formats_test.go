package store

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
)

// unpackFixture returns a new folder with the database that an earlier k3yard wrote.
func unpackFixture(t *testing.T, name string) string {
	t.Helper()
	packed, err := gzip.NewReader(strings.NewReader(read(t, filepath.Join("testdata", name), databaseFile+".gz")))
	require.NoError(t, err)
	database, err := io.ReadAll(packed)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile), database, 0o600))
	return dir
}

func openFixture(t *testing.T, name string) *Store {
	t.Helper()
	s, err := Open(unpackFixture(t, name), filepath.Join("testdata", name, DefaultKeyFile))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestFormatOneKeepsItsPeopleAndAccounts(t *testing.T) {
	s := openFixture(t, "format-1")
	format, err := view(s, readFormat)
	require.NoError(t, err)
	assert.Len(t, migrations, format)

	user, err := s.UserByEmail("admin@example.com")
	require.NoError(t, err)
	assert.True(t, user.Admin)
	assert.True(t, auth.VerifyPassword(user.PasswordHash, "not a real password"))
	bootstrap, err := s.APIToken(auth.HashToken("not-a-secret-only-for-this-fixture-0000"))
	require.NoError(t, err)
	assert.True(t, bootstrap.Admin)

	account, err := s.Account("main")
	require.NoError(t, err)
	assert.True(t, account.GrantedTo(cluster.DefaultTeam))
	credentials, err := s.Credentials("main")
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("fake", 16), credentials.Token)

	var deeds []audit.Action
	require.NoError(t, s.WalkAudit(0, func(e *audit.Entry) bool {
		deeds = append(deeds, e.Action)
		return true
	}))
	assert.Contains(t, deeds, audit.Action("cluster.create"))
}

func TestFormatOneKeepsItsClusterAndGainsAHistory(t *testing.T) {
	s := openFixture(t, "format-1")
	c, err := s.Cluster("shop")
	require.NoError(t, err)
	assert.Empty(t, c.Spec.Validate())
	assert.Equal(t, cluster.Ready, c.Status.Phase)
	assert.EqualValues(t, "v1.36.6+k3s1", c.Target())
	assert.Len(t, c.RunningServers(), 3)
	assert.Len(t, c.Members("web"), 1)
	assert.NotEmpty(t, c.Endpoint())

	sealed, err := s.ClusterSecrets(c.ID)
	require.NoError(t, err)
	_, err = sealed.ClientCA.IssueClient("someone", nil, time.Now().Add(time.Hour))
	require.NoError(t, err)
	log, err := s.Log(c.ID, 0)
	require.NoError(t, err)
	assert.Contains(t, log[0].Text, "created the cluster")

	_, _, err = s.UpdateClusterAs("admin@example.com", "shop", relabel)
	require.NoError(t, err)
	history, err := s.Specs(c.ID)
	require.NoError(t, err)
	require.Len(t, history, 2)
	assert.Equal(t, &cluster.Revision{Generation: 1, Spec: c.Spec, Version: c.Version, By: "token:bootstrap", At: c.CreatedAt}, history[1])
	assert.Contains(t, history[0].Diff, "+    edit: n2")
}
