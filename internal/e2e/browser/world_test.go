package browser

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const (
	speed    = "30"
	email    = "admin@example.com"
	password = "a long enough password"
)

func eventually(t *testing.T, check func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience*time.Millisecond)
	defer cancel()
	require.NoError(t, scenario.Wait(ctx, 100*time.Millisecond, func() error { return check(ctx) }))
}

// startDashboard returns a new installation with the one-time link that it printed.
func startDashboard(t *testing.T, args ...string) (dashboard *scenario.Dashboard, link string) {
	t.Helper()
	dashboard, err := scenario.StartDashboard(t.Context(), scenario.Options{Binary: binary, DataDir: t.TempDir(), Args: args})
	require.NoError(t, err)
	t.Cleanup(func() {
		dashboard.Kill()
		if t.Failed() {
			t.Logf("k3yard printed:\n%s", dashboard.Output())
		}
	})
	eventually(t, func(context.Context) error {
		if link = regexp.MustCompile(`http://\S+/setup\?token=\S+`).FindString(dashboard.Output()); link == "" {
			return errors.New("no set-up link was printed")
		}
		return nil
	})
	return dashboard, link
}

// signedIn starts an installation with the sandbox account, and claims it.
func signedIn(t *testing.T) (*tab, *scenario.Dashboard) {
	t.Helper()
	dashboard, link := startDashboard(t, "--sandbox", "--sandbox-speed", speed)
	b := openTab(t, dashboard.URL)
	b.visit(link)
	b.enter(password, "Create admin")
	b.sees("h1", "Clusters")
	return b, dashboard
}

func (b *tab) enter(password, button string) {
	b.t.Helper()
	b.fill("Email", email)
	b.fill("Password", password)
	b.press(button)
}

// project is a Hetzner project in a sandbox that runs apart from the dashboard.
type project struct {
	scenario.Client
	t *testing.T
}

func startSandbox(t *testing.T) project {
	t.Helper()
	address, err := scenario.FreeAddress(t.Context())
	require.NoError(t, err)
	process, err := scenario.StartProcess(exec.CommandContext(t.Context(), binary, "sandbox", "--listen", address, "--speed", speed))
	require.NoError(t, err)
	t.Cleanup(func() { _ = process.End(syscall.SIGKILL) })

	p := project{t: t, Client: scenario.Client{URL: "http://" + address, Token: strings.Repeat("a", 64), HTTP: scenario.Place{}.HTTPClient()}}
	eventually(t, func(ctx context.Context) error {
		_, err := p.Send(ctx, http.MethodGet, "/v1/locations", nil, nil)
		return err
	})
	return p
}

func (p project) send(method, path string, body []byte) []byte {
	p.t.Helper()
	reply, err := p.Send(p.t.Context(), method, path, nil, body)
	require.NoError(p.t, err)
	require.Less(p.t, reply.Status, http.StatusBadRequest, "%s", reply.Body)
	return reply.Body
}

func (p project) inject(faults hetzner.Faults) {
	p.t.Helper()
	body, err := json.Marshal(faults)
	require.NoError(p.t, err)
	p.send(http.MethodPost, hetzner.ControlPath+"faults", body)
}

func (p project) clearFaults() { p.send(http.MethodDelete, hetzner.ControlPath+"faults", nil) }

func (p project) resources() []hetzner.Resource {
	p.t.Helper()
	var resources []hetzner.Resource
	require.NoError(p.t, json.Unmarshal(p.send(http.MethodGet, hetzner.ControlPath+"resources", nil), &resources))
	return resources
}
