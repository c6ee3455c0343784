package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

var rotated = audit.Entry{Time: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC), Action: "sealing-key.rotate"}

func requireOpens(t *testing.T, open func(string, string) (*Store, error), dir, keyFile string) (key []byte) {
	t.Helper()
	s, err := open(dir, keyFile)
	require.NoError(t, err)
	defer s.Close()
	got, err := s.Credentials("main")
	require.NoError(t, err)
	require.Equal(t, token, got)
	return s.SealingKey()
}

func TestARotationKeepsEveryValueOfARealFolder(t *testing.T) {
	dir := unpackFixture(t, "format-4")
	require.NoError(t, os.WriteFile(KeyPath(dir, ""), []byte(read(t, "testdata/format-4", DefaultKeyFile)), 0o600))
	everything := func() []string {
		s, err := Open(dir, "")
		require.NoError(t, err)
		defer s.Close()
		return facts(t, s.db.DB, s.sealer, nil) // This fails for a value that the key does not open.
	}
	before := everything()
	done, err := RotateKey(dir, "", "", rotated)
	require.NoError(t, err)
	assert.Greater(t, done.Resealed, 3)

	after := everything()
	i := slices.IndexFunc(after, func(fact string) bool { return strings.HasSuffix(fact, `/action = "sealing-key.rotate"`) })
	require.GreaterOrEqual(t, i, 0, "the audit entry")
	entry, _, _ := strings.Cut(after[i], "/action = ")
	assert.Equal(t, before, slices.DeleteFunc(after, func(fact string) bool { return strings.HasPrefix(fact, entry) }))
}

func TestARotationFindsAnUnknownBucketAndLeavesNoOldCiphertext(t *testing.T) {
	const later sealedTable[string] = "addedLater"
	s, dir := populated(t)
	require.NoError(t, s.AppendLog("one", cluster.LogLine{}, cluster.LogLine{}))
	var ciphertexts []string
	collect := func(tx *bolt.Tx, bucket, key string) {
		ciphertexts = append(ciphertexts, string(tx.Bucket([]byte(bucket)).Get([]byte(key))))
	}
	require.NoError(t, s.db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte(later))
		require.NoError(t, err)
		require.NoError(t, later.put(s, tx, "kept", new("a later secret")))
		require.NoError(t, credentials.put(s, tx, "removed", &cloud.Credentials{Token: strings.Repeat("old", 1000)}))
		collect(tx, string(later), "kept")
		collect(tx, string(credentials), "main")
		collect(tx, string(credentials), "removed")
		collect(tx, string(metaBucket), string(keyCheckKey))
		return nil
	}))
	require.NoError(t, s.db.Update(func(tx *bolt.Tx) error { return credentials.delete(tx, "removed") }))
	require.NoError(t, s.Close())
	before := folder(t, dir)

	done, err := RotateKey(dir, "", "", rotated)
	require.NoError(t, err)
	assert.Equal(t, KeyRotation{KeyFile: KeyPath(dir, ""), OldKeyFile: KeyPath(dir, "") + ".until-2030-01-02", Resealed: 3}, done)
	after := folder(t, dir)
	assert.Len(t, after, 3)
	assert.Equal(t, before[DefaultKeyFile], after[filepath.Base(done.OldKeyFile)])
	for i, ciphertext := range ciphertexts {
		require.Positive(t, strings.Count(before[databaseFile], ciphertext), i)
		assert.Zero(t, strings.Count(after[databaseFile], ciphertext), i)
	}
	_, err = Open(dir, done.OldKeyFile)
	require.ErrorIs(t, err, ErrWrongKey)

	again, err := RotateKey(dir, "", "", rotated)
	require.NoError(t, err)
	assert.Equal(t, done.OldKeyFile+"-2", again.OldKeyFile)

	s, err = Open(dir, "")
	require.NoError(t, err)
	defer s.Close()
	secret, err := view(s, func(tx *bolt.Tx) (*string, error) { return later.get(s, tx, "kept") })
	require.NoError(t, err)
	assert.Equal(t, "a later secret", *secret)
	require.NoError(t, s.AppendLog("one", cluster.LogLine{}))
	lines, err := s.Log("one", 2)
	require.NoError(t, err)
	assert.Len(t, lines, 1, "the log's numbers go on")
}

func TestARotationCutShortAfterAnyStepLosesNothing(t *testing.T) {
	const swap = 5
	for steps := range swap + 2 {
		t.Run(fmt.Sprint(steps), func(t *testing.T) {
			s, dir := populated(t)
			oldKey := s.SealingKey()
			require.NoError(t, s.Close())
			r, err := beginRotation(dir, "", "", rotated)
			require.NoError(t, err)
			require.Len(t, r.steps(), swap+1)
			for _, step := range r.steps()[:steps] {
				require.NoError(t, step())
			}
			r.close()

			key := requireOpens(t, OpenReadOnly, dir, "")
			assert.Equal(t, key, requireOpens(t, Open, dir, ""))
			inFile, err := ReadKey(KeyPath(dir, ""))
			require.NoError(t, err)
			assert.Equal(t, key, inFile)
			assert.Equal(t, steps < swap, slices.Equal(oldKey, key))
			if steps >= swap {
				kept, err := ReadKey(r.OldKeyFile)
				require.NoError(t, err)
				assert.Equal(t, oldKey, kept)
			}

			_, err = RotateKey(dir, "", "", rotated)
			require.NoError(t, err)
			assert.NotEqual(t, key, requireOpens(t, Open, dir, ""))
			assert.NoFileExists(t, nextKeyOf(KeyPath(dir, "")))
			assert.NoFileExists(t, draftOf(filepath.Join(dir, databaseFile)))
		})
	}
}

func TestARotationIntoAnotherFileLeavesTheOldOneAlone(t *testing.T) {
	s, dir := populated(t)
	require.NoError(t, s.Close())
	before := folder(t, dir)
	_, err := RotateKey(dir, "", KeyPath(dir, ""), rotated)
	require.ErrorContains(t, err, "holds the present key")
	assertUntouched(t, before, dir)

	chosen := filepath.Join(t.TempDir(), "chosen")
	require.NoError(t, os.WriteFile(chosen, []byte(strings.Repeat("61", keyBytes)), 0o400))
	done, err := RotateKey(dir, "", chosen, rotated)
	require.NoError(t, err)
	assert.Equal(t, KeyRotation{KeyFile: chosen, OldKeyFile: KeyPath(dir, ""), Resealed: 2}, done)
	assert.Equal(t, strings.Repeat("a", keyBytes), string(requireOpens(t, Open, dir, chosen)))
	assert.Equal(t, before[DefaultKeyFile], read(t, dir, DefaultKeyFile))
}

func TestARotationReplacesWhatALinkLeadsTo(t *testing.T) {
	s, target := populated(t)
	require.NoError(t, s.Close())
	dir := t.TempDir()
	for _, name := range []string{databaseFile, DefaultKeyFile} {
		require.NoError(t, os.Symlink(filepath.Join(target, name), filepath.Join(dir, name)))
	}
	_, err := RotateKey(dir, "", "", rotated)
	require.NoError(t, err)
	key := requireOpens(t, Open, dir, "")
	assert.NotEqual(t, s.SealingKey(), key)
	assert.Equal(t, key, requireOpens(t, Open, target, ""))
}

func TestARotationStopsBeforeTheSwapIfTheKeyCannotBeReplaced(t *testing.T) {
	s, dir := populated(t)
	require.NoError(t, s.Close())
	before := read(t, dir, databaseFile)
	r, err := beginRotation(dir, "", "", rotated)
	require.NoError(t, err)
	defer r.close()
	// As with a mounted file, nothing can be renamed onto a folder.
	require.NoError(t, os.Remove(r.KeyFile))
	require.NoError(t, os.Mkdir(r.KeyFile, 0o700))

	require.ErrorContains(t, r.run(), "--new-key-file")
	assert.Equal(t, sha256.Sum256([]byte(before)), sha256.Sum256([]byte(read(t, dir, databaseFile))))
	assert.NoFileExists(t, r.nextKeyFile)
}
