package sandboxed

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// gatewayUser is a token of the default team with a personal kubeconfig for the shop.
type gatewayUser struct {
	w          *world
	tokenID    string
	api        *scenario.Client
	kubeconfig scenario.Kubeconfig
	kubectl    scenario.Kubectl
}

func (w *world) gatewayUser(role string) gatewayUser {
	w.t.Helper()
	id, api, err := w.k3yard.TeamToken(w.ctx, "default", role, role)
	require.NoError(w.t, err)
	kubeconfig := must(api.PersonalKubeconfig(w.ctx, shop))(w)
	return gatewayUser{w, id, api, kubeconfig, must(scenario.NewKubectl(scenario.Place{}, "kubectl", w.t.TempDir(), kubeconfig.Text))(w)}
}

func (u gatewayUser) try(args ...string) error {
	_, err := u.kubectl.Run(u.w.ctx, args...)
	return err
}

func (u gatewayUser) client() kubernetes.Interface {
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(u.kubeconfig.Text)))(u.w)
	config.ContentType, config.QPS = "application/json", -1
	return must(kubernetes.NewForConfig(config))(u.w)
}

func (u gatewayUser) write(namespace string) error {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "by-" + time.Now().Format("150405.000000")}}
	_, err := u.client().CoreV1().ConfigMaps(namespace).Create(u.w.ctx, object, metav1.CreateOptions{})
	return err
}

func (u gatewayUser) watchNodes() *scenario.Stream {
	stream := must(u.kubectl.Start(u.w.ctx, "get", "nodes", "--watch"))(u.w)
	u.w.t.Cleanup(stream.Kill)
	require.NoError(u.w.t, stream.Await(u.w.ctx, "Ready"))
	require.False(u.w.t, stream.Ended(), stream.Output())
	return stream
}

func TestEachRoleHasItsRightsThroughTheGateway(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + "namespaces: [apps]\n")
	viewer, member, owner := w.gatewayUser("viewer"), w.gatewayUser("member"), w.gatewayUser("owner")
	token := []string{"-n", "kube-system", "get", "secret", "hcloud"}

	assert.Equal(t, c.nodeNames(), must(viewer.kubectl.ReadyNodes(w.ctx))(w))
	require.ErrorContains(t, viewer.write("default"), `"k3yard-personal:token:default/viewer" cannot create`)
	require.ErrorContains(t, viewer.try("get", "secrets"), "Forbidden")
	require.NoError(t, member.write("default"))
	require.NoError(t, member.write("apps"))
	require.ErrorContains(t, member.write("kube-system"), "forbidden")
	require.ErrorContains(t, member.try(token...), "Forbidden")
	require.ErrorContains(t, member.try(append(token, "--as=root", "--as-group=k3yard:admins")...), `"k3yard-personal:token:default/member" cannot get`)
	require.NoError(t, owner.try(token...))

	admin := owner.client()
	role := must(admin.RbacV1().ClusterRoles().Get(w.ctx, "k3yard-viewer", metav1.GetOptions{}))(w)
	role.Rules = []rbacv1.PolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}}
	must(admin.RbacV1().ClusterRoles().Update(w.ctx, role, metav1.UpdateOptions{}))(w)
	w.eventually("the viewers' role to be put back", func() bool { return viewer.write("default") != nil })
	require.NoError(t, admin.RbacV1().RoleBindings("apps").Delete(w.ctx, "k3yard-members", metav1.DeleteOptions{}))
	w.until(func() error { return member.write("apps") })

	policies := admin.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	require.NoError(t, policies.Delete(w.ctx, "k3yard-balancer-names", metav1.DeleteOptions{}))
	w.until(func() error {
		_, err := policies.Get(w.ctx, "k3yard-balancer-names", metav1.GetOptions{})
		return err
	})

	w.create(oneServer + "namespaces: [other]\n")
	require.ErrorContains(t, member.write("apps"), "forbidden")
	assert.NotEmpty(t, must(admin.CoreV1().ConfigMaps("apps").List(w.ctx, metav1.ListOptions{}))(w).Items, "a dropped namespace keeps its data")
	other := must(admin.CoreV1().Namespaces().Get(w.ctx, "other", metav1.GetOptions{}))(w)
	assert.Equal(t, "baseline", other.Labels["pod-security.kubernetes.io/enforce"])
}

func TestTheGatewayForwardsOnlyKubernetesForOneCluster(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(w.gatewayUser("owner").kubeconfig.Text)))(w)
	ask := func(path string) int {
		request := must(http.NewRequestWithContext(w.ctx, http.MethodGet, config.Host[:len(config.Host)-len("/clusters/shop")]+path, nil))(w)
		response, err := must(rest.HTTPClientFor(config))(w).Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		var answer metav1.TypeMeta
		require.NoError(t, json.NewDecoder(response.Body).Decode(&answer), path)
		assert.Equal(t, response.StatusCode != http.StatusOK, answer.Kind == "Status", path)
		return response.StatusCode
	}
	for _, path := range []string{"/clusters/shop/api/v1/nodes", "/api/v1/nodes", "/clusters/shop/version"} {
		assert.Equal(t, http.StatusOK, ask(path), path)
	}
	for _, path := range []string{
		"/", "/cacerts", "/clusters/shop/ping", "/clusters/shop/v1-k3s/config", "/clusters/shop/api/../cacerts",
		"/clusters/shop/api/%2e%2e/cacerts", "/clusters/shop//cacerts", "/clusters/blog/api/v1/nodes",
	} {
		assert.Equal(t, http.StatusNotFound, ask(path), path)
	}
	for _, config.BearerToken = range []string{"", "wrong", w.k3yard.Token} {
		assert.Equal(t, http.StatusUnauthorized, ask("/clusters/shop/version"))
	}
}

func TestAWatchEndsWithItsKubeconfigItsTokenOrItsCluster(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	viewer, member, owner := w.gatewayUser("viewer"), w.gatewayUser("member"), w.gatewayUser("owner")
	watch := viewer.watchNodes()
	require.NoError(t, w.k3yard.Stop(), "a watch does not hold up a shutdown")
	require.NoError(t, watch.AwaitEnd(w.ctx))
	require.NoError(t, w.k3yard.Start(w.ctx))
	var own struct {
		Items []struct{ LastUsed time.Time }
	}
	require.NoError(t, viewer.api.Call(w.ctx, http.MethodGet, "/kubeconfigs", nil, http.StatusOK, &own))
	require.Len(t, own.Items, 1)
	assert.NotZero(t, own.Items[0].LastUsed, "the last use outlasts a restart")
	assert.NotContains(t, string(must(os.ReadFile(filepath.Join(w.dataDir, "k3yard.db")))(w)),
		must(clientcmd.RESTConfigFromKubeConfig([]byte(viewer.kubeconfig.Text)))(w).BearerToken)

	viewers, members, owners := viewer.watchNodes(), member.watchNodes(), owner.watchNodes()
	require.NoError(t, owner.api.RevokeKubeconfig(w.ctx, shop, viewer.kubeconfig.ID))
	require.NoError(t, viewers.AwaitEnd(w.ctx))
	require.ErrorContains(t, viewer.try("get", "nodes"), "You must be logged in")

	require.False(t, members.Ended())
	w.call(http.MethodDelete, "/teams/default/tokens/"+member.tokenID, nil, http.StatusNoContent, nil)
	require.NoError(t, members.AwaitEnd(w.ctx))
	require.ErrorContains(t, member.try("get", "nodes"), "You must be logged in")

	require.False(t, owners.Ended())
	w.delete()
	require.NoError(t, owners.AwaitEnd(w.ctx))
	w.create(oneServer)
	require.ErrorContains(t, owner.try("get", "nodes"), "You must be logged in", "a new cluster of the same name is another")
}

func TestADirectKubeconfigLosesItsBindingWithItsTokenEvenWhilePaused(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	owner := w.gatewayUser("owner")
	direct := must(scenario.NewKubectl(scenario.Place{}, "kubectl", t.TempDir(), must(owner.api.DirectKubeconfig(w.ctx, shop))(w).Text))(w)
	must(direct.ReadyNodes(w.ctx))(w)
	w.ask("pause")
	w.call(http.MethodDelete, "/teams/default/tokens/"+owner.tokenID, nil, http.StatusNoContent, nil)
	var err error
	w.eventually("the binding to go", func() bool { _, err = direct.ReadyNodes(w.ctx); return err != nil })
	require.ErrorContains(t, err, "Forbidden")
}
