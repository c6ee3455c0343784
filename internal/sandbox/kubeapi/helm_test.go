package kubeapi_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

const certsJob = "job-name=helm-install-certs"

func certManager() charts.Spec {
	return charts.Spec{
		Repo: "https://charts.jetstack.io", Chart: "cert-manager", Version: "v1.21.1",
		TargetNamespace: "cert-manager", CreateNamespace: true, ValuesContent: "crds: {enabled: true}",
	}
}

func (h *harness) awaitUnschedulable(selector, reason string) {
	h.t.Helper()
	h.eventually(reason, func() bool {
		pods := h.pods(selector)
		return len(pods) == 1 && pods[0].Status.Phase == corev1.PodPending && len(pods[0].Status.Conditions) == 1 &&
			strings.Contains(pods[0].Status.Conditions[0].Message, reason)
	})
}

func TestAJobWaitsForANodeThatAcceptsIt(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "server", Server: true, Taints: []string{"CriticalAddonsOnly=true:NoExecute"}})
	h.applyChart("certs", certManager())
	h.awaitUnschedulable(certsJob, "0/1 nodes are available: 1 node(s) had untolerated taint {CriticalAddonsOnly: true}")
	assert.False(t, h.installed("certs"))

	h.register(kubeapi.Kubelet{Name: "worker"})
	h.awaitInstalled("certs")
	h.awaitLog(certsJob, "STATUS: deployed")
	assert.Equal(t, "worker", h.pods(certsJob)[0].Spec.NodeName)
	job, err := h.admin.BatchV1().Jobs(system).Get(t.Context(), "helm-install-certs", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Len(t, h.pods(metav1.FormatLabelSelector(job.Spec.Selector)), 1)
}

func TestABootstrapJobRunsOnlyOnAServer(t *testing.T) {
	h, spec := start(t, kubeapi.Config{ExternalCloud: true}), certManager()
	spec.Bootstrap = true
	h.register(kubeapi.Kubelet{Name: "worker"})
	h.applyChart("certs", spec)
	h.awaitUnschedulable(certsJob, "didn't match Pod's node affinity/selector")

	h.register(kubeapi.Kubelet{Name: "server", Server: true, ExternalCloud: true, Taints: []string{"CriticalAddonsOnly=true:NoExecute"}})
	h.awaitInstalled("certs")
}

func TestAJobKeepsFailingUntilItsChartIsMended(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "worker"})
	for want, spoil := range map[string]func(*charts.Spec){
		"matching v9.0.0 not found":           func(s *charts.Spec) { s.Version = "v9.0.0" },
		"crd: the chart has no such value":    func(s *charts.Spec) { s.ValuesContent = "crd: {enabled: true}" },
		`namespaces "cert-manager" not found`: func(s *charts.Spec) { s.CreateNamespace = false },
	} {
		spec := certManager()
		spoil(&spec)
		h.applyChart("certs", spec)
		h.awaitLog(certsJob, want)
		h.eventually("a restart", func() bool { return h.pods(certsJob)[0].Status.ContainerStatuses[0].RestartCount > 1 })
		assert.False(t, h.installed("certs"))
	}
	assert.EqualValues(t, 4, h.applyChart("certs", certManager()).GetGeneration())
	h.awaitInstalled("certs")
}

func TestAJobGivesUpAtItsBackoffLimit(t *testing.T) {
	h, spec := start(t, kubeapi.Config{}), certManager()
	spec.Version, spec.BackOffLimit = "v9.0.0", new(int32(2))
	h.register(kubeapi.Kubelet{Name: "worker"})
	h.applyChart("certs", spec)
	h.eventually("the job to fail", func() bool {
		job, err := h.admin.BatchV1().Jobs(system).Get(t.Context(), "helm-install-certs", metav1.GetOptions{})
		return err == nil && len(job.Status.Conditions) == 1 && job.Status.Conditions[0].Type == batchv1.JobFailed
	})
}

func TestAChartFailsOnDemandUntilCleared(t *testing.T) {
	for _, name := range []string{"certs", "cert-manager"} {
		h := start(t, kubeapi.Config{})
		h.register(kubeapi.Kubelet{Name: "worker"})
		h.FailChart(name, true)
		h.applyChart("certs", certManager())
		h.awaitLog(certsJob, "Error: INSTALLATION FAILED")
		h.FailChart(name, false)
		h.awaitInstalled("certs")
	}
}

func TestDeletingAChartUninstallsIt(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "worker"})
	h.applyChart("certs", certManager())
	h.awaitInstalled("certs")
	release := func() error {
		return errorOf(h.admin.CoreV1().Secrets("cert-manager").Get(t.Context(), "sh.helm.release.v1.certs.v1", metav1.GetOptions{}))
	}
	require.NoError(t, release())

	require.NoError(t, h.helmCharts().Delete(t.Context(), "certs", metav1.DeleteOptions{}))
	h.eventually("all of it to go", func() bool { return apierrors.IsNotFound(release()) && len(h.pods(certsJob)) == 0 })
}

func TestAJobResumesAfterARestart(t *testing.T) {
	config := kubeapi.Config{StateFile: filepath.Join(t.TempDir(), "state"), Speed: 0.001}
	h := start(t, config)
	h.register(kubeapi.Kubelet{Name: "worker"})
	h.applyChart("certs", certManager())
	h.eventually("the job to start", func() bool {
		pods := h.pods(certsJob)
		return len(pods) == 1 && pods[0].Status.Phase == corev1.PodRunning
	})
	h.Close()

	config.Speed = 1000
	h = start(t, config)
	assert.False(t, h.installed("certs"))
	h.SetNodeAlive("worker", true)
	h.awaitInstalled("certs")
}
