package sandboxed

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// hcloudList runs Hetzner's own client, with nothing of the developer's settings.
func (w *world) hcloudList(kind string) []string {
	w.t.Helper()
	home := w.t.TempDir()
	cmd := exec.CommandContext(w.ctx, "hcloud", kind, "list", "--output", "json")
	cmd.Env = []string{
		"HOME=" + home, "HCLOUD_CONFIG=" + filepath.Join(home, "cli.toml"),
		"HCLOUD_ENDPOINT=" + w.box.Endpoint(), "HCLOUD_TOKEN=" + w.account.Token,
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NoError(w.t, err, "hcloud %s list: %s", kind, &stderr)
	type item struct{ Name string }
	var items []item
	require.NoError(w.t, json.Unmarshal(output, &items))
	return each(items, func(i item) string { return i.Name })
}

func TestAClusterIsCreatedUsedAndDeletedAsHetznersClientSees(t *testing.T) {
	w := startWithoutAccount(t)
	built := map[string]int{"server": 4, "load-balancer": 1, "network": 1, "firewall": 1, "placement-group": 2, "ssh-key": 1}
	scenario.Lifecycle{
		API: w.k3yard.Client, Account: w.account, Name: shop, Kubectl: "kubectl",
		Inspect: func(scenario.Cluster, scenario.Kubectl) {
			for kind, count := range built {
				assert.Len(t, w.hcloudList(kind), count, kind)
			}
		},
	}.Run(w.ctx, t)

	for kind := range built {
		assert.Empty(t, w.hcloudList(kind), kind)
	}
	assert.Empty(t, w.hcloudList("primary-ip"))
}

func TestOneHostBecomesAClusterAndIsFreeAgain(t *testing.T) {
	r := startRack(t)
	host := r.plugIn(machine.HostOptions{Name: "runner", User: "k3yard", Sudo: machine.SudoNoPassword})
	scenario.HostLifecycle{API: r.k3yard.Client, Account: rackAccount, Host: host, Kubectl: "kubectl"}.Run(r.ctx, t)
	r.assertReleased("runner")
}

func TestTheVersionDefaultsToTheNewestThatTheAddonsSupport(t *testing.T) {
	w := start(t)
	assert.Empty(t, w.dryRun(oneServer).Warnings)
	c := w.create(oneServer)
	assert.Equal(t, "v1.36.6+k3s1", c.Status.Version)
	assert.Equal(t, "v1.36.6+k3s1", c.server().Version)
}

func TestAChannelNewerThanTheAddonsWarns(t *testing.T) {
	w := start(t)
	warnings := w.dryRun("kubernetes: {version: stable}").Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "may not work on v1.37.2+k3s1")
}

func TestAPinnedReleaseMustExist(t *testing.T) {
	w := start(t)
	problem := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, "kubernetes: {version: v1.36.99+k3s1}"), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"kubernetes.version"}, locations(problem))
	assert.Empty(t, w.project.Resources())
	assert.Equal(t, "v1.35.2+k3s1", w.create("kubernetes: {version: v1.35.2+k3s1}").server().Version)
}

func TestCancelStopsTheWorkAcrossARestartAndRetryResumesIt(t *testing.T) {
	w := start(t)
	w.disturb(hetzner.RequestFault{Effect: hetzner.HoldReply, Method: http.MethodPost, Path: "/v1/networks"})
	w.put(oneServer)
	w.awaitCount(hetzner.Networks, 1)
	w.ask("pause")
	assert.True(t, w.awaitMessage("waits until you resume").Status.Paused)
	w.project.Release()

	// A pass that has taken in a later edit would have ordered the server too.
	w.restart()
	edited := w.put(oneServer + oneWorker)
	w.await("the edit to be seen", func(c cluster) bool { return c.Status.ObservedGeneration == edited.Generation })
	assert.Empty(t, w.awaitMessage("waits until you resume").pool("web"))
	assert.Zero(t, w.calls(serverOrder))

	w.ask("retry")
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}
