package backup

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/store"
)

func TestTheAgeToolOpensABackup(t *testing.T) {
	o, dir := newOriginal(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "backup.age"), o.backup, 0o600))
	// age takes a passphrase only from a terminal, which script gives it.
	cmd := exec.CommandContext(t.Context(), "script", "--quiet", "--return", "--command", "age --decrypt backup.age | tar -xz", os.DevNull)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(read(t, o.keyFile))
	said, err := cmd.CombinedOutput()
	require.NoError(t, err, string(said))

	var manifest Manifest
	require.NoError(t, json.Unmarshal(read(t, dir, manifestEntry), &manifest))
	assert.Equal(t, layout, manifest.Layout)
	db, err := store.OpenReadOnly(dir, o.keyFile)
	require.NoError(t, err)
	defer db.Close()
	clusters, err := db.Clusters()
	require.NoError(t, err)
	assert.NotEmpty(t, clusters)
}
