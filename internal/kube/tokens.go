package kube

import (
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
