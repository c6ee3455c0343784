package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const namedObstacles = 3

// Hindrance is the kind of reason for which a pod is still on its node.
type Hindrance int

// Those that need a person come first.
const (
	NoController Hindrance = iota + 1
	SeveralBudgets
	Budget
	Refused
	Homeless
	Terminating
)

// Obstacle is a pod that holds a drain.
type Obstacle struct {
	// Pod is namespace/name.
	Pod  string
	Kind Hindrance
	// Reason continues a sentence that starts with the pod.
	Reason string
}

// DrainError lists the pods that are still on a node.
type DrainError struct{ Obstacles []Obstacle }

func (e *DrainError) Error() string {
	var parts []string
	for _, o := range e.Obstacles[:min(len(e.Obstacles), namedObstacles)] {
		parts = append(parts, "pod "+o.Pod+" "+o.Reason)
	}
	switch more := len(e.Obstacles) - len(parts); {
	case more == 1:
		parts = append(parts, "1 more pod is left")
	case more > 1:
		parts = append(parts, fmt.Sprintf("%d more pods are left", more))
	}
	return strings.Join(parts, "; ")
}

// Drain evicts a node's pods once, without cordoning it, and returns a *DrainError while any that matters is left.
// With force it deletes them, whatever their budgets say and even if nothing will make them again.
func (c *Client) Drain(ctx context.Context, name string, force bool) error {
	node, err := c.typed.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if ignoreNotFound(err) != nil {
		return err
	}
	round := drainRound{client: c, force: force, nodeReady: err == nil && holds(node, corev1.NodeReady)}
	pods, err := c.podsToDrain(ctx, name)
	if err != nil {
		return fmt.Errorf("list the node's pods: %w", err)
	}
	var obstacles []Obstacle
	for _, pod := range pods {
		obstacle, err := round.remove(ctx, pod)
		if err != nil {
			return err
		}
		if obstacle != nil {
			obstacle.Pod = pod.Namespace + "/" + pod.Name
			obstacles = append(obstacles, *obstacle)
		}
	}
	if len(obstacles) == 0 {
		return nil
	}
	slices.SortFunc(obstacles, func(a, b Obstacle) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Pod, b.Pod)) })
	return &DrainError{Obstacles: obstacles}
}

type drainRound struct {
	client           *Client
	force, nodeReady bool
}

// remove returns no obstacle for a pod that need not be waited for.
func (r drainRound) remove(ctx context.Context, pod *corev1.Pod) (*Obstacle, error) {
	var err error
	switch {
	case pod.DeletionTimestamp != nil:
		// The timestamp is the end of the grace period.
		if r.force && time.Now().After(pod.DeletionTimestamp.Time) {
			return nil, nil
		}
	case r.force:
		err = r.client.typed.core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
	case metav1.GetControllerOf(pod) == nil:
		return &Obstacle{Kind: NoController, Reason: "has no controller and would be lost for good, so only a forced drain removes it"}, nil
	default:
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		err = r.client.typed.policy.Evictions(pod.Namespace).Evict(ctx, eviction)
	}
	var refusal *apierrors.StatusError
	switch {
	case apierrors.IsNotFound(err), err == nil && !r.nodeReady: // Without a kubelet, nobody confirms a pod's end.
		return nil, nil
	case err == nil:
		return &Obstacle{Kind: Terminating, Reason: "is still terminating"}, nil
	case errors.As(err, &refusal):
		return r.explain(ctx, pod, refusal)
	}
	return nil, err
}

func (r drainRound) explain(ctx context.Context, pod *corev1.Pod, refusal *apierrors.StatusError) (*Obstacle, error) {
	budgets, err := r.budgetsOf(ctx, pod)
	if err != nil {
		return nil, err
	}
	switch {
	case len(budgets) > 1 && !r.force && apierrors.IsInternalError(refusal):
		var names []string
		for _, budget := range budgets {
			names = append(names, budget.Name)
		}
		return &Obstacle{Kind: SeveralBudgets, Reason: "falls under several PodDisruptionBudgets (" + strings.Join(names, ", ") + "), so Kubernetes cannot evict it"}, nil
	case len(budgets) == 1 && apierrors.HasStatusCause(refusal, policyv1.DisruptionBudgetCause):
		status := budgets[0].Status
		reason := fmt.Sprintf("is held by the PodDisruptionBudget %s (%d healthy, %d desired)", budgets[0].Name, status.CurrentHealthy, status.DesiredHealthy)
		return &Obstacle{Kind: Budget, Reason: reason}, nil
	}
	return &Obstacle{Kind: Refused, Reason: "could not be removed: " + refusal.Error()}, nil
}

func (r drainRound) budgetsOf(ctx context.Context, pod *corev1.Pod) ([]policyv1.PodDisruptionBudget, error) {
	list, err := r.client.typed.policy.PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the disruption budgets: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(budget policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	}), nil
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
