package kubeapi

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

const (
	appLabel = "app.kubernetes.io/name"
	// logAnnotation holds a pod's log, which thereby persists and goes with the pod.
	logAnnotation = "sandbox.invalid/log"
	maxLogLines   = 100
)

// digest is a short name for the JSON form of some values.
func digest(values ...any) string {
	sum := sha256.Sum256(encode(values))
	return hex.EncodeToString(sum[:8])
}

// usable says whether pods can run on the node of this name.
func (c *Cluster) usable(name string) bool {
	node := get[*corev1.Node](c.store, nodes, "", name)
	return node != nil && isReady(node) && c.alive[name]
}

// schedule gives the nodes that would take a pod, and the case against the rest.
func (c *Cluster) schedule(placement charts.Placement) (fit []*corev1.Node, refusal string) {
	all, counts := list[*corev1.Node](c.store, nodes), map[string]int{}
	for _, node := range all {
		var taints []charts.Taint
		for _, taint := range node.Spec.Taints {
			taints = append(taints, charts.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect)})
		}
		switch reason := placement.Refusal(node.Labels, taints); {
		case node.Spec.Unschedulable:
			counts["were unschedulable"]++
		case reason != "":
			counts[reason]++
		case !c.usable(node.Name):
			counts["were not ready"]++
		default:
			fit = append(fit, node)
		}
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%d node(s) %s", counts[reason], reason))
	}
	return fit, fmt.Sprintf("0/%d nodes are available: %s.", len(all), strings.Join(reasons, ", "))
}

// keepPod takes a pod one step towards running on a live node: it creates it,
// places it, or deletes it from a dead one. It gives the pod once it is there.
func (c *Cluster) keepPod(wanted *corev1.Pod, placement charts.Placement) (pod *corev1.Pod, placed bool, err error) {
	pod = get[*corev1.Pod](c.store, pods, wanted.Namespace, wanted.Name)
	switch {
	case pod == nil:
		return nil, false, c.store.save(pods, wanted)
	case pod.Spec.NodeName == "":
		fit, refusal := c.schedule(placement)
		return nil, false, edit(c.store, pods, pod, func(pod *corev1.Pod) { place(pod, fit, refusal) })
	case !c.usable(pod.Spec.NodeName) || !metav1.IsControlledBy(pod, &metav1.ObjectMeta{UID: wanted.OwnerReferences[0].UID}):
		return nil, false, c.store.remove(pods, pod)
	default:
		return pod, true, nil
	}
}

func place(pod *corev1.Pod, fit []*corev1.Node, refusal string) {
	if len(fit) == 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: refusal,
		}}
		return
	}
	pod.Spec.NodeName = fit[0].Name
	pod.Status.StartTime = new(now())
	container := pod.Spec.Containers[0]
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, Image: container.Image}}
	setRunning(pod)
}

func setContainerState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	ready := corev1.ConditionFalse
	if state.Running != nil {
		ready = corev1.ConditionTrue
	}
	pod.Status.Phase = phase
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: ready},
	}
	pod.Status.ContainerStatuses[0].State, pod.Status.ContainerStatuses[0].Ready = state, state.Running != nil
}

func setRunning(pod *corev1.Pod) {
	setContainerState(pod, corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now()}})
}

func setCompleted(pod *corev1.Pod) {
	setContainerState(pod, corev1.PodSucceeded,
		corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now()}})
}

func setCrashed(pod *corev1.Pod) {
	setContainerState(pod, corev1.PodRunning, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
		Reason: "CrashLoopBackOff", Message: "back-off restarting failed container",
	}})
	container := &pod.Status.ContainerStatuses[0]
	container.RestartCount++
	container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", FinishedAt: now()}
}

func setLog(pod *corev1.Pod, log string) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, logAnnotation, lastLines(log+"\n", maxLogLines))
}

func lastLines(log string, count int) string {
	lines := slices.Collect(strings.Lines(log))
	return strings.Join(lines[max(0, len(lines)-count):], "")
}

func serveLog(r *request, pod *corev1.Pod) (reply, error) {
	name := r.query("container")
	if name != "" && !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", name, pod.Name))
	}
	if len(pod.Status.ContainerStatuses) == 0 {
		return respond(http.StatusNoContent, "text/plain", nil), nil
	}
	if r.flag("previous") && pod.Status.ContainerStatuses[0].RestartCount == 0 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("previous terminated container in pod %q not found", pod.Name))
	}
	log := pod.Annotations[logAnnotation]
	if count, err := strconv.Atoi(r.query("tailLines")); err == nil && count >= 0 {
		log = lastLines(log, count)
	}
	if size, err := strconv.Atoi(r.query("limitBytes")); err == nil && size > 0 {
		log = log[:min(size, len(log))]
	}
	return respond(http.StatusOK, "text/plain", []byte(log)), nil
}
