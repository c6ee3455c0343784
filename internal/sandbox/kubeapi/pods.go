package kubeapi

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	return node != nil && isLive(node) && c.alive[name]
}

// keepPod creates a job's pod, and deletes it at once from a dead node. It gives the pod once it runs.
func (c *Cluster) keepPod(wanted *corev1.Pod) (pod *corev1.Pod, running bool, err error) {
	pod = get[*corev1.Pod](c.store, pods, wanted.Namespace, wanted.Name)
	switch {
	case pod == nil:
		return nil, false, c.store.save(pods, wanted)
	case pod.Spec.NodeName != "" && !c.usable(pod.Spec.NodeName):
		return nil, false, c.store.killPod(pod)
	default:
		return pod, len(pod.Status.ContainerStatuses) > 0 && pod.DeletionTimestamp == nil, nil
	}
}

func setContainerState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	pod.Status.Phase = phase
	setPodReady(pod, state.Running != nil)
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].State, pod.Status.ContainerStatuses[i].Ready = state, state.Running != nil
	}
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
