package sandboxed

import (
	"crypto/tls"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

type kubeconfigRequest struct {
	Type string `json:"type"`
	TTL  string `json:"ttl,omitempty"`
}

func TestADirectKubeconfigNamesThePersonAndExpires(t *testing.T) {
	w := start(t)
	c := w.create(oneServer)
	var creator struct{ CreatedBy string }
	w.call(http.MethodGet, "/clusters/shop", nil, http.StatusOK, &creator)

	var issued scenario.Kubeconfig
	before := time.Now().Truncate(time.Second)
	w.call(http.MethodPost, "/clusters/shop/kubeconfigs", kubeconfigRequest{"direct", "30m"}, http.StatusCreated, &issued)
	assert.NotEmpty(t, issued.ID)
	assert.WithinRange(t, issued.Expires.Add(-30*time.Minute), before, time.Now())

	file := must(clientcmd.Load([]byte(issued.Text)))(w)
	current := file.Contexts[file.CurrentContext]
	assert.Equal(t, c.Status.Endpoint, file.Clusters[current.Cluster].Server)
	assert.Equal(t, w.account.Proxy, file.Clusters[current.Cluster].ProxyURL)
	user := file.AuthInfos[current.AuthInfo]
	certificate := must(tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData))(w).Leaf
	assert.Regexp(t, `^k3yard:`+creator.CreatedBy+`#\w+$`, certificate.Subject.CommonName, "the name, and the token that asked")
	assert.Empty(t, certificate.Subject.Organization, "no group, so not system:masters")
	assert.True(t, certificate.NotAfter.Equal(issued.Expires))

	for _, ttl := range []string{"25h", "2d", "10s", "0s", "-1h", "soon"} {
		problem := w.refused(http.MethodPost, "/clusters/shop/kubeconfigs", kubeconfigRequest{"direct", ttl}, http.StatusUnprocessableEntity)
		assert.Equal(t, []string{"ttl"}, locations(problem), ttl)
	}
	w.call(http.MethodPost, "/clusters/shop/kubeconfigs", kubeconfigRequest{"direct", "24h"}, http.StatusCreated, nil)

	w.k3yard.Kill()
	kubectl := must(scenario.NewKubectl(scenario.Place{}, "kubectl", t.TempDir(), issued.Text))(w)
	ready, err := kubectl.ReadyNodes(w.ctx)
	require.NoError(t, err, "it works while k3yard is down")
	assert.Equal(t, c.nodeNames(), ready)
}

func TestNoKubeconfigIsIssuedBeforeAServerRuns(t *testing.T) {
	w := start(t)
	w.afflict(machine.Fault{Kind: machine.NeverBoots})
	w.put(oneServer)
	w.refused(http.MethodPost, "/clusters/shop/kubeconfigs", kubeconfigRequest{Type: "direct"}, http.StatusConflict)
}
