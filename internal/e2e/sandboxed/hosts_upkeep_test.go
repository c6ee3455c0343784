package sandboxed

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

func (r rack) assertHasImages(host, version, arch string) {
	r.t.Helper()
	file := "/var/lib/rancher/k3s/agent/images/k3s-airgap-images-" + arch + ".tar.zst"
	assert.Equal(r.t, machine.Images(version, arch), must(r.box.Machines().ReadFile(host, file))(r.world))
}

func TestHostsAreUpgradedFromAMirrorAndRestoredFromASnapshot(t *testing.T) {
	r := startRack(t)
	require.NoError(t, r.k3yard.AddStorage(r.ctx, scenario.Storage{
		Name: "vault", Endpoint: r.box.URL, Bucket: s3.Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
	}))
	r.stock(hostsLike(machine.HostOptions{User: "ops", Sudo: machine.SudoPassword}, "a", "b", "c", "d")...)
	r.create(onHosts("a, b, c", "d") + atVersion(latest35) + manualToS3)
	r.assertHasImages("d", latest35, "amd64")

	must(r.k3yard.Upgrade(r.ctx, shop, scenario.UpgradeRequest{Version: latest36}))(r.world)
	r.assertEveryNodeRuns(r.awaitEdited(), latest36)
	r.assertHasImages("d", latest36, "amd64")
	assert.Empty(t, r.box.Machines().Incidents())

	r.restoreSnapshot(r.snapshotThenChange().ID)
	r.eventually("the restore to end", func() bool { return r.restoreStage() == "" })
	r.assertOn(r.awaitPhase("Ready"), "a", "b", "c", "d")
	assert.Equal(t, []string{"before"}, r.memories())
	assert.Equal(t, 1, r.box.Machines().ClustersFounded())
}

// spoilingMirror stands before the sandbox's mirror, and can damage the images on their way.
type spoilingMirror struct {
	spoil atomic.Bool
	// binaries counts the downloads of k3s itself.
	binaries atomic.Int32
}

func (m *spoilingMirror) supplyByUpload(w *world, account *scenario.HostsAccount) {
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/k3s") {
			m.binaries.Add(1)
		}
		if m.spoil.Load() && strings.HasSuffix(r.URL.Path, ".tar.zst") {
			_, _ = io.WriteString(rw, "half of the images")
			return
		}
		w.box.ServeHTTP(rw, r)
	}))
	w.t.Cleanup(server.Close)
	account.Proxy, account.Mirror, account.Upload = server.URL, server.URL+"/mirror", true
}

func TestAReleaseIsFetchedOnceCheckedAndUploadedToClosedHosts(t *testing.T) {
	var mirror spoilingMirror
	r := startRack(t, mirror.supplyByUpload)
	r.stock(hostsLike(machine.HostOptions{NoInternet: true}, "a", "b")...)
	r.stock(machine.HostOptions{Name: "c", NoInternet: true, Arch: "aarch64", User: "ops", Sudo: machine.SudoPassword})
	r.create(onHosts("a", "b, c") + atVersion(latest35))
	assert.EqualValues(t, 1, mirror.binaries.Load())
	r.assertHasImages("c", latest35, "arm64")

	mirror.spoil.Store(true)
	must(r.k3yard.Upgrade(r.ctx, shop, scenario.UpgradeRequest{Version: latest36}))(r.world)
	assert.Contains(t, r.awaitBlock("a"), "SHA-256")
	assert.Contains(t, r.shell("a", "k3s --version"), latest35)
	r.assertHasImages("a", latest35, "amd64")

	mirror.spoil.Store(false)
	r.assertEveryNodeRuns(r.retry(), latest36)
	r.delete()
	r.assertReleased("a", "b", "c")
}

func TestAClosedHostWithoutUploadIsBlockedWithAdvice(t *testing.T) {
	r := startRack(t)
	r.stock(machine.HostOptions{Name: "a", NoInternet: true})
	r.put(onHosts("a", ""))
	assert.Contains(t, r.awaitBlock("a"), "upload")
	r.delete()
	r.assertReleased("a")
}
