package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

var anyContainer = []corev1.Container{{Name: "main", Image: "main"}}

func app(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

func template(name string, spec corev1.PodSpec) corev1.PodTemplateSpec {
	if spec.Containers == nil {
		spec.Containers = anyContainer
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: app(name).MatchLabels}, Spec: spec}
}

func (r *rig) awaitRunning(name string, count int) (pods []corev1.Pod) {
	r.t.Helper()
	r.eventually(func(t *assert.CollectT) {
		list, err := r.typed.core.Pods("default").List(r.ctx, metav1.ListOptions{LabelSelector: "app=" + name, FieldSelector: "status.phase=Running"})
		require.NoError(t, err)
		pods = list.Items
		assert.Len(t, pods, count)
	})
	return pods
}

func (r *rig) deploy(name string, replicas int32, spec corev1.PodSpec) []corev1.Pod {
	r.t.Helper()
	must(r.typed.apps.Deployments("default").Create(r.ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: app(name), Template: template(name, spec)},
	}, metav1.CreateOptions{}))(r.t)
	return r.awaitRunning(name, int(replicas))
}

func (r *rig) run(pod corev1.PodTemplateSpec) {
	r.t.Helper()
	must(r.typed.core.Pods("default").Create(r.ctx, &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, metav1.CreateOptions{}))(r.t)
	r.awaitRunning(pod.Name, 1)
}

func (r *rig) budget(name, covered string, minimum int32) {
	r.t.Helper()
	must(r.typed.policy.PodDisruptionBudgets("default").Create(r.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: app(covered), MinAvailable: new(intstr.FromInt32(minimum))},
	}, metav1.CreateOptions{}))(r.t)
}

func (r *rig) drainFully(force bool) {
	r.t.Helper()
	require.NoError(r.t, r.Hold(r.ctx, "a"))
	r.eventually(func(t *assert.CollectT) { assert.NoError(t, r.Drain(r.ctx, "a", force)) })
}

func (r *rig) podsOn(node string) []string {
	var owners []string
	for _, pod := range must(r.DescribeNode(r.ctx, node))(r.t).Pods {
		owners = append(owners, pod.OwnerKind+" "+pod.Phase)
	}
	return owners
}

func TestADrainMovesPodsWithinTheirBudgetAndLeavesThoseOfTheNode(t *testing.T) {
	r := newRig(t, fast, "a")
	r.deploy("web", 3, corev1.PodSpec{Volumes: []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}})
	r.budget("guard", "web", 2)
	must(r.typed.apps.DaemonSets("default").Create(r.ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "logs"}, Spec: appsv1.DaemonSetSpec{Selector: app("logs"), Template: template("logs", corev1.PodSpec{})},
	}, metav1.CreateOptions{}))(t)
	r.awaitRunning("logs", 1)
	mirror := template("static", corev1.PodSpec{NodeName: "a"})
	mirror.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "1"}
	r.run(mirror)

	r.register(kubeapi.Kubelet{Name: "b"})
	r.drainFully(false)
	assert.Equal(t, []string{"DaemonSet Running", " Running"}, r.podsOn("a"))
	r.awaitRunning("web", 3)
}

func TestAStuckDrainNamesEachPodAndItsReasonUntilItIsForced(t *testing.T) {
	r := newRig(t, fast, "a")
	held, shared := r.deploy("held", 3, corev1.PodSpec{}), r.deploy("shared", 1, corev1.PodSpec{})
	r.budget("guard", "held", 4)
	r.budget("one", "shared", 0)
	r.budget("two", "shared", 0)
	r.run(template("bare", corev1.PodSpec{}))

	var stuck *DrainError
	require.ErrorAs(t, r.Drain(r.ctx, "a", false), &stuck)
	assert.Len(t, stuck.Obstacles, 5)
	assert.Equal(t, "pod default/bare has no controller and would be lost for good, so only a forced drain removes it; "+
		"pod default/"+shared[0].Name+" falls under several PodDisruptionBudgets (one, two), so Kubernetes cannot evict it; "+
		"pod default/"+held[0].Name+" is held by the PodDisruptionBudget guard (3 healthy, 4 desired); 2 more pods are left", stuck.Error())
	r.assertCordon("a", false, false)

	r.drainFully(true)
	r.eventually(func(t *assert.CollectT) { assert.Empty(t, r.podsOn("a")) })
}

func TestATerminatingPodIsWaitedForOnlyOnAReadyNode(t *testing.T) {
	r := newRig(t, frozen, "a")
	pod := r.deploy("web", 1, corev1.PodSpec{})[0]
	require.NoError(t, r.Hold(r.ctx, "a"))
	for _, force := range []bool{false, false, true} {
		require.EqualError(t, r.Drain(r.ctx, "a", force), "pod default/"+pod.Name+" is still terminating")
	}
	r.api.SetNodeAlive("a", false)
	require.NoError(t, r.Drain(r.ctx, "a", false))
	assert.Equal(t, []string{"ReplicaSet Terminating"}, r.podsOn("a"))
}

func TestForceDoesNotWaitForAPodPastItsGracePeriod(t *testing.T) {
	r := newRig(t, fast, "a")
	pod := template("stubborn", corev1.PodSpec{})
	pod.Finalizers = []string{"example.com/forever"}
	r.run(pod)
	r.drainFully(true)
	require.EqualError(t, r.Drain(r.ctx, "a", false), "pod default/stubborn is still terminating")
}

func TestOnlyPodsMadeSinceATimeAreWaitedForToFindANode(t *testing.T) {
	r := newRig(t, fast, "a")
	began := time.Now().Add(-time.Minute)
	r.deploy("web", 1, corev1.PodSpec{})
	require.NoError(t, r.AwaitPlacement(r.ctx, began))

	r.drainFully(false)
	r.eventually(func(t *assert.CollectT) {
		assert.ErrorContains(t, r.AwaitPlacement(r.ctx, began), "has found no other node yet")
	})
	require.NoError(t, r.AwaitPlacement(r.ctx, time.Now().Add(time.Hour)))

	r.register(kubeapi.Kubelet{Name: "b"})
	r.eventually(func(t *assert.CollectT) { assert.NoError(t, r.AwaitPlacement(r.ctx, began)) })
}
