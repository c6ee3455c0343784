package kube

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestARelayedRequestLosesEveryClaimOfIdentity(t *testing.T) {
	header := http.Header{
		"Accept": {"application/json"}, "Authorization": {"Bearer secret"}, "X-Remote-User": {"root"},
		"Impersonate-User": {"root"}, "Impersonate-Uid": {"0"}, "Impersonate-Extra-Scopes": {"all"},
		"Sec-Websocket-Protocol": {"v5.channel.k8s.io, base64url.bearer.authorization.k8s.io.c2VjcmV0", "v4.channel.k8s.io"},
	}
	dropIdentity(header)
	assert.Equal(t, http.Header{"Accept": {"application/json"}, "Sec-Websocket-Protocol": {"v5.channel.k8s.io, v4.channel.k8s.io"}}, header)
}

func TestViewersReadNeitherSecretsNorWhatRunsCommands(t *testing.T) {
	for name, want := range map[string]bool{
		"nodes": true, "pods/status": true, "secrets": false, "*": false,
		"pods/exec": false, "pods/attach": false, "pods/portforward": false, "pods/proxy": false, "nodes/proxy": false, "services/proxy": false,
	} {
		assert.Equal(t, want, harmlessToRead("", metav1.APIResource{Name: name, Verbs: []string{"get"}}), name)
	}
}
