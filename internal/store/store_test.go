package store

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

var (
	token   = &cloud.Credentials{Token: "the-projects-token"}
	secrets = &pki.Secrets{ServerPassword: "the-server-password", ClientCA: pki.Pair{Key: []byte("the-authoritys-key")}}
)

func shop(id string) *cluster.Cluster {
	return &cluster.Cluster{ID: id, Spec: cluster.Spec{Name: "shop", Team: cluster.DefaultTeam, Account: "main"}}
}

// populated holds the account main and the cluster shop, whose id is "one".
func populated(t *testing.T) (s *Store, dir string) {
	dir = filepath.Join(t.TempDir(), "data")
	s, err := Open(dir, "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	s.db.NoSync = true
	require.NoError(t, s.CreateAccount(&cloud.Account{Name: "main"}, token))
	require.NoError(t, s.CreateClusters(NewCluster{Record: shop("one"), Secrets: secrets}))
	return s, dir
}

func read(t *testing.T, dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

func TestSecretsAreSealedAndOutlastARestart(t *testing.T) {
	s, dir := populated(t)
	require.NoError(t, s.Close())
	file, key := read(t, dir, databaseFile), strings.TrimSpace(read(t, dir, DefaultKeyFile))
	require.Contains(t, file, `"name":"shop"`)
	for _, secret := range []string{token.Token, secrets.ServerPassword, base64.StdEncoding.EncodeToString(secrets.ClientCA.Key), key} {
		assert.NotContains(t, file, secret)
	}
	for _, name := range []string{"", databaseFile, DefaultKeyFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, name)
	}

	moved := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(moved, []byte("\ufeff"+key+"\r\n"), 0o600))
	s, err := Open(dir, moved)
	require.NoError(t, err)
	defer s.Close()
	gotToken, err := s.Credentials("main")
	require.NoError(t, err)
	assert.Equal(t, token, gotToken)
	gotSecrets, err := s.ClusterSecrets("one")
	require.NoError(t, err)
	assert.Equal(t, secrets, gotSecrets)
}

func TestDataThatCannotBeOpenedIsLeftUntouched(t *testing.T) {
	for _, c := range []struct{ want, format, key string }{
		{want: "run a newer k3yard", format: strconv.Itoa(len(migrations) + 1)},
		{want: "read the data's format", format: "-1"},
		{want: "is not the key", key: strings.Repeat("ab", keyBytes)},
		{want: "64 hexadecimal digits", key: "abcd"},
		{want: "is missing"},
	} {
		t.Run(c.want, func(t *testing.T) {
			s, dir := populated(t)
			keyFile := filepath.Join(t.TempDir(), "key")
			if c.format != "" {
				require.NoError(t, s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte(c.format)) }))
			}
			if c.key != "" {
				require.NoError(t, os.WriteFile(keyFile, []byte(c.key), 0o600))
			}
			require.NoError(t, s.Close())
			before := read(t, dir, databaseFile)

			_, err := Open(dir, keyFile)
			require.ErrorContains(t, err, c.want)
			assert.Equal(t, before, read(t, dir, databaseFile))
			if c.key == "" {
				assert.NoFileExists(t, keyFile, "a new key would hide the loss of the old")
			}
		})
	}
}

func TestASealedValueOpensOnlyInItsOwnPlace(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.db.Update(func(tx *bolt.Tx) error {
		bucket := tx.Bucket([]byte(credentials))
		return bucket.Put([]byte("other"), bucket.Get([]byte("main")))
	}))
	_, err := s.Credentials("other")
	assert.ErrorContains(t, err, "unseal")
}

func TestAnUpdateIsWholeOrUndone(t *testing.T) {
	s, _ := populated(t)
	refused := errors.New("refused")
	for _, step := range []struct {
		err     error
		changed bool
	}{{refused, false}, {nil, true}, {nil, false}} {
		_, changed, err := s.UpdateCluster("shop", func(c *cluster.Cluster) error { c.Paused = true; return step.err })
		require.ErrorIs(t, err, step.err)
		assert.Equal(t, step.changed, changed)
	}
}

func TestAccountsAndClustersHoldTogether(t *testing.T) {
	s, _ := populated(t)
	require.ErrorIs(t, s.CreateAccount(&cloud.Account{Name: "main"}, token), ErrExists)
	require.ErrorIs(t, s.ReplaceCredentials("other", token), ErrNotFound)
	require.ErrorIs(t, s.CreateClusters(NewCluster{Record: shop("two"), Secrets: secrets}), ErrExists)
	require.Error(t, s.RemoveCluster(&cluster.Farewell{ID: "earlier", Name: "shop"}), "the name has passed to another cluster")
	require.ErrorIs(t, s.DeleteAccount("main"), ErrInUse)

	require.NoError(t, s.RemoveCluster(&cluster.Farewell{ID: "one", Name: "shop"}))
	_, err := s.ClusterSecrets("one")
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorIs(t, s.AppendLog("one", cluster.LogLine{}), ErrNotFound)

	require.NoError(t, s.DeleteAccount("main"))
	_, err = s.Credentials("main")
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorIs(t, s.CreateClusters(NewCluster{Record: shop("two"), Secrets: secrets}), ErrNotFound)
}

func TestTheLogIsBounded(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.AppendLog("one", make([]cluster.LogLine, KeptLogLines+9)...))
	require.NoError(t, s.AppendLog("one", cluster.LogLine{Text: strings.Repeat("€", 100_000)}))
	lines, err := s.Log("one", 0)
	require.NoError(t, err)
	require.Len(t, lines, KeptLogLines)
	assert.EqualValues(t, 11, lines[0].Seq)
	assert.Equal(t, strings.Repeat("€", maxLineBytes/3)+"…", lines[KeptLogLines-1].Text)

	for after, want := range map[uint64]int{KeptLogLines + 8: 2, 1<<64 - 1: 0} {
		lines, err = s.Log("one", after)
		require.NoError(t, err)
		assert.Len(t, lines, want)
	}
}

func TestOnlyTheNewestFarewellsAreKept(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.RemoveCluster(&cluster.Farewell{ID: "one", Name: "shop"}))
	for i := range keptFarewells {
		require.NoError(t, s.CreateClusters(NewCluster{Record: shop(strconv.Itoa(i)), Secrets: secrets}))
		require.NoError(t, s.RemoveCluster(&cluster.Farewell{ID: strconv.Itoa(i), Name: "shop", DeletedAt: time.Unix(int64(i), 0)}))
	}
	kept, err := s.Farewells()
	require.NoError(t, err)
	require.Len(t, kept, keptFarewells)
	assert.Equal(t, "0", kept[keptFarewells-1].ID)
}

func TestAnInstallationIsClaimedAndBootstrappedOnce(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.CreateFirstUser(&auth.User{ID: "1"}))
	require.ErrorIs(t, s.CreateFirstUser(&auth.User{ID: "2"}), ErrExists)
	require.NoError(t, s.Bootstrap("", nil))
	require.ErrorIs(t, s.Bootstrap("late", &auth.APIToken{Admin: true}), ErrExists)
	_, err := s.APIToken("late")
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestSigningInDropsExpiredSessions(t *testing.T) {
	s, _ := populated(t)
	require.NoError(t, s.CreateSession("live", &auth.Session{Expires: time.Now().Add(time.Hour)}))
	require.NoError(t, s.CreateSession("expired", &auth.Session{}))
	require.NoError(t, s.CreateSession("next", &auth.Session{}))
	_, err := s.Session("expired")
	require.ErrorIs(t, err, ErrNotFound)
	_, err = s.Session("live")
	assert.NoError(t, err)
}
