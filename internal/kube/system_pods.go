package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

// systemPod is what matters of a pod in kube-system. Either part can be empty.
type systemPod struct {
	// tokenMark is needed because Helm's job ends before the pods of an upgrade have been replaced.
	tokenMark  string
	failedPull cluster.FailedPull
}

func summariseSystemPod(pod *corev1.Pod) (systemPod, bool) {
	summary := systemPod{tokenMark: pod.Annotations[addon.TokenAnnotation]}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		// The kubelet goes back and forth between these two reasons.
		if waiting := container.State.Waiting; waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff") {
			summary.failedPull = cluster.FailedPull{Node: pod.Spec.NodeName, Image: container.Image}
			break
		}
	}
	ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return summary, summary != systemPod{} && !ended
}

// whenChanged spares the engine a pass for each event of a pod that changes no summary.
func whenChanged(publish func([]systemPod)) func([]systemPod) {
	var last []systemPod
	return func(pods []systemPod) {
		if last == nil || !slices.Equal(last, pods) {
			last = pods
			publish(pods)
		}
	}
}

func podTokens(pods []systemPod) (tokens []cluster.HeldToken) {
	for _, pod := range pods {
		if pod.tokenMark != "" {
			tokens = append(tokens, cluster.HeldToken{Mark: pod.tokenMark})
		}
	}
	return tokens
}

func failedPulls(pods []systemPod) (pulls []cluster.FailedPull) {
	for _, pod := range pods {
		if pod.failedPull.Image != "" {
			pulls = append(pulls, pod.failedPull)
		}
	}
	return pulls
}
