package kubeapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

// deployWithClaim runs the app db, whose claim of the default class is data.
func (h *harness) deployWithClaim() {
	h.t.Helper()
	require.NoError(h.t, errorOf(h.admin.CoreV1().PersistentVolumeClaims("default").Create(h.t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: named("data"),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})))
	h.deploy("db", 1, corev1.PodSpec{Volumes: []corev1.Volume{{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}},
	}}})
}

func (h *harness) volumes() []corev1.PersistentVolume {
	h.t.Helper()
	volumes, err := h.admin.CoreV1().PersistentVolumes().List(h.t.Context(), metav1.ListOptions{})
	require.NoError(h.t, err)
	return volumes.Items
}

func (h *harness) deleteAppAndClaim() {
	h.t.Helper()
	require.NoError(h.t, h.admin.CoreV1().PersistentVolumeClaims("default").Delete(h.t.Context(), "data", metav1.DeleteOptions{}))
	require.NoError(h.t, h.admin.AppsV1().Deployments("default").Delete(h.t.Context(), "db", metav1.DeleteOptions{}))
	h.eventually("the volume to go", func() bool { return len(h.volumes()) == 0 })
}

func TestALocalPathVolumeTiesItsPodToOneNode(t *testing.T) {
	h := start(t, kubeapi.Config{}).workers("a")
	h.deployWithClaim()
	pod := h.awaitOn("db", "a")[0]
	h.workers("b").cordon("a")
	require.NoError(t, h.evict(pod))
	h.awaitUnschedulable("app=db", "1 node(s) had volume node affinity conflict, 1 node(s) were unschedulable")
	h.deleteAppAndClaim()
}

func TestACloudVolumeFollowsItsPodWithinItsLocation(t *testing.T) {
	h, ctx := startOnCloud(t, kubeapi.Config{Disabled: []string{"local-storage"}}), t.Context()
	h.join("server")
	h.installCloudController(ccmValues)
	first := h.join("first")
	h.awaitInitialised("server", "first")
	h.cordon("server")
	h.applyChart("csi", charts.Spec{
		Repo: "https://charts.hetzner.cloud", Chart: charts.CSIChart, Version: "2.22.1",
		ValuesContent: "controller: {volumeExtraLabels: {owner: a1}}",
	})
	h.deployWithClaim()
	pod, name := h.awaitOn("db", "first")[0], h.volumes()[0].Name
	volume, _, err := h.api.Volume.GetByName(ctx, name)
	require.NoError(t, err)
	assert.Equal(t, 10, volume.Size)
	assert.Equal(t, first.ID, volume.Server.ID)
	assert.Equal(t, map[string]string{
		"managed-by": "csi-driver", "owner": "a1", "pvc-name": "data", "pvc-namespace": "default", "pv-name": name,
	}, volume.Labels)

	h.register(kubeapi.Kubelet{Name: "far", Hardware: kubeapi.Hardware{Location: "hel1"}})
	h.cordon("first")
	require.NoError(t, h.evict(pod))
	h.awaitUnschedulable("app=db", "1 node(s) had volume node affinity conflict")
	h.eventually("the volume to be detached", func() bool {
		volume, _, err = h.api.Volume.GetByName(ctx, name)
		return err == nil && volume.Server == nil
	})

	second := h.join("second")
	h.awaitOn("db", "second")
	volume, _, err = h.api.Volume.GetByName(ctx, name)
	require.NoError(t, err)
	assert.Equal(t, second.ID, volume.Server.ID)

	h.deleteAppAndClaim()
	assert.Empty(t, h.project.Resources(hetzner.Volumes))
}

func TestTheCloudControllerDeletesOnlyTheNodeWhoseServerIsGone(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{})
	h.join("server")
	h.installCloudController(ccmValues)
	h.awaitInitialised("server")
	h.join("hung")
	gone := h.join("gone")
	h.awaitInitialised("hung", "gone")

	h.SetNodeAlive("hung", false)
	h.SetNodeAlive("gone", false)
	_, _, err := h.api.Server.DeleteWithResult(t.Context(), gone)
	require.NoError(t, err)
	h.eventually("the Node to go", func() bool { return !h.HasNode("gone") })
	assert.True(t, h.HasNode("hung"))
}
