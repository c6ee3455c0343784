package backup

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/store"
)

// original is a stopped data folder with clusters in it, and its backup.
type original struct {
	dir, keyFile string
	key, backup  []byte
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return content
}

// released is the data that an earlier k3yard stored, in the format of that time.
func released(t *testing.T, format string) (database []byte, keyFile string) {
	t.Helper()
	dir := filepath.Join("..", "store", "testdata", format)
	unpacked, err := gzip.NewReader(bytes.NewReader(read(t, dir, "k3yard.db.gz")))
	require.NoError(t, err)
	database, err = io.ReadAll(unpacked)
	require.NoError(t, err)
	return database, filepath.Join(dir, store.DefaultKeyFile)
}

func newOriginal(t *testing.T) original {
	t.Helper()
	database, keyFile := released(t, "format-4")
	o := original{dir: t.TempDir()}
	o.keyFile = store.KeyPath(o.dir, "")
	require.NoError(t, os.WriteFile(filepath.Join(o.dir, databaseEntry), database, 0o600))
	require.NoError(t, os.WriteFile(o.keyFile, read(t, keyFile), 0o600))
	db, err := store.Open(o.dir, "")
	require.NoError(t, err)
	defer db.Close()
	b, err := Take(t.Context(), db)
	require.NoError(t, err)
	defer b.Close()
	o.key = db.SealingKey()
	o.backup, err = io.ReadAll(b.Content())
	require.NoError(t, err)
	require.Len(t, o.backup, int(b.Size))
	return o
}

func packed(t *testing.T, key []byte, layout int, database []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, pack(&file, key, Manifest{Layout: layout, TakenAt: time.Now(), Version: "v9.0.0"}, bytes.NewReader(database), int64(len(database))))
	return file.Bytes()
}

// refusal is why a file is not restored. Nothing may be left of the attempt.
func refusal(t *testing.T, file io.Reader, keyFile string) error {
	t.Helper()
	dir := t.TempDir()
	_, refused := Restore(t.Context(), file, keyFile, dir)
	require.Error(t, refused)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
	return refused
}

func restoreMarked(t *testing.T, file []byte, keyFile string) *store.Store {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new")
	manifest, err := Restore(t.Context(), bytes.NewReader(file), keyFile, dir)
	require.NoError(t, err)
	db, err := store.Open(dir, keyFile)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	restoration, err := db.Restoration()
	require.NoError(t, err)
	assert.True(t, restoration.Suspended)
	assert.WithinDuration(t, manifest.TakenAt, restoration.TakenAt, 0)
	clusters, err := db.Clusters()
	require.NoError(t, err)
	require.NotEmpty(t, clusters)
	for _, c := range clusters {
		assert.True(t, c.Unreviewed, c.Name())
	}
	return db
}

func TestARestoreBringsTheClustersBackForReview(t *testing.T) {
	o := newOriginal(t)
	before, err := store.OpenReadOnly(o.dir, "")
	require.NoError(t, err)
	defer before.Close()
	want, err := before.Clusters()
	require.NoError(t, err)
	for _, c := range want {
		c.Unreviewed, c.Grants = true, nil
	}
	got, err := restoreMarked(t, o.backup, o.keyFile).Clusters()
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestABackupOfAnOlderFormatIsMigrated(t *testing.T) {
	database, keyFile := released(t, "format-1")
	key, err := store.ReadKey(keyFile)
	require.NoError(t, err)
	restoreMarked(t, packed(t, key, layout, database), keyFile)
}

func TestDataThatCouldNotBeMarkedNeverGetsItsName(t *testing.T) {
	o, dir, failure := newOriginal(t), t.TempDir(), errors.New("not marked")
	_, err := receive(t.Context(), bytes.NewReader(o.backup), o.keyFile, dir, func(*store.Store, Manifest) error {
		assert.False(t, store.Exists(dir))
		return failure
	})
	require.ErrorIs(t, err, failure)
	assert.False(t, store.Exists(dir))
}

func TestAKilledRestoreIsNotServedAndCanBeRepeated(t *testing.T) {
	o, dir := newOriginal(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k3yard.db.restoring"), read(t, o.dir, databaseEntry), 0o600))
	_, err := store.Open(dir, o.keyFile)
	require.ErrorContains(t, err, "has not finished: run k3yard restore again")
	_, err = Restore(t.Context(), bytes.NewReader(o.backup), o.keyFile, dir)
	require.NoError(t, err)
	assert.True(t, store.Exists(dir))
}

func TestAFolderThatHoldsDataIsLeftAlone(t *testing.T) {
	o := newOriginal(t)
	before := sha256.Sum256(read(t, o.dir, databaseEntry))
	_, err := Restore(t.Context(), bytes.NewReader(o.backup), "", o.dir)
	require.ErrorContains(t, err, "already holds data")
	assert.Equal(t, before, sha256.Sum256(read(t, o.dir, databaseEntry)))
}

func TestAfterARotationABackupNamesTheKeyThatItNeeds(t *testing.T) {
	o := newOriginal(t)
	rotation, err := store.RotateKey(o.dir, "", "", audit.Entry{Time: time.Now(), Action: "sealing-key.rotate"})
	require.NoError(t, err)
	sumOf := func(keyFile string) string {
		sum := sha256.Sum256(read(t, keyFile))
		return hex.EncodeToString(sum[:])[:8]
	}
	require.ErrorContains(t, refusal(t, bytes.NewReader(o.backup), rotation.KeyFile),
		"whose fingerprint is "+sumOf(rotation.OldKeyFile)+", and the key given has "+sumOf(rotation.KeyFile))
	require.ErrorContains(t, refusal(t, bytes.NewReader(o.backup), ""), "sealing.key is missing")
	restoreMarked(t, o.backup, rotation.OldKeyFile)
}

func TestABadFileIsExplainedAndLeavesNothing(t *testing.T) {
	o := newOriginal(t)
	database, size := read(t, o.dir, databaseEntry), len(o.backup)
	flipped := func(at int) []byte {
		file := bytes.Clone(o.backup)
		file[at] ^= 1
		return file
	}
	encrypted := func(passphrase string) []byte {
		recipient, err := age.NewScryptRecipient(passphrase)
		require.NoError(t, err)
		recipient.SetWorkFactor(workFactor)
		var file bytes.Buffer
		text, err := age.Encrypt(&file, recipient)
		require.NoError(t, err)
		_, err = io.WriteString(text, "a letter")
		require.NoError(t, errors.Join(err, text.Close()))
		return file.Bytes()
	}
	future, err := bolt.Open(filepath.Join(o.dir, databaseEntry), 0o600, nil)
	require.NoError(t, err)
	err = future.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) })
	require.NoError(t, errors.Join(err, future.Close()))

	const damaged, foreign = "damaged or cut short", "not a backup of k3yard's"
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":                  {nil, "the file is empty"},
		"cut in the first line":  {o.backup[:10], damaged},
		"cut in the header":      {o.backup[:70], damaged},
		"cut in half":            {o.backup[:size/2], damaged},
		"a byte short":           {o.backup[:size-1], damaged},
		"a byte long":            {append(bytes.Clone(o.backup), 0), damaged},
		"flipped in the header":  {flipped(70), damaged},
		"flipped in the middle":  {flipped(size / 2), damaged},
		"flipped at the end":     {flipped(size - 1), damaged},
		"a bare database":        {database, foreign},
		"someone's age file":     {encrypted("another passphrase"), foreign},
		"no archive in it":       {encrypted(hex.EncodeToString(o.key)), foreign},
		"half a database in it":  {packed(t, o.key, layout, database[:10000]), "the backup opens, but the database is damaged"},
		"a newer archive":        {packed(t, o.key, layout+1, database), `use k3yard "v9.0.0"`},
		"a newer database in it": {packed(t, o.key, layout, read(t, o.dir, databaseEntry)), "has format 99"},
	} {
		t.Run(name, func(t *testing.T) { assert.ErrorContains(t, refusal(t, bytes.NewReader(c.file), o.keyFile), c.want) })
	}
	broken := io.MultiReader(bytes.NewReader(o.backup[:size/2]), iotest.ErrReader(errors.New("connection reset")))
	assert.EqualError(t, refusal(t, broken, o.keyFile), "read the backup: connection reset")
}

func TestABackupReplacesOnlyABackupAndOnlyWhenWhole(t *testing.T) {
	o, dir := newOriginal(t), t.TempDir()
	require.ErrorContains(t, WriteFile(t.Context(), o.keyFile, bytes.NewReader(o.backup)), "exists and is not a backup")
	path := filepath.Join(dir, "latest")
	for range 2 {
		require.NoError(t, WriteFile(t.Context(), path, bytes.NewReader(o.backup)))
	}
	require.ErrorContains(t, WriteFile(t.Context(), path, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))), "broke off")
	assert.Equal(t, o.backup, read(t, path))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}
