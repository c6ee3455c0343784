package fuzz

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/backup"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	storedData    = "../store/testdata/format-4/"
	keyFile       = storedData + store.DefaultKeyFile
	soundManifest = `{"layout": 1, "takenAt": "2026-01-02T03:04:05Z"}`
)

func storedDatabase(f *testing.F) []byte {
	packed, err := os.ReadFile(storedData + "k3yard.db.gz")
	require.NoError(f, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(f, err)
	database, err := io.ReadAll(unpacked)
	require.NoError(f, err)
	return database
}

// seal makes a backup as someone could by hand, with tar, gzip and age.
func seal(t testing.TB, manifest string, database []byte) []byte {
	key, err := os.ReadFile(keyFile)
	require.NoError(t, err)
	recipient, err := age.NewScryptRecipient(strings.TrimSpace(string(key)))
	require.NoError(t, err)
	recipient.SetWorkFactor(1)
	var file bytes.Buffer
	encrypted, err := age.Encrypt(&file, recipient)
	require.NoError(t, err)
	compressed, err := gzip.NewWriterLevel(encrypted, gzip.NoCompression)
	require.NoError(t, err)
	archive := tar.NewWriter(compressed)
	add := func(name string, content []byte) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := archive.Write(content)
		require.NoError(t, err)
	}
	add("manifest.json", []byte(manifest))
	add("k3yard.db", database)
	for _, layer := range []io.Closer{archive, compressed, encrypted} {
		require.NoError(t, layer.Close())
	}
	return file.Bytes()
}

// restores holds a restore to leaving either nothing, or a data folder that opens.
func restores(t testing.TB, file []byte) bool {
	dir := t.TempDir()
	if _, err := backup.Restore(t.Context(), bytes.NewReader(file), keyFile, dir); err != nil {
		left, _ := filepath.Glob(filepath.Join(dir, "*"))
		require.Empty(t, left)
		return false
	}
	db, err := store.Open(dir, keyFile)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	return true
}

func patched(original []byte, at uint32, patch []byte) []byte {
	changed := slices.Clone(original)
	copy(changed[int(at)%len(changed):], patch)
	return changed
}

func FuzzBackupFile(f *testing.F) {
	sound := seal(f, soundManifest, storedDatabase(f))
	f.Add(uint32(0), []byte{}, uint16(0))
	f.Add(uint32(25), []byte("X25519"), uint16(0))
	f.Add(uint32(5000), []byte("damage"), uint16(1))
	f.Fuzz(func(t *testing.T, at uint32, patch []byte, cut uint16) {
		file := patched(sound, at, patch)[:max(len(sound)-int(cut), 0)]
		require.Equal(t, bytes.Equal(file, sound), restores(t, file))
	})
}

// The encryption vouches for damage that was there before the backup was taken, so the pages' own check must find it.
func FuzzBackupContent(f *testing.F) {
	const pageBytes = 4096
	database := storedDatabase(f)
	f.Add(`{"layout": 2}`, uint8(0), uint16(0), []byte{})
	for page := range uint8(6) {
		f.Add(soundManifest, page, uint16(8+4*page), []byte{0xff, page})
	}
	f.Fuzz(func(t *testing.T, manifest string, page uint8, at uint16, patch []byte) {
		restores(t, seal(t, manifest, patched(database, uint32(page)*pageBytes+uint32(at%pageBytes), patch)))
	})
}
