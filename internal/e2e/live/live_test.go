//go:build live

package live

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	defaultImage = "docker.io/library/busybox:1.37"

	scenarioLimit = 25 * time.Minute
	deleteLimit   = 3 * time.Minute
	sweepLimit    = 3 * time.Minute
	// reserve is kept back from go test's -timeout, whose panic skips all clean-up.
	reserve = deleteLimit + sweepLimit + time.Minute
)

func TestClusterLifecycleOnHetzner(t *testing.T) {
	account := accountFromEnvironment(t)
	kubectl, image := workloadTools(t)
	ctx := interruptible(t)
	dashboard := startDashboard(ctx, t)

	name, id := "live-"+strings.ToLower(rand.Text()[:6]), ""
	t.Cleanup(func() { cleanUp(t, dashboard, account, name, id) })
	scenario.Lifecycle{
		API: dashboard.Client, Account: account, Name: name, Kubectl: kubectl, Image: image,
		Created: func(clusterID string) {
			id = clusterID
			t.Logf("everything that this run makes has the label k3yard-cluster=%s", id)
		},
	}.Run(ctx, t)
}

func workloadTools(t *testing.T) (kubectl, image string) {
	kubectl, err := exec.LookPath("kubectl")
	require.NoError(t, err, "the live test needs kubectl")
	if image, chosen := os.LookupEnv("K3YARD_LIVE_IMAGE"); chosen {
		return kubectl, image
	}
	return kubectl, defaultImage
}

func startDashboard(ctx context.Context, t *testing.T) *scenario.Dashboard {
	binary, err := scenario.Binary(ctx, t.TempDir())
	require.NoError(t, err)
	dashboard, err := scenario.StartDashboard(ctx, scenario.Options{Binary: binary, DataDir: t.TempDir()})
	require.NoError(t, err)
	return dashboard
}

func accountFromEnvironment(t *testing.T) scenario.Account {
	token := os.Getenv("K3YARD_LIVE_TOKEN")
	if token == "" {
		t.Fatal("Set K3YARD_LIVE_TOKEN to a read-write token of an empty Hetzner Cloud project. " +
			"The test rents four servers and a load balancer, and you pay for them.")
	}
	return scenario.Account{
		Name: "live", Provider: "hetzner", Token: token,
		Endpoint: os.Getenv("K3YARD_LIVE_ENDPOINT"),
		Proxy:    os.Getenv("K3YARD_LIVE_PROXY"),
		Mirror:   os.Getenv("K3YARD_LIVE_MIRROR"),
	}
}

// interruptible returns a context that ends on a signal, or in time to clean up.
// Signals stay caught afterwards, so that a second Ctrl-C cannot cut the clean-up short.
func interruptible(t *testing.T) context.Context {
	limit := scenarioLimit
	if deadline, set := t.Deadline(); set {
		limit = min(limit, time.Until(deadline)-reserve)
	}
	require.Positive(t, limit, "-timeout must leave %s for cleaning up", reserve)

	// Ctrl-C may also end whatever reads the test's output.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	t.Cleanup(stop)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("the scenario ran out of time"))
	t.Cleanup(cancel)
	return ctx
}

// cleanUp lets k3yard delete the cluster, and then checks without it.
func cleanUp(t *testing.T, dashboard *scenario.Dashboard, account scenario.Account, name, id string) {
	deleting, cancel := context.WithTimeout(context.Background(), deleteLimit)
	defer cancel()
	if cluster, err := dashboard.Cluster(deleting, name); scenario.StatusOf(err) != http.StatusNotFound {
		if err == nil {
			id = cluster.ID
		}
		if assert.NoError(t, dashboard.DeleteCluster(deleting, name)) {
			assert.NoError(t, dashboard.WaitGone(deleting, name))
		}
	}
	// While k3yard runs, it could make again what the sweep deletes.
	dashboard.Kill()
	if t.Failed() {
		t.Logf("k3yard's log:\n%s", dashboard.Output())
	}
	if id == "" {
		return
	}

	sweeping, cancel := context.WithTimeout(context.Background(), sweepLimit)
	defer cancel()
	swept, err := scenario.NewProject(account, scenario.Place{}).Sweep(sweeping, id, 5*time.Second)
	assert.Empty(t, swept, "k3yard left these behind, and the test deleted them")
	assert.NoError(t, err, "YOU MAY STILL BE BILLED: delete everything with the label k3yard-cluster=%s", id)
}
