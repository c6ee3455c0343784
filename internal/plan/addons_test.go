package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

const (
	certManager     = "cert-manager"
	withCertManager = "addons: {cert-manager: {enabled: true}}"
)

func (w *world) dropChart(name string) {
	w.kube.Charts = slices.DeleteFunc(slices.Clone(w.kube.Charts), func(c cluster.KubeChart) bool { return c.Name == name })
}

func (w *world) setChart(chart cluster.KubeChart) {
	w.dropChart(chart.Name)
	w.kube.Charts = append(w.kube.Charts, chart)
}

// halt has Helm record a failure of a chart that is installed.
func (w *world) halt(name string) {
	if chart := w.kube.Chart(name); chart.State == cluster.AddonInstalled {
		chart.State, chart.Halted = cluster.AddonFailed, true
		w.setChart(chart)
	}
}

func (l *life) requireUninstallable(name string) {
	require.False(l.t, l.kubeDown, "%s is uninstalled unseen", name)
	require.False(l.t, slices.ContainsFunc(addon.Enabled(&l.Spec), func(a addon.Addon) bool { return a.Name == name }), "%s is wanted", name)
}

func (l *life) requireAddonsAsSpecified() {
	wanted := slices.DeleteFunc(addon.Enabled(&l.Spec), addon.Addon.HostsOnly)
	require.Len(l.t, l.kube.Charts, len(wanted))
	for _, a := range wanted {
		require.Equal(l.t, cluster.AddonInstalled, l.kube.Chart(a.Name).State, a.Name)
	}
	require.Empty(l.t, l.Uninstalls)
}

func (w *world) addon(name string) (status cluster.AddonStatus) {
	if i := slices.IndexFunc(w.Status.Addons, func(a cluster.AddonStatus) bool { return a.Name == name }); i >= 0 {
		status = w.Status.Addons[i]
	}
	return status
}

func TestAChartWithTheOldPolicyIsAppliedAgainAndStaysInstalled(t *testing.T) {
	w := ready(t, withCertManager)
	old := w.kube.Chart(certManager)
	old.Aborts = false
	w.setChart(old)
	assert.Equal(t, []string{"Applying cert-manager"}, titles(w.pass()))

	old.Aborts, old.State = true, cluster.AddonInstalling
	w.setChart(old)
	assert.Empty(t, w.pass())
	assert.True(t, w.addon(certManager).Installed)
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestAnEarlierVersionDoesNotCountAsInstalled(t *testing.T) {
	w := ready(t, withCertManager)
	earlier := w.kube.Chart(certManager)
	earlier.Digest = "earlier"
	w.setChart(earlier)
	assert.Equal(t, []string{"Applying cert-manager"}, titles(w.pass()))
	assert.False(t, w.addon(certManager).Installed)
	assert.Equal(t, cluster.Ready, w.Status.Phase, "the earlier version runs meanwhile")

	w.settle()
	w.halt(certManager)
	assert.Equal(t, []string{"Checking on cert-manager"}, titles(w.pass()))
	assert.Equal(t, "The upgrade of cert-manager has failed.", w.Status.Message)
	plan.Resume(w.Cluster, w.now())
	assert.Contains(t, titles(w.pass()), "Applying cert-manager")
}

func TestAnUninstallIsForeseenAndWaitsUntilKubernetesIsSeen(t *testing.T) {
	w, next := ready(t, withCertManager), clustertest.Spec(t, "")
	forecast := plan.Foresee(w.Cluster, &next, w.catalogue, w.listing())
	assert.Equal(t, []plan.Change{{Action: plan.ChangeUpdate, Resource: "add-on", Name: certManager, Detail: "uninstalled; no data is lost"}}, forecast.Changes)

	w.edit("")
	w.kubeDown = true
	assert.Equal(t, []string{"Connecting to the Kubernetes API"}, titles(w.pass()))
	w.kubeDown = false
	assert.Equal(t, [][]string{{"Uninstalling cert-manager"}, {"Waiting for cert-manager to be uninstalled"}}, w.settle())
	assert.Zero(t, w.addon(certManager))
	assert.Empty(t, w.Uninstalls)
}

func TestARestoreTakesBackTheConsentToAnUninstall(t *testing.T) {
	w := ready(t, withCertManager)
	w.edit("")
	require.Equal(t, []string{certManager}, w.Uninstalls)
	require.NoError(t, plan.AskToRestore(w.Cluster, cluster.Restore{Seed: w.Servers()[0].Name}, w.now()))
	plan.Revived(w.Cluster)
	assert.Empty(t, w.Uninstalls)
}
