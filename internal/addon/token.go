package addon

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// TokenAnnotation has the mark of the token that a pod was started with.
	TokenAnnotation = cluster.OwnPrefix + "token"
	// TokenKey has the token in each Secret that IsTokenSecret.
	TokenKey = "token"
)

// TokenMark stands for a cloud token, and does not give it away.
func TokenMark(token string) string {
	sum := sha256.Sum256([]byte(token))
	return "sha256-" + hex.EncodeToString(sum[:6])
}

// tokenMark makes a new token roll the pods, which read it only when they start.
func tokenMark(in Inputs) map[string]string {
	return map[string]string{TokenAnnotation: TokenMark(in.Token)}
}

// reserveTokenMark takes the path of a chart's pod annotations.
func reserveTokenMark(annotations string) []Reserved {
	return reserve("it restarts the pods for a new token", annotations+"."+TokenAnnotation)
}

// IsTokenSecret reports whether k3yard keeps the cloud's token in the Secret of that name in kube-system.
func IsTokenSecret(name string) bool { return name == SharedSecret || name == autoscalerSecretName }

// HoldsToken reports whether a cluster of that spec has the cloud's token inside.
func HoldsToken(spec *cluster.Spec) bool {
	return slices.ContainsFunc(Enabled(spec), func(a Addon) bool { return a.NeedsToken })
}
