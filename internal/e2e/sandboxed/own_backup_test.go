package sandboxed

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

func TestBackupsInS3AndOfAStoppedFolderAreRestored(t *testing.T) {
	t.Parallel()
	w, box := startK3yard(t, scenario.Options{Env: []string{"K3YARD_METRICS_TOKEN=" + metricsToken}}), sandboxtest.Start(t, speed)
	api := []string{"K3YARD_URL=" + w.k3yard.URL, "K3YARD_TOKEN=" + w.k3yard.Token}
	succeeds := func(env []string, args ...string) string {
		ended := command(t, "", env, args...)
		require.Zero(t, ended.status, ended.stderr)
		return strings.TrimSpace(ended.stdout)
	}
	fails := func(why string, env []string, args ...string) {
		ended := command(t, "", env, args...)
		assert.NotZero(t, ended.status)
		assert.Contains(t, ended.stderr, why)
	}

	fails("Backups have no place yet", api, "backup")
	w.awaitSamples(`backup_timestamp_seconds 0$`)
	require.NoError(t, w.k3yard.AddStorage(w.ctx, scenario.Storage{Name: "offsite", Endpoint: box.URL, Bucket: s3.Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}))
	require.NoError(t, w.k3yard.Call(w.ctx, http.MethodPut, "/settings/backups", map[string]string{"storage": "offsite", "every": "never"}, http.StatusOK, nil))
	require.ErrorContains(t, w.k3yard.Call(w.ctx, http.MethodDelete, "/storages/offsite", nil, http.StatusNoContent, nil), "k3yard backs itself up to offsite")
	inS3 := succeeds(api, "backup")
	assert.Contains(t, inS3, "s3://"+s3.Bucket+"/k3yard-backups/k3yard-")
	w.awaitSamples(`backup_timestamp_seconds [1-9]`)
	downloaded := succeeds(api, "backup", t.TempDir())

	fails("to back it up while it runs", nil, "backup", "--data-dir", w.dataDir, t.TempDir())
	require.NoError(t, w.k3yard.Stop())
	before := w.dataFiles()
	ofStopped := succeeds(nil, "backup", "--data-dir", w.dataDir, t.TempDir())
	assert.Equal(t, before, w.dataFiles())

	keyFile := filepath.Join(w.dataDir, "sealing.key")
	bucket := []string{"K3YARD_S3_ENDPOINT=" + box.URL, "K3YARD_S3_ACCESS_KEY=" + s3.AccessKey, "K3YARD_S3_SECRET_KEY=" + s3.SecretKey}
	fails("looks for credentials nowhere else", bucket[:1], "restore", inS3, "--key-file", keyFile, "--data-dir", t.TempDir())
	for _, source := range []string{inS3, downloaded, ofStopped} {
		dir := t.TempDir()
		assert.Contains(t, succeeds(bucket, "restore", source, "--key-file", keyFile, "--data-dir", dir), "It starts paused")
		restored := must(scenario.StartDashboard(w.ctx, scenario.Options{Binary: binary, DataDir: dir, Args: []string{"--key-file", keyFile}}))(w)
		t.Cleanup(restored.Kill)
		w.eventually("the link to the review", func() bool { return strings.Contains(restored.Output(), "/review/enter?token=") })
	}
}
