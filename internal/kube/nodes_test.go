package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func (r *rig) summary(name string) cluster.KubeNode {
	summary, _ := summariseNode(r.node(name))
	return summary
}

func (r *rig) assertCordon(name string, cordoned, held bool) {
	r.t.Helper()
	seen := r.summary(name)
	assert.Equal(r.t, [2]bool{cordoned, held}, [2]bool{seen.Cordoned, seen.Held}, "cordoned, held")
}

func TestReleaseUndoesOnlyAHold(t *testing.T) {
	r := newRig(t, fast, "a")
	require.NoError(t, r.Hold(r.ctx, "a"))
	r.assertCordon("a", true, true)
	require.NoError(t, r.Release(r.ctx, "a"))
	r.assertCordon("a", false, false)

	require.NoError(t, r.SetCordon(r.ctx, "a", true))
	require.NoError(t, r.Hold(r.ctx, "a"))
	require.NoError(t, r.Release(r.ctx, "a"))
	r.assertCordon("a", true, false)
	require.NoError(t, r.SetCordon(r.ctx, "a", false))
	r.assertCordon("a", false, false)
}

func TestAPersonsCordonWinsARace(t *testing.T) {
	r := newRig(t, fast, "a", "b")
	r.beforePatch.Store(new(func() { r.meddle("a", `{"spec":{"unschedulable":true}}`) }))
	require.NoError(t, r.Hold(r.ctx, "a"))
	r.assertCordon("a", true, false)

	require.NoError(t, r.Hold(r.ctx, "b"))
	r.beforePatch.Store(new(func() { assert.NoError(t, r.SetCordon(r.ctx, "b", true)) }))
	require.NoError(t, r.Release(r.ctx, "b"))
	r.assertCordon("b", true, false)
}

func TestOnlyAPersonIsToldOfAMissingNode(t *testing.T) {
	r := newRig(t, fast)
	require.NoError(t, r.Hold(r.ctx, "gone"))
	require.NoError(t, r.Release(r.ctx, "gone"))
	require.NoError(t, r.Drain(r.ctx, "gone", false))
	require.ErrorIs(t, r.SetCordon(r.ctx, "gone", true), ErrNoNode)
	_, err := r.DescribeNode(r.ctx, "gone")
	require.ErrorIs(t, err, ErrNoNode)
}

func TestATaintFromRegistrationGoesOnceTheSpecDropsIt(t *testing.T) {
	gpu := cluster.Taint{Key: "gpu", Value: "yes", Effect: "NoSchedule"}
	for name, seenFirst := range map[string]bool{"while the node joins": false, "later": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fast)
			kubelet := kubeapi.Kubelet{Name: "a", Taints: []string{gpu.String()}}
			r.register(kubelet)
			if seenFirst {
				require.NoError(t, r.SetMetadata(r.ctx, "a", cluster.Metadata{Taints: []cluster.Taint{gpu}}))
			}
			require.False(t, r.summary("a").Satisfies(cluster.Metadata{}))
			require.NoError(t, r.SetMetadata(r.ctx, "a", cluster.Metadata{}))
			r.register(kubelet)
			assert.Empty(t, r.node("a").Spec.Taints)
			assert.True(t, r.summary("a").Satisfies(cluster.Metadata{}))
		})
	}
}

func TestMetadataThatOthersSetIsLeftAlone(t *testing.T) {
	r := newRig(t, fast, "a")
	own := map[string]string{"own": "1"}
	require.NoError(t, r.SetMetadata(r.ctx, "a", cluster.Metadata{Labels: own, Annotations: own, Taints: []cluster.Taint{{Key: "own", Effect: "NoSchedule"}}}))
	r.beforePatch.Store(new(func() {
		r.meddle("a", `{"metadata":{"labels":{"theirs":"1"},"annotations":{"theirs":"1"}},
			"spec":{"taints":[{"key":"own","effect":"NoSchedule"},{"key":"theirs","effect":"NoSchedule"}]}}`)
	}))
	require.NoError(t, r.SetMetadata(r.ctx, "a", cluster.Metadata{}))
	node := r.node("a")
	for _, keys := range []map[string]string{node.Labels, node.Annotations} {
		assert.Contains(t, keys, "theirs")
		assert.NotContains(t, keys, "own")
	}
	assert.Equal(t, []corev1.Taint{{Key: "theirs", Effect: "NoSchedule"}}, node.Spec.Taints)
}

func TestANodeIsDescribedWithRequestsAsTheSchedulerCountsThem(t *testing.T) {
	r := newRig(t, fast, "other")
	r.register(kubeapi.Kubelet{Name: "a", Taints: []string{"gpu:NoSchedule"}, Hardware: kubeapi.Hardware{Cores: 4, MemoryGiB: 8, Image: "debian-13"}})
	asking := func(name, cpu, memory string) corev1.Container {
		requests := corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
		return corev1.Container{Name: name, Image: name, Resources: corev1.ResourceRequirements{Requests: requests}}
	}
	r.deploy("web", 2, corev1.PodSpec{
		NodeName: "a", InitContainers: []corev1.Container{asking("migrate", "500m", "1Mi")},
		Containers: []corev1.Container{asking("web", "100m", "64Mi"), asking("proxy", "100m", "32Mi")},
	})
	r.deploy("elsewhere", 1, corev1.PodSpec{NodeName: "other"})

	detail := must(r.DescribeNode(r.ctx, "a"))(t)
	assert.Equal(t, cluster.Compute{MilliCPU: 1000, MemoryBytes: 192 << 20}, detail.Requested)
	assert.Equal(t, cluster.Compute{MilliCPU: 4000, MemoryBytes: 8 << 30}, detail.Allocatable)
	assert.Equal(t, "Debian 13", detail.OSImage)
	assert.Equal(t, []cluster.Taint{{Key: "gpu", Effect: "NoSchedule"}}, detail.Taints)
	assert.Equal(t, "KubeletReady", detail.Conditions[3].Reason)
	require.Len(t, detail.Pods, 2)
	assert.Equal(t, cluster.NodePod{
		Namespace: "default", Name: detail.Pods[0].Name, Phase: "Running", Ready: true, OwnerKind: "ReplicaSet",
		Requested: cluster.Compute{MilliCPU: 500, MemoryBytes: 96 << 20},
	}, detail.Pods[0])
}
