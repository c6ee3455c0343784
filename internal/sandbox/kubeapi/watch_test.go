package kubeapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func (h *harness) watchNodes(options metav1.ListOptions) <-chan watch.Event {
	h.t.Helper()
	watcher, err := h.admin.CoreV1().Nodes().Watch(h.t.Context(), options)
	require.NoError(h.t, err)
	h.t.Cleanup(watcher.Stop)
	return watcher.ResultChan()
}

// drain reads a watch to its end.
func drain(t *testing.T, events <-chan watch.Event) []string {
	t.Helper()
	var seen []string
	for event := range events {
		node, ok := event.Object.(*corev1.Node)
		require.True(t, ok, "%v", event.Object)
		seen = append(seen, string(event.Type)+" "+node.Name)
	}
	return seen
}

func TestAWatchReplaysSelectedChangesUntilItsTimeout(t *testing.T) {
	h := start(t, kubeapi.Config{})
	inPool := func(name, pool, version string) {
		h.register(kubeapi.Kubelet{Name: name, Version: version, Labels: map[string]string{"pool": pool}})
	}
	inPool("a", "web", "1")
	since := h.node("a").ResourceVersion
	inPool("b", "db", "1")
	inPool("a", "web", "2")
	inPool("b", "web", "1")
	inPool("a", "db", "2")
	require.NoError(t, h.admin.CoreV1().Nodes().Delete(t.Context(), "b", metav1.DeleteOptions{}))
	inPool("c", "db", "1")

	second := new(int64(1))
	replay := h.watchNodes(metav1.ListOptions{ResourceVersion: since, LabelSelector: "pool=web", TimeoutSeconds: second})
	fresh := h.watchNodes(metav1.ListOptions{FieldSelector: "metadata.name=c", TimeoutSeconds: second})
	assert.Equal(t, []string{"MODIFIED a", "ADDED b", "DELETED a", "DELETED b"}, drain(t, replay))
	assert.Equal(t, []string{"ADDED c"}, drain(t, fresh))
}

func TestAWatchFromTooLongAgoIsGone(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.churn()
	event := <-h.watchNodes(metav1.ListOptions{ResourceVersion: "1"})
	require.Equal(t, watch.Error, event.Type)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(event.Object)))
}

func TestAnInformerSyncsAndFollows(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "a"})
	source := cache.NewListWatchFromClient(h.admin.CoreV1().RESTClient(), "nodes", "", fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.Node{}, 0)
	go informer.RunWithContext(t.Context())

	h.eventually("the first sync", informer.HasSynced)
	assert.Equal(t, []string{"a"}, informer.GetStore().ListKeys())
	h.register(kubeapi.Kubelet{Name: "b"})
	h.eventually("the second node", func() bool { return len(informer.GetStore().ListKeys()) == 2 })
}

func TestLosingQuorumEndsWatchesAndRefusesRequests(t *testing.T) {
	h := start(t, kubeapi.Config{})
	listNodes := func() error { return errorOf(h.admin.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})) }
	events := h.watchNodes(metav1.ListOptions{})

	h.SetQuorum(false)
	assert.Empty(t, drain(t, events))
	assert.True(t, apierrors.IsServiceUnavailable(listNodes()))
	h.SetQuorum(true)
	assert.NoError(t, listNodes())
}
