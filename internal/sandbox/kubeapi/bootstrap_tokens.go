package kubeapi

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// KnowsBootstrapToken judges a token by its Secret, as the API server's authenticator does.
func (c *Cluster) KnowsBootstrapToken(token string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, password, _ := strings.Cut(token, ".")
	secret := get[*corev1.Secret](c.store, secrets, "kube-system", "bootstrap-token-"+id)
	if secret == nil || secret.Type != corev1.SecretTypeBootstrapToken {
		return false
	}
	field := func(key string) string { return string(secret.Data[key]) }
	expires, err := time.Parse(time.RFC3339, field("expiration"))
	current := field("expiration") == "" || err == nil && time.Now().Before(expires)
	return current && field("token-id") == id && field("token-secret") == password && field("usage-bootstrap-authentication") == "true"
}
