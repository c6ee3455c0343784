package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

func tokenInSecret(secret *corev1.Secret) (cluster.HeldToken, bool) {
	if !addon.IsTokenSecret(secret.Name) {
		return cluster.HeldToken{}, false
	}
	return cluster.HeldToken{Secret: secret.Name, Mark: addon.TokenMark(string(secret.Data[addon.TokenKey]))}, true
}

// tokenInPod is needed because Helm's job ends before the pods of an upgrade have been replaced.
func tokenInPod(pod *corev1.Pod) (cluster.HeldToken, bool) {
	mark := pod.Annotations[addon.TokenAnnotation]
	ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return cluster.HeldToken{Mark: mark}, mark != "" && !ended
}

// whenChanged spares the engine a pass for each event of a pod that holds no token.
func whenChanged(publish func([]cluster.HeldToken)) func([]cluster.HeldToken) {
	var last []cluster.HeldToken
	return func(tokens []cluster.HeldToken) {
		if last == nil || !slices.Equal(last, tokens) {
			last = tokens
			publish(tokens)
		}
	}
}
