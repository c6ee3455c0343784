package sandboxed

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

const (
	speed = 100
	// patience only ends a test that has failed. It is shorter than any step's deadline.
	patience  = 150 * time.Second
	pollEvery = 100 * time.Millisecond
	// shop is the cluster of every test that needs only one.
	shop = "shop"
)

// Specs, less their name and account.
const (
	oneServer    = "controlPlane: {count: 1, serverTypes: [cx23], locations: [fsn1]}\n"
	threeServers = "controlPlane: {count: 3, serverTypes: [cx23], locations: [fsn1, nbg1, hel1]}\n"
	oneWorker    = "pools: [{name: web, count: 1, serverTypes: [cx33], locations: [fsn1]}]\n"
	noCloudToken = "addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}\n"
)

func workers(count int) string {
	return fmt.Sprintf("pools: [{name: web, count: %d, serverTypes: [cx33], locations: [fsn1]}]\n", count)
}

// world is one test's own k3yard, sandbox and project.
type world struct {
	t       *testing.T
	ctx     context.Context
	k3yard  *scenario.Dashboard
	dataDir string
	account scenario.Account
	box     *sandboxtest.Server
	project *hetzner.Project
}

// start makes the test parallel, and gives it a world with an account.
func start(t *testing.T) *world {
	w := startWithoutAccount(t)
	w.addAccount()
	return w
}

func startWithoutAccount(t *testing.T) *world {
	t.Parallel()
	return startBeside(t, sandboxtest.Start(t, speed))
}

func startBeside(t *testing.T, box *sandboxtest.Server) *world {
	w, token := startK3yard(t, scenario.Options{}), sandboxtest.NewToken()
	w.box, w.project = box, box.Hetzner().Project(token)
	w.account = scenario.Account{Name: "main", Provider: "hetzner", Token: token, Endpoint: box.Endpoint(), Proxy: box.URL, Mirror: box.Mirror()}
	return w
}

func startK3yard(t *testing.T, options scenario.Options) *world {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	options.Binary, options.DataDir = binary, filepath.Join(t.TempDir(), "data")
	k3yard, err := scenario.StartDashboard(ctx, options)
	require.NoError(t, err)
	w := &world{t: t, ctx: ctx, k3yard: k3yard, dataDir: options.DataDir}
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := k3yard.Send(context.WithoutCancel(ctx), http.MethodGet, "/api/v1/clusters/"+shop+"/log", nil, nil)
			t.Logf("k3yard printed:\n%s\nThe cluster's log: %s", k3yard.Output(), log.Body)
		}
		k3yard.Kill()
	})
	return w
}

func (w *world) addAccount() {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.AddAccount(w.ctx, w.account))
}

func (w *world) restart() {
	w.t.Helper()
	w.k3yard.Kill()
	require.NoError(w.t, w.k3yard.Start(w.ctx))
}

// until waits for a check to pass.
func (w *world) until(check func() error) {
	w.t.Helper()
	require.NoError(w.t, scenario.Wait(w.ctx, pollEvery, check))
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	w.until(func() error {
		if holds() {
			return nil
		}
		return fmt.Errorf("still waiting for %s", what)
	})
}

// must is for a call that only sets a test up, whose error fails it.
func must[T any](value T, err error) func(*world) T {
	return func(w *world) T {
		w.t.Helper()
		require.NoError(w.t, err)
		return value
	}
}
