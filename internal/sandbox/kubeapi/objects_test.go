package kubeapi_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func TestObjectsLiveThroughJSONAndProtobuf(t *testing.T) {
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		h, ctx := start(t, kubeapi.Config{}), t.Context()
		config := h.adminConfig()
		config.ContentType = contentType
		secrets := h.client(config).CoreV1().Secrets(system)

		wanted := &corev1.Secret{ObjectMeta: named("a"), StringData: map[string]string{"k": "1"}}
		first, err := secrets.Create(ctx, wanted, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.Equal(t, map[string][]byte{"k": []byte("1")}, first.Data)
		assert.True(t, apierrors.IsAlreadyExists(errorOf(secrets.Create(ctx, wanted, metav1.CreateOptions{}))))

		first.Data["k"] = []byte("2")
		second, err := secrets.Update(ctx, first, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Equal(t, first.UID, second.UID)
		assert.True(t, apierrors.IsConflict(errorOf(secrets.Update(ctx, first, metav1.UpdateOptions{}))))

		assert.True(t, apierrors.IsConflict(secrets.Delete(ctx, "a", *metav1.NewPreconditionDeleteOptions("other"))))
		require.NoError(t, secrets.Delete(ctx, "a", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
		require.NoError(t, secrets.Delete(ctx, "a", metav1.DeleteOptions{}))
		assert.EqualError(t, errorOf(secrets.Get(ctx, "a", metav1.GetOptions{})), `secrets "a" not found`)
	}
}

func TestBadRequestsGetAStatus(t *testing.T) {
	const (
		maps   = "/api/v1/namespaces/default/configmaps"
		node   = "/api/v1/nodes/n"
		helm   = "/apis/helm.cattle.io/v1/namespaces/default/helmcharts"
		chart  = `{"apiVersion":"helm.cattle.io/v1","kind":"HelmChart","metadata":{"name":"a"},"spec":`
		plain  = runtime.ContentTypeJSON
		merge  = string(types.MergePatchType)
		apply  = string(types.ApplyYAMLPatchType)
		post   = http.MethodPost
		patch  = http.MethodPatch
		simple = `{"metadata":{"name":"a"}}`
	)
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "n"})
	for _, c := range []struct {
		method, path, contentType, body string
		code                            int32
		message                         string
	}{
		{post, maps, plain, `{"metadata":{"name":"a"},"Data":{}}`, 400, `unknown field "Data"`},
		{post, maps, plain, `{"kind":"Secret","metadata":{"name":"a"}}`, 400, "cannot be handled"},
		{post, maps, plain, `{"metadata":{"name":"A_b"}}`, 422, "metadata.name"},
		{post, maps, plain, `{"metadata":{"name":"a","labels":{"k":"a b"}}}`, 422, "metadata.labels"},
		{post, maps, plain, `{"metadata":{"name":"a"},"data":{"a/b":""}}`, 422, "data[a/b]"},
		{post, maps, plain, `{"metadata":{"name":"a","namespace":"b"}}`, 400, "does not match the namespace"},
		{post, maps, "text/plain", simple, 415, "unknown format"},
		{post, "/api/v1/namespaces/none/configmaps", plain, simple, 404, `namespaces "none" not found`},
		{post, "/api/v1/configmaps", plain, simple, 404, "could not find"},
		{post, "/api/v1/namespaces/default/services", plain, simple, 422, "spec.ports"},
		{post, "/api/v1/namespaces/default/persistentvolumeclaims", plain, simple, 422, "spec.accessModes"},
		{post, "/api/v1/namespaces/default/pods", plain, simple, 422, "spec.containers"},
		{post, helm, plain, chart + `{"valueContent":""}}`, 400, `unknown field "spec.valueContent"`},
		{post, helm, plain, chart + `{"failurePolicy":"ignore"}}`, 422, "spec.failurePolicy"},
		{post, helm, plain, chart + `{"set":{"a":true}}}`, 422, "spec.set[a]"},
		{patch, node, merge, `{"spec":{"taints":[{"key":"a","effect":"Never"}]}}`, 422, "spec.taints[0].effect"},
		{patch, node, merge, `{"spec":{"taints":[{"key":"a","effect":"NoExecute"},{"key":"a","effect":"NoExecute"}]}}`, 422, "Duplicate"},
		{patch, node, merge, `{"spec":{"providerID":"other"}}`, 422, "providerID"},
		{patch, node, merge, `{"metadata":{"resourceVersion":"1"}}`, 409, "has been modified"},
		{patch, node, merge, simple, 400, "does not match the name"},
		{patch, node, apply, `{"apiVersion":"v1","kind":"Node"}`, 422, "fieldManager"},
		{patch, node + "?fieldManager=a", apply, `{"apiVersion":"v1","kind":"Node","spec":{"taint":1}}`, 400, "unknown field"},
		{patch, maps + "/a", merge, `{}`, 404, "not found"},
		{http.MethodGet, maps + "?fieldSelector=data.a%3Db", plain, "", 400, "field label not supported"},
		{http.MethodGet, "/apis/apps/v1/controllerrevisions", plain, "", 404, "could not find"},
		{http.MethodDelete, "/api/v1/namespaces/kube-system", plain, "", 403, "may not be deleted"},
	} {
		err := h.admin.CoreV1().RESTClient().Verb(c.method).RequestURI(c.path).
			SetHeader("Content-Type", c.contentType).Body([]byte(c.body)).Do(t.Context()).Error()
		var status *apierrors.StatusError
		require.ErrorAs(t, err, &status, "%+v", c)
		assert.Equal(t, c.code, status.ErrStatus.Code, "%+v: %v", c, err)
		assert.Contains(t, status.ErrStatus.Message, c.message)
	}
}

func TestPatchesChangeANodeButNotItsStatus(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "n", Labels: map[string]string{"old": "1"}})
	for _, patchType := range []types.PatchType{types.MergePatchType, types.StrategicMergePatchType} {
		before := h.node("n").ResourceVersion
		patch := `{"metadata":{"resourceVersion":"` + before + `","labels":{"old":null,"new":"` + before + `"}},"status":{"conditions":null}}`
		node, err := h.admin.CoreV1().Nodes().Patch(t.Context(), "n", patchType, []byte(patch), metav1.PatchOptions{})
		require.NoError(t, err)
		assert.NotContains(t, node.Labels, "old")
		assert.Equal(t, before, node.Labels["new"])
		assert.Equal(t, corev1.ConditionTrue, condition(node, corev1.NodeReady))
	}
}

func TestApplyTracksWhoOwnsEachField(t *testing.T) {
	h := start(t, kubeapi.Config{})
	apply := func(manager string, force bool, data map[string]string) (*corev1.ConfigMap, error) {
		return h.admin.CoreV1().ConfigMaps("default").Apply(t.Context(),
			applycore.ConfigMap("a", "default").WithData(data), metav1.ApplyOptions{FieldManager: manager, Force: force})
	}
	first, err := apply("one", false, map[string]string{"x": "1", "y": "1"})
	require.NoError(t, err)
	again, err := apply("one", false, map[string]string{"x": "1", "y": "1"})
	require.NoError(t, err)
	assert.Equal(t, first.ResourceVersion, again.ResourceVersion)

	assert.True(t, apierrors.IsConflict(errorOf(apply("two", false, map[string]string{"x": "2"}))))
	require.NoError(t, errorOf(apply("two", true, map[string]string{"x": "2"})))
	last, err := apply("one", false, map[string]string{"z": "1"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"x": "2", "z": "1"}, last.Data)
}

func TestDeletingANamespaceDeletesItsContent(t *testing.T) {
	h, ctx := start(t, kubeapi.Config{}), t.Context()
	h.register(kubeapi.Kubelet{Name: "n"})
	core := h.admin.CoreV1()
	require.NoError(t, errorOf(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named("a")}, metav1.CreateOptions{})))
	require.NoError(t, errorOf(core.Secrets("a").Create(ctx, &corev1.Secret{ObjectMeta: named("b")}, metav1.CreateOptions{})))

	require.NoError(t, core.Namespaces().Delete(ctx, "a", metav1.DeleteOptions{}))
	h.eventually("the namespace to go", func() bool {
		return apierrors.IsNotFound(errorOf(core.Namespaces().Get(ctx, "a", metav1.GetOptions{})))
	})
	assert.True(t, apierrors.IsNotFound(errorOf(core.Secrets("a").Get(ctx, "b", metav1.GetOptions{}))))
}

// churn makes more changes than the API remembers.
func (h *harness) churn() {
	for i := range 1100 {
		h.register(kubeapi.Kubelet{Name: "busy", Labels: map[string]string{"count": strconv.Itoa(i)}})
	}
}

func TestAcknowledgedChangesSurviveACrash(t *testing.T) {
	file, copied := filepath.Join(t.TempDir(), "new", "state"), filepath.Join(t.TempDir(), "state")
	h, ctx := start(t, kubeapi.Config{StateFile: file}), t.Context()
	h.churn()
	secrets := h.admin.CoreV1().Secrets(system)
	kept, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: named("kept")}, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, errorOf(secrets.Create(ctx, &corev1.Secret{ObjectMeta: named("gone")}, metav1.CreateOptions{})))
	require.NoError(t, secrets.Delete(ctx, "gone", metav1.DeleteOptions{}))
	before, err := secrets.List(ctx, metav1.ListOptions{})
	require.NoError(t, err)

	// The file of a cluster that was never closed, and died in the middle of a line.
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(copied, append(content, `{"revision":`...), 0o600))

	resumed := start(t, kubeapi.Config{StateFile: copied})
	after, err := resumed.admin.CoreV1().Secrets(system).List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.Equal(t, kept.UID, after.Items[0].UID)
	assert.Equal(t, "1099", resumed.node("busy").Labels["count"])

	resumed.register(kubeapi.Kubelet{Name: "later"})
	resumed.Close()
	assert.True(t, start(t, kubeapi.Config{StateFile: copied}).HasNode("later"))
}

func TestAChangeThatCannotBeSavedIsRefused(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "cluster")
	h := start(t, kubeapi.Config{StateFile: filepath.Join(folder, "state")})
	require.NoError(t, os.RemoveAll(folder))
	require.Error(t, h.RegisterNode(kubeapi.Kubelet{Name: "n"}))
	assert.False(t, h.HasNode("n"))
}
