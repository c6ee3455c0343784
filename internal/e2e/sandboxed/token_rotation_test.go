package sandboxed

import (
	"fmt"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// awaitHolders waits until exactly these clusters hold an earlier token, each for its reason, and reports whether it may be revoked.
func (w *world) awaitHolders(want map[string]string) (done bool) {
	w.t.Helper()
	w.until(func() error {
		var rotation struct {
			Done    bool
			Holders []struct{ Cluster, Reason string }
		}
		w.call(http.MethodGet, "/accounts/main/rotation", nil, http.StatusOK, &rotation)
		holders := map[string]string{}
		for _, holder := range rotation.Holders {
			holders[holder.Cluster] = holder.Reason
		}
		if done = rotation.Done; !maps.Equal(holders, want) {
			return fmt.Errorf("the holders are %v, not %v", holders, want)
		}
		return nil
	})
	return done
}

func TestATokenIsRotatedInsideTheClustersAndThenRevoked(t *testing.T) {
	w := start(t)
	w.putNamed("blog", oneServer)
	w.create(oneServer + autoscaled("cx33", 0))
	blog := w.awaitNamed("blog", inPhase("Ready"))
	kube, kubectl := w.kubernetes(), w.shopKubectl()
	assert.True(t, w.awaitHolders(nil))

	w.ask("pause")
	w.shell(blog.server().Name, "systemctl stop k3s")
	w.awaitNamed("blog", inPhase("Degraded"))
	old, next := w.account.Token, sandboxtest.NewToken()
	w.project.AddToken(next)
	w.call(http.MethodPut, "/accounts/main/token", map[string]string{"token": next}, http.StatusNoContent, nil)
	assert.False(t, w.awaitHolders(map[string]string{"blog": "unreachable"}), "the paused cluster has it already")
	w.shell(blog.server().Name, "systemctl start k3s")
	assert.True(t, w.awaitHolders(nil))

	w.project.Revoke(old)
	_, err := w.console().Location.All(w.ctx)
	require.ErrorContains(t, err, "unable to authenticate")
	refusals := w.calls(answered(http.StatusUnauthorized))
	for _, secret := range must(kube.CoreV1().Secrets("").List(w.ctx, metav1.ListOptions{}))(w).Items {
		for key, value := range secret.Data {
			assert.NotContains(t, string(value), old, "%s of %s", key, secret.Name)
		}
	}

	// The autoscaler orders a machine, the cloud controller initialises it, and the CSI driver makes a volume.
	w.ask("retry")
	w.askForBatch(kube)
	require.NoError(t, kubectl.MakeClaim(w.ctx, "data"))
	must(kubectl.Deploy(w.ctx, scenario.Workload{Name: "db", Claim: "data"}))(w)
	w.awaitCount(hetzner.Volumes, 1)
	joined := w.awaitBatch(1).pool("batch")[0].Name
	assert.NotEmpty(t, w.kubeNode(joined).Spec.ProviderID)
	assert.NotContains(t, w.disk(joined), next, "user data has no cloud token")
	assert.Equal(t, refusals, w.calls(answered(http.StatusUnauthorized)), "nothing uses the old token")

	secrets := kube.CoreV1().Secrets("kube-system")
	secret := must(secrets.Get(w.ctx, "hcloud", metav1.GetOptions{}))(w)
	secret.Data["token"] = []byte(old)
	must(secrets.Update(w.ctx, secret, metav1.UpdateOptions{}))(w)
	w.eventually("the token to be put back", func() bool {
		return string(must(secrets.Get(w.ctx, "hcloud", metav1.GetOptions{}))(w).Data["token"]) == next
	})
}
