package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/web/gateway"
)

// kubeconfigToken is the token of a personal kubeconfig.
func (c *company) kubeconfigToken(who, clusterName string) string {
	issued, err := c.service.IssueKubeconfig(c.t.Context(), c.actors[who], clusterName, service.KubeconfigRequest{})
	c.must(err)
	config, err := clientcmd.Load(issued.File)
	c.must(err)
	return config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token
}

// The gateway has one route. What each role may do behind it is for Kubernetes to
// judge, and is tested against it. Here, a path that it never forwards shows who got past the door.
func TestTheGatewayAdmitsOnlyTheTeamsKubeconfigs(t *testing.T) {
	c := newCompany(t, sandboxtest.Start(t, 100))
	door := gateway.New(c.service, c.log)
	knock := func(token, path string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		door.ServeHTTP(answer, request)
		return answer
	}
	const nodes, supervisor = "/clusters/zebra-shop/api/v1/nodes", "/clusters/zebra-shop/v1-k3s/token"
	for _, who := range walkers {
		assert.Equal(t, http.StatusUnauthorized, knock(c.tokens[who], nodes).Code, "the API token of the %s", who)
		assert.Equal(t, http.StatusUnauthorized, knock(c.sessions[who], nodes).Code, "the session of the %s", who)
	}
	for _, who := range []string{viewer, member, creator, owner, administrator} {
		assert.Equal(t, http.StatusNotFound, knock(c.kubeconfigToken(who, "zebra-shop"), supervisor).Code, who)
	}

	c.addCluster(outsider, "{name: theirs, account: other-cloud}")
	answer := knock(c.kubeconfigToken(outsider, "theirs"), nodes)
	assert.Equal(t, http.StatusNotFound, answer.Code)
	assert.NotContains(t, answer.Body.String(), marker)
}
