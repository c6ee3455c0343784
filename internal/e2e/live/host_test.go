//go:build live

package live

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestClusterLifecycleOnAHost(t *testing.T) {
	required := func(variable string) string {
		require.NotEmpty(t, os.Getenv(variable), "Set %s. The test installs k3s on that host, and removes it again.", variable)
		return os.Getenv(variable)
	}
	host := scenario.HostRequest{Name: "live", Address: required("K3YARD_LIVE_HOST"), HostKey: required("K3YARD_LIVE_HOST_KEY")}
	key, err := os.ReadFile(required("K3YARD_LIVE_KEY_FILE"))
	require.NoError(t, err)
	host.User, host.PrivateKey = required("K3YARD_LIVE_USER"), string(key)
	kubectl, image := workloadTools(t)

	ctx := interruptible(t)
	dashboard := startDashboard(ctx, t)
	t.Cleanup(func() {
		dashboard.Kill()
		if t.Failed() {
			t.Logf("The host may still have k3s, which k3s-uninstall.sh removes. k3yard's log:\n%s", dashboard.Output())
		}
	})
	require.NoError(t, dashboard.AddHostsAccount(ctx, scenario.HostsAccount{Name: "live"}))
	scenario.HostLifecycle{API: dashboard.Client, Account: "live", Host: host, Kubectl: kubectl, Image: image}.Run(ctx, t)
}
