package store

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
)

// folder returns each file's content by its name.
func folder(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name()] = read(t, dir, entry.Name())
	}
	return files
}

func assertUntouched(t *testing.T, before map[string]string, dir string) {
	t.Helper()
	assert.True(t, assert.ObjectsAreEqual(before, folder(t, dir)), "the files have changed")
}

const longValue = "the middle of a long record "

// wellUsed is a closed data folder with branch pages, free pages, and a record that spans several pages.
func wellUsed(t *testing.T) (dir string, file []byte, meta metaPage) {
	s, dir := populated(t)
	require.NoError(t, s.AppendLog("one", make([]cluster.LogLine, 300)...))
	_, _, err := s.UpdateCluster("shop", func(c *cluster.Cluster) error { c.Status.Message = strings.Repeat(longValue, 2000); return nil })
	require.NoError(t, err)
	require.NoError(t, s.Close())
	file = []byte(read(t, dir, databaseFile))
	meta, found := newestMeta(bytes.NewReader(file))
	require.True(t, found)
	return dir, file, meta
}

func TestADamagedDatabaseIsRefusedAndLeftAsItIs(t *testing.T) {
	dir, sound, meta := wellUsed(t)
	size := uint64(meta.PageSize)
	page := func(file []byte, id uint64) []byte { return file[id*size:][:size] }
	noise := func(part []byte) { _, _ = rand.NewChaCha8([32]byte{}).Read(part) }
	branch := uint64(2)
	for native.Uint64(page(sound, branch)) != branch || native.Uint16(page(sound, branch)[8:]) != branchPage {
		branch++
	}

	for name, c := range map[string]struct {
		harm func([]byte) []byte
		want string
	}{
		"emptied":             {func([]byte) []byte { return nil }, "it is empty"},
		"a few bytes":         {func(f []byte) []byte { return f[:10] }, "does not begin"},
		"cut in half":         {func(f []byte) []byte { return f[:meta.Pages*size/2] }, "cut short"},
		"cut by one byte":     {func(f []byte) []byte { return f[:meta.Pages*size-1] }, "cut short"},
		"garbage":             {func(f []byte) []byte { noise(f); return f }, "does not begin"},
		"zeros in the middle": {func(f []byte) []byte { clear(f[2*size:]); return f }, "is not what it should be"},
		"a garbled root":      {func(f []byte) []byte { noise(page(f, meta.Root)[headerBytes:]); return f }, "is not what it should be"},
		"a garbled free list": {func(f []byte) []byte { noise(page(f, meta.Freelist)[10:]); return f }, "is not what it should be"},
		"a branch that leads to itself": {func(f []byte) []byte {
			native.PutUint64(page(f, branch)[headerBytes+8:], branch)
			return f
		}, "is not what it should be"},
		"a branch that has lost a child": {func(f []byte) []byte {
			native.PutUint16(page(f, branch)[10:], native.Uint16(page(f, branch)[10:])-1)
			return f
		}, "nothing leads to page"},
		"a hole in a long record": {func(f []byte) []byte {
			clear(page(f, uint64(bytes.Index(f, []byte(longValue)))/size+1))
			return f
		}, `a record of "clusters"`},
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile), c.harm(bytes.Clone(sound)), 0o600))
			before := folder(t, dir)
			_, err := Open(dir, "")
			require.ErrorIs(t, err, ErrDamaged)
			require.ErrorContains(t, err, c.want)
			require.ErrorContains(t, err, "k3yard restore")
			assertUntouched(t, before, dir)
		})
	}
}

// bbolt's own walk is the judge: whatever the check lets through, bbolt must get through without a fault.
func TestWhatPassesTheCheckOfPagesDoesNotCrashBbolt(t *testing.T) {
	dir, sound, meta := wellUsed(t)
	path, chance := filepath.Join(dir, databaseFile), rand.New(rand.NewPCG(1, 2))
	passed, refused := 0, 0
	for range 300 {
		file := bytes.Clone(sound)
		at := (2+chance.Uint64N(meta.Pages-2))*uint64(meta.PageSize) + chance.Uint64N(64)
		binary.BigEndian.PutUint16(file[at:], uint16(chance.Uint32()))
		if checkPages(bytes.NewReader(file), int64(len(file))) != nil {
			refused++
			continue
		}
		passed++
		require.NoError(t, os.WriteFile(path, file, 0o600))
		if s, err := Open(dir, ""); err == nil {
			require.NoError(t, s.Close())
		}
	}
	assert.Greater(t, passed, 25)
	assert.Greater(t, refused, 25)
}

func TestATornLastCommitFallsBackToTheOneBefore(t *testing.T) {
	dir, file, meta := wellUsed(t)
	clear(file[meta.Tx%2*uint64(meta.PageSize):][:64])
	require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile), file, 0o600))
	s, err := Open(dir, "")
	require.NoError(t, err)
	defer s.Close()
	c, err := s.Cluster("shop")
	require.NoError(t, err)
	assert.Empty(t, c.Status.Message)
}

func TestAnotherProgramsDatabaseIsNotTakenForANewOne(t *testing.T) {
	dir := t.TempDir()
	db, err := bolt.Open(filepath.Join(dir, databaseFile), 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { _, err := tx.CreateBucket([]byte("theirs")); return err }))
	require.NoError(t, db.Close())
	before := folder(t, dir)
	_, err = Open(dir, "")
	require.ErrorIs(t, err, ErrDamaged)
	assertUntouched(t, before, dir)
}

func TestASecondOpenIsRefusedAndTheFirstGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dir := populated(t)
		before := folder(t, dir)
		for _, open := range []func(string, string) (*Store, error){Open, OpenReadOnly} {
			_, err := open(dir, "")
			require.ErrorIs(t, err, ErrLocked)
			require.ErrorContains(t, err, dir+": stop that one first")
		}
		assertUntouched(t, before, dir)
		require.NoError(t, s.CreateFirstUser(&auth.User{ID: "1"}))

		time.AfterFunc(lockWait/2, func() { assert.NoError(t, s.Close()) })
		next, err := Open(dir, "")
		require.NoError(t, err, "one that is stopping is waited for")
		assert.NoError(t, next.Close())
	})
}

func TestReadingOnlyChangesAndCreatesNothing(t *testing.T) {
	current, _, _ := wellUsed(t)
	for dir, keyFile := range map[string]string{current: "", unpackFixture(t, "format-1"): filepath.Join("testdata", "format-1", DefaultKeyFile)} {
		scratch := t.TempDir()
		t.Setenv("TMPDIR", scratch)
		before := folder(t, dir)
		s, err := OpenReadOnly(dir, keyFile)
		require.NoError(t, err)
		c, err := s.Cluster("shop")
		require.NoError(t, err)
		_, err = s.ClusterSecrets(c.ID)
		require.NoError(t, err)
		history, err := s.Specs(c.ID)
		require.NoError(t, err)
		assert.Len(t, history, 1)
		require.ErrorIs(t, s.AppendLog(c.ID, cluster.LogLine{}), bolterrors.ErrDatabaseReadOnly)
		assert.Empty(t, folder(t, scratch))
		require.NoError(t, s.Close())
		assertUntouched(t, before, dir)
	}

	absent := filepath.Join(t.TempDir(), "absent")
	_, err := OpenReadOnly(absent, "")
	require.ErrorContains(t, err, "holds no data")
	assert.NoDirExists(t, absent)
}
