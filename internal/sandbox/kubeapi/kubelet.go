package kubeapi

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// stopDelay is how long containers take to end, unless their grace period is shorter.
	stopDelay = 2 * time.Second
	// orphanDelay is how long a pod outlives its Node.
	orphanDelay = 40 * time.Second
)

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func active(pod *corev1.Pod) bool { return !finished(pod) && pod.DeletionTimestamp == nil }

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// removePod marks a pod for its kubelet to stop. grace is nil for the pod's own period, and zero to wait for nobody.
func (s *store) removePod(pod *corev1.Pod, grace *int64) error {
	seconds := ptr.Deref(grace, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	if pod.Spec.NodeName == "" || finished(pod) {
		seconds = 0
	}
	if pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds <= seconds {
		return nil
	}
	marked := clone(pod)
	marked.DeletionGracePeriodSeconds = &seconds
	if !held(marked) {
		return s.commit(pods, pod, nil)
	}
	marked.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(s.scaled(time.Duration(seconds) * time.Second))).Rfc3339Copy())
	return s.commit(pods, pod, marked)
}

func (s *store) killPod(pod *corev1.Pod) error { return s.removePod(pod, new(int64(0))) }

// runPods is each live kubelet's work, and what the control plane does about the pods of other nodes.
func (c *Cluster) runPods(pace *pacer) error {
	var err error
	for _, pod := range list[*corev1.Pod](c.store, pods) {
		if pod.Spec.NodeName != "" {
			err = errors.Join(err, c.runPod(pod, pace))
		}
	}
	return err
}

func (c *Cluster) runPod(pod *corev1.Pod, pace *pacer) error {
	node := get[*corev1.Node](c.store, nodes, "", pod.Spec.NodeName)
	if node == nil {
		if pace.due(pod.UID, "orphaned", orphanDelay) {
			return c.store.killPod(pod)
		}
		return nil
	}
	live := c.usable(node.Name)
	if pod.DeletionTimestamp != nil {
		if live && pace.due(pod.UID, "stopping", min(stopDelay, time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0))*time.Second)) {
			return c.store.killPod(pod)
		}
		return nil
	}
	patience, limited := patienceOf(pod, node)
	started := len(pod.Status.ContainerStatuses) > 0
	switch {
	case finished(pod):
		return nil
	case limited && pace.due(pod.UID, patience.String(), patience):
		return c.store.remove(pods, pod)
	case !started && live && (pod.Spec.HostNetwork || c.networked(node)) && c.mounted(pod):
		return edit(c.store, pods, pod, startPod)
	case started && podReady(pod) != (isLive(node) && pod.Status.ContainerStatuses[0].Ready):
		return edit(c.store, pods, pod, func(pod *corev1.Pod) { setPodReady(pod, !podReady(pod)) })
	}
	return nil
}

// patienceOf is how long a pod bears its node's NoExecute taints, if there is a limit.
func patienceOf(pod *corev1.Pod, node *corev1.Node) (patience time.Duration, limited bool) {
	var limits []int64
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		if matching := tolerating(&pod.Spec, taint); len(matching) == 0 {
			limits = append(limits, 0)
		} else if seconds := matching[0].TolerationSeconds; seconds != nil {
			limits = append(limits, *seconds)
		}
	}
	if len(limits) == 0 {
		return 0, false
	}
	return time.Duration(slices.Min(limits)) * time.Second, true
}

func startPod(pod *corev1.Pod) {
	pod.Status.StartTime = new(now())
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image})
	}
	if pod.Annotations[agentAnnotation] != "" {
		setContainerState(pod, corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}})
		return
	}
	setRunning(pod)
}

func setPodReady(pod *corev1.Pod, ready bool) {
	status := corev1.ConditionFalse
	if ready {
		status = corev1.ConditionTrue
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: status}}
}
