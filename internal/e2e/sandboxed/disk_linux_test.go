package sandboxed

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func (w *world) readiness() int {
	w.t.Helper()
	return must(w.k3yard.Send(w.ctx, http.MethodGet, "/readyz", nil, nil))(w).Status
}

func TestAFullDiskHoldsAllWorkAndSaysSoUntilThereIsRoom(t *testing.T) {
	w := start(t)
	person := w.asAdmin()
	require.Equal(t, http.StatusOK, w.readiness())

	// The disk fills between an order and its answer.
	filled := make(chan func() error, 1)
	fill := sync.OnceFunc(func() {
		makeRoom, err := w.k3yard.FillDisk()
		assert.NoError(t, err)
		filled <- makeRoom
	})
	w.project.SetHooks(hetzner.Hooks{After: func(call hetzner.Call) {
		if serverOrder(call) {
			fill()
		}
	}})
	w.put(oneServer)
	makeRoom := <-filled
	w.eventually("readiness to fail", func() bool { return w.readiness() == http.StatusServiceUnavailable })
	stored, changes := w.dataFiles(), w.calls(mutating)

	refusal := w.send(http.MethodPut, "/clusters/shop", http.Header{"Content-Type": {"application/yaml"}}, w.spec(shop, oneServer+oneWorker))
	assert.Contains(t, w.problemOf(refusal, http.StatusInsufficientStorage).Detail, "disk is full")
	assert.Contains(t, string(refusal.Body), `"urn:k3yard:request:`+refusal.Header.Get("X-Request-Id"))
	w.refused(http.MethodDelete, "/clusters/shop?confirm=shop", nil, http.StatusInsufficientStorage)

	page := must(person.Send(w.ctx, http.MethodGet, "/clusters/shop", nil, nil))(w)
	assert.Equal(t, http.StatusOK, page.Status)
	assert.Contains(t, string(page.Body), "disk is full")
	form := url.Values{"csrf": {string(formToken.FindSubmatch(page.Body)[1])}, "name": {"payments"}}
	posted := must(person.Send(w.ctx, http.MethodPost, "/teams/new", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(form.Encode())))(w)
	assert.Equal(t, http.StatusInsufficientStorage, posted.Status)
	assert.Contains(t, string(posted.Body), "Make room for its data folder")

	w.eventually("the log to say so", func() bool { return strings.Contains(w.k3yard.Output(), "all work waits") })
	metrics := w.scrape(w.k3yard.Token)
	assert.Contains(t, metrics, "\nk3yard_disk_full 1\n")
	assert.Contains(t, metrics, `k3yard_steps{cluster="shop",state="running"} 0`)
	assert.Equal(t, http.StatusOK, must(w.k3yard.Send(w.ctx, http.MethodGet, "/healthz", nil, nil))(w).Status)
	assert.Equal(t, changes, w.calls(mutating))
	assert.Equal(t, stored, w.dataFiles())
	assert.Less(t, strings.Count(w.k3yard.Output(), "level=ERROR"), 15, "nothing fails in a loop")

	require.NoError(t, makeRoom())
	c := w.awaitPhase("Ready")
	assert.Len(t, c.Status.Nodes, 1)
	w.assertBuiltOnce(c)
	assert.Equal(t, http.StatusOK, w.readiness())
	w.put(oneServer + oneWorker)
}

func TestOnAFullDiskAFirstStartAndARotationSaySoAndLoseNothing(t *testing.T) {
	w := start(t)
	require.NoError(t, w.k3yard.Stop())
	// The shell counts in blocks of 512 bytes. A key fits, and no database does.
	cramped := func(args ...string) string {
		said, err := exec.CommandContext(w.ctx, "sh", append([]string{"-c", `ulimit -f 8 && exec "$0" "$@"`, binary}, args...)...).CombinedOutput()
		require.Error(t, err, "%s", said)
		return string(said)
	}

	before := w.dataFiles()
	assert.Contains(t, cramped("rotate-key", "--data-dir", w.dataDir), "the disk is full (file too large): make room for "+w.dataDir)
	assert.Equal(t, before, w.dataFiles())

	fresh := filepath.Join(t.TempDir(), "data")
	assert.Contains(t, cramped("serve", "--data-dir", fresh, "--listen", "127.0.0.1:0", "--gateway-listen", "127.0.0.1:0"), "the disk is full")
	assert.Empty(t, must(os.ReadDir(fresh))(w), "the next start must not find damage")
}
