package sandboxed

import (
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dataFiles has the checksum of each of the data folder's files.
func (w *world) dataFiles() map[string][sha256.Size]byte {
	w.t.Helper()
	sums := map[string][sha256.Size]byte{}
	for _, entry := range must(os.ReadDir(w.dataDir))(w) {
		if content, err := os.ReadFile(filepath.Join(w.dataDir, entry.Name())); err == nil {
			sums[entry.Name()] = sha256.Sum256(content)
		}
	}
	require.Contains(w.t, sums, "k3yard.db")
	return sums
}

func TestAClusterIsScaledAfterTheSealingKeyWasRotated(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	serve := []string{"serve", "--data-dir", w.dataDir, "--listen", "127.0.0.1:0", "--gateway-listen", "127.0.0.1:0"}
	second := command(t, "", nil, serve...)
	assert.Equal(t, 1, second.status)
	assert.Contains(t, second.stderr, "another k3yard is using the data folder "+w.dataDir+": stop that one first")
	require.NoError(t, w.k3yard.Stop())

	rotation := command(t, "", nil, "rotate-key", "--data-dir", w.dataDir)
	require.Zero(t, rotation.status, rotation.stderr)
	assert.Contains(t, rotation.stdout, "Older backups open only with the old key")
	oldKey := regexp.MustCompile(`old key +(\S+)`).FindStringSubmatch(rotation.stdout)[1]

	before := w.dataFiles()
	wrong := command(t, "", nil, append(serve, "--key-file", oldKey, "--log-format", "json")...)
	assert.Equal(t, 1, wrong.status)
	var said struct{ Level, Error string }
	require.NoError(t, json.Unmarshal([]byte(wrong.stderr), &said), wrong.stderr)
	assert.Equal(t, "ERROR", said.Level)
	assert.Contains(t, said.Error, oldKey+" is not the key that this data was sealed with: name the right one")
	assert.Equal(t, before, w.dataFiles())

	require.NoError(t, w.k3yard.Start(w.ctx))
	w.assertBuiltOnce(w.create(oneServer + oneWorker))
	assert.Contains(t, string(w.send(http.MethodGet, "/audit?action=sealing-key.rotate", nil, "").Body), `"k3yard rotate-key"`)
}
