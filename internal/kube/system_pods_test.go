package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestAFailedPullIsSeenWithItsNodeAndImage(t *testing.T) {
	waiting := func(reason string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: "main", Image: "driver:v1", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	}
	failed := []cluster.FailedPull{{Node: "a", Image: "driver:v1"}}
	for name, c := range map[string]struct {
		status corev1.PodStatus
		want   []cluster.FailedPull
	}{
		"refused":           {corev1.PodStatus{ContainerStatuses: waiting("ErrImagePull")}, failed},
		"an init container": {corev1.PodStatus{InitContainerStatuses: waiting("ImagePullBackOff")}, failed},
		"crashing":          {corev1.PodStatus{ContainerStatuses: waiting("CrashLoopBackOff")}, nil},
		"given up":          {corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: waiting("ErrImagePull")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, frozen)
			r.listedPods.Store(&corev1.PodList{Items: []corev1.Pod{{Spec: corev1.PodSpec{NodeName: "a"}, Status: c.status}}})
			state := r.watch()
			r.eventually(func(t *assert.CollectT) { assert.True(t, state().Known) })
			assert.Equal(t, c.want, state().FailedPulls)
			assert.Empty(t, state().Tokens)
		})
	}
}
