package kubeapi

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const evictionResource = "pods/eviction"

func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

func (c *Cluster) tendBudgets() error {
	var err error
	for _, budget := range list[*policyv1.PodDisruptionBudget](c.store, budgets) {
		covered := slices.DeleteFunc(list[*corev1.Pod](c.store, pods), func(pod *corev1.Pod) bool { return !covers(budget, pod) })
		status := policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation}
		status.ExpectedPods, status.DesiredHealthy = c.expectation(budget.Spec, covered)
		status.CurrentHealthy = countReady(slices.DeleteFunc(covered, func(pod *corev1.Pod) bool { return !active(pod) }))
		if status.ExpectedPods > 0 {
			status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
		}
		err = errors.Join(err, edit(c.store, budgets, budget, func(budget *policyv1.PodDisruptionBudget) { budget.Status = status }))
	}
	return err
}

// expectation counts the pods for a plain minimum, and otherwise the replicas that their controllers want.
func (c *Cluster) expectation(spec policyv1.PodDisruptionBudgetSpec, covered []*corev1.Pod) (expected, desired int32) {
	if spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int {
		return int32(len(covered)), spec.MinAvailable.IntVal
	}
	counted := map[types.UID]bool{}
	for _, pod := range covered {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && !counted[owner.UID] {
			counted[owner.UID] = true
			if set := get[*appsv1.ReplicaSet](c.store, replicaSets, pod.Namespace, owner.Name); set != nil {
				expected += *set.Spec.Replicas
			}
		}
	}
	share := func(value *intstr.IntOrString) int32 {
		scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, int(expected), true) // checked on admission
		return int32(scaled)
	}
	switch {
	case spec.MaxUnavailable != nil:
		return expected, max(0, expected-share(spec.MaxUnavailable))
	case spec.MinAvailable != nil:
		return expected, share(spec.MinAvailable)
	}
	return 0, 0
}

func (c *Cluster) serveEviction(r *request) (reply, error) {
	var eviction policyv1.Eviction
	if err := decode(r.body, r.mediaType, &eviction); err != nil {
		return nil, err
	}
	if eviction.Name != r.name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	pod, err := c.target(r)
	if err != nil {
		return nil, err
	}
	// A real server notes each eviction in its budget, so that no two use the same allowance.
	if err := c.tendBudgets(); err != nil {
		return nil, err
	}
	if err := c.checkBudgets(as[*corev1.Pod](pod)); err != nil {
		return nil, err
	}
	if err := c.deleteObject(r, pod, ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})); err != nil {
		return nil, err
	}
	return respondJSON(http.StatusCreated, metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess, Code: http.StatusCreated}), nil
}

func (c *Cluster) checkBudgets(pod *corev1.Pod) error {
	covering := slices.DeleteFunc(list[*policyv1.PodDisruptionBudget](c.store, budgets),
		func(budget *policyv1.PodDisruptionBudget) bool { return !covers(budget, pod) })
	if len(covering) == 0 || !active(pod) || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	if len(covering) > 1 {
		return failure(http.StatusInternalServerError, metav1.StatusReasonUnknown,
			"This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.")
	}
	budget, status := covering[0], covering[0].Status
	spareUnready := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
		status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	if status.DisruptionsAllowed > 0 || !podReady(pod) && spareUnready {
		return nil
	}
	refused := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	refused.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy),
	}}
	return refused
}
