package kubeapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func (h *harness) workers(names ...string) *harness {
	for _, name := range names {
		h.register(kubeapi.Kubelet{Name: name})
	}
	return h
}

func app(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

// deploy gives a spec without containers one.
func (h *harness) deploy(name string, replicas int32, spec corev1.PodSpec) {
	h.t.Helper()
	if spec.Containers == nil {
		spec.Containers = []corev1.Container{{Name: name, Image: name}}
	}
	require.NoError(h.t, errorOf(h.admin.AppsV1().Deployments("default").Create(h.t.Context(), &appsv1.Deployment{
		ObjectMeta: named(name),
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: app(name),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app(name).MatchLabels}, Spec: spec},
		},
	}, metav1.CreateOptions{})))
}

// awaitOn waits until an app has just one running pod on each of these nodes, which are in order.
func (h *harness) awaitOn(name string, nodes ...string) (pods []corev1.Pod) {
	h.t.Helper()
	h.eventually(fmt.Sprint(name, " to run on ", nodes), func() bool {
		var on []string
		pods = h.pods("app=" + name)
		for _, pod := range pods {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				on = append(on, pod.Spec.NodeName)
			}
		}
		return len(pods) == len(nodes) && slices.Equal(slices.Sorted(slices.Values(on)), nodes)
	})
	return pods
}

func (h *harness) patchNode(name, patch string) {
	h.t.Helper()
	require.NoError(h.t, errorOf(h.admin.CoreV1().Nodes().Patch(h.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})))
}

func (h *harness) cordon(name string) { h.patchNode(name, `{"spec":{"unschedulable":true}}`) }

func (h *harness) budget(name string, spec policyv1.PodDisruptionBudgetSpec) {
	h.t.Helper()
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named(name), Spec: spec}
	require.NoError(h.t, errorOf(h.admin.PolicyV1().PodDisruptionBudgets("default").Create(h.t.Context(), budget, metav1.CreateOptions{})))
}

func (h *harness) evict(pod corev1.Pod) error {
	return h.admin.PolicyV1().Evictions(pod.Namespace).Evict(h.t.Context(), &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
	})
}

func TestReplicasAreSpreadOverTheNodesThatTakeThem(t *testing.T) {
	h := start(t, kubeapi.Config{}).workers("a", "b", "cordoned")
	h.register(kubeapi.Kubelet{Name: "gpu", Labels: map[string]string{"gpu": "yes"}, Taints: []string{"gpu:NoSchedule"}})
	h.cordon("cordoned")
	h.deploy("web", 4, corev1.PodSpec{})
	h.awaitOn("web", "a", "a", "b", "b")

	h.deploy("model", 1, corev1.PodSpec{NodeSelector: map[string]string{"gpu": "yes"}, Tolerations: []corev1.Toleration{{Key: "gpu"}}})
	h.awaitOn("model", "gpu")
	h.deploy("pinned", 1, corev1.PodSpec{NodeName: "cordoned"})
	h.awaitOn("pinned", "cordoned")
	h.deploy("big", 1, corev1.PodSpec{Containers: []corev1.Container{{
		Name: "big", Image: "big", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("3")}},
	}}})
	h.awaitUnschedulable("app=big", "2 Insufficient cpu, 1 node(s) had untolerated taint {gpu: }, 1 node(s) were unschedulable")

	h.patchNode("a", `{"spec":{"taints":[{"key":"out","effect":"NoExecute"}]}}`)
	h.awaitOn("web", "b", "b", "b", "b")
}

func TestABudgetAllowsOnlySoManyEvictions(t *testing.T) {
	for name, spec := range map[string]policyv1.PodDisruptionBudgetSpec{
		"a minimum":    {Selector: app("web"), MinAvailable: new(intstr.FromInt32(2))},
		"a percentage": {Selector: app("web"), MinAvailable: new(intstr.FromString("50%"))},
		"a maximum":    {Selector: app("web"), MaxUnavailable: new(intstr.FromInt32(1))},
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t, kubeapi.Config{}).workers("a")
			h.deploy("web", 3, corev1.PodSpec{})
			h.budget("guard", spec)
			pods := h.awaitOn("web", "a", "a", "a")
			h.cordon("a")

			require.NoError(t, h.evict(pods[0]))
			err := h.evict(pods[1])
			require.True(t, apierrors.IsTooManyRequests(err), err)
			cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
			assert.Equal(t, "The disruption budget guard needs 2 healthy pods and has 2 currently", cause.Message)

			h.workers("b").awaitOn("web", "a", "a", "b")
			require.NoError(t, h.evict(pods[1]))
		})
	}
}

func TestAPodUnderTwoBudgetsCannotBeEvicted(t *testing.T) {
	h := start(t, kubeapi.Config{}).workers("a")
	h.deploy("web", 1, corev1.PodSpec{})
	h.budget("one", policyv1.PodDisruptionBudgetSpec{Selector: app("web"), MinAvailable: new(intstr.FromInt32(0))})
	h.budget("all", policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromInt32(0))})
	var refusal *apierrors.StatusError
	require.ErrorAs(t, h.evict(h.awaitOn("web", "a")[0]), &refusal)
	assert.EqualValues(t, http.StatusInternalServerError, refusal.Status().Code)
}

func TestAPodOnADeadNodeTerminatesUntilTheNodeIsBackOrDeleted(t *testing.T) {
	for name, end := range map[string]func(*harness){
		"back": func(h *harness) { h.SetNodeAlive("a", true) },
		"deleted": func(h *harness) {
			require.NoError(h.t, h.admin.CoreV1().Nodes().Delete(h.t.Context(), "a", metav1.DeleteOptions{}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := start(t, kubeapi.Config{}).workers("a")
			h.deploy("web", 1, corev1.PodSpec{})
			first := h.awaitOn("web", "a")[0]
			h.workers("b").SetNodeAlive("a", false)
			h.eventually("a replacement", func() bool { return len(h.pods("app=web")) == 2 })

			h.applyChart("time", certManager())
			h.awaitInstalled("time")
			stuck, err := h.admin.CoreV1().Pods("default").Get(t.Context(), first.Name, metav1.GetOptions{})
			require.NoError(t, err)
			assert.NotNil(t, stuck.DeletionTimestamp)
			end(h)
			h.awaitOn("web", "b")
		})
	}
}

func TestK3sRunsItsOwnComponentsUnlessDisabled(t *testing.T) {
	h := start(t, kubeapi.Config{Disabled: []string{"traefik", "local-storage"}})
	h.register(kubeapi.Kubelet{Name: "server", Server: true, Taints: []string{"CriticalAddonsOnly=true:NoExecute"}})
	h.eventually("CoreDNS and the metrics server", func() bool {
		pods, err := h.admin.CoreV1().Pods(system).List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=server,status.phase=Running"})
		return err == nil && len(pods.Items) == 2
	})
	assert.Len(t, h.pods(""), 2)
}
