package kubeapi_test

import (
	"encoding/json"
	"net/netip"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func TestLabelsAreSetAtEveryStartAndTaintsOnlyAtTheFirst(t *testing.T) {
	h := start(t, kubeapi.Config{})
	kubelet := kubeapi.Kubelet{
		Name: "s", Server: true, Arch: "arm", Labels: map[string]string{"pool": "a"}, Taints: []string{"k=v:NoExecute"},
	}
	h.register(kubelet)
	node := h.node("s")
	assert.Equal(t, []corev1.Taint{{Key: "k", Value: "v", Effect: "NoExecute"}}, node.Spec.Taints)
	assert.Equal(t, corev1.ConditionTrue, condition(node, "EtcdIsVoter"))
	assert.Equal(t, "arm64", node.Labels[corev1.LabelArchStable])
	assert.Equal(t, "k3s://s", node.Spec.ProviderID)

	patch := []byte(`{"metadata":{"labels":{"pool":"b","own":"1"}},"spec":{"taints":null}}`)
	require.NoError(t, errorOf(h.admin.CoreV1().Nodes().Patch(t.Context(), "s", types.MergePatchType, patch, metav1.PatchOptions{})))
	h.register(kubelet)
	assert.Subset(t, h.node("s").Labels, map[string]string{"pool": "a", "own": "1"})
	assert.Empty(t, h.node("s").Spec.Taints)
	assert.Equal(t, node.UID, h.node("s").UID)
}

func TestABadKubeletIsRefused(t *testing.T) {
	h := start(t, kubeapi.Config{})
	for want, kubelet := range map[string]kubeapi.Kubelet{
		"metadata.name":      {Name: "No_Good"},
		"metadata.labels":    {Name: "a", Labels: map[string]string{"a b": "c"}},
		"invalid taint spec": {Name: "a", Taints: []string{"k=v"}},
		"taints[0].effect":   {Name: "a", Taints: []string{"k=v:noschedule"}},
	} {
		assert.ErrorContains(t, h.RegisterNode(kubelet), want)
	}
}

func TestReadinessFollowsTheKubelet(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "a"})

	h.SetNodeAlive("a", false)
	assert.Equal(t, corev1.ConditionUnknown, condition(h.node("a"), corev1.NodeReady))
	assert.True(t, tainted(h.node("a"), corev1.TaintNodeUnreachable))
	h.SetNodeAlive("a", true)
	assert.Equal(t, corev1.ConditionTrue, condition(h.node("a"), corev1.NodeReady))
	assert.Empty(t, h.node("a").Spec.Taints)

	require.NoError(t, h.admin.CoreV1().Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}))
	h.SetNodeAlive("a", true)
	assert.False(t, h.HasNode("a"))
}

func TestANodeThatStaysSilentAfterARestartTurnsNotReady(t *testing.T) {
	config := kubeapi.Config{StateFile: filepath.Join(t.TempDir(), "state")}
	h := start(t, config)
	h.register(kubeapi.Kubelet{Name: "silent"})
	h.Close()

	h = start(t, config)
	h.register(kubeapi.Kubelet{Name: "server", Server: true})
	h.eventually("the node to be missed", func() bool {
		return condition(h.node("silent"), corev1.NodeReady) == corev1.ConditionUnknown
	})
}

func TestNodesAreServedAsKubectlsTable(t *testing.T) {
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "server", Server: true, InternalIP: netip.MustParseAddr("10.0.0.2")})
	h.register(kubeapi.Kubelet{Name: "worker"})
	h.SetNodeAlive("worker", false)

	var table metav1.Table
	body, err := h.admin.CoreV1().RESTClient().Get().Resource("nodes").
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json").DoRaw(t.Context())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(body, &table))
	var columns []string
	for _, column := range table.ColumnDefinitions {
		if column.Priority == 0 {
			columns = append(columns, column.Name)
		}
	}
	assert.Equal(t, []string{"Name", "Status", "Roles", "Age", "Version"}, columns)
	require.Len(t, table.Rows, 2)
	assert.Equal(t, []any{"server", "Ready", "control-plane,etcd"}, table.Rows[0].Cells[:3])
	assert.Equal(t, []any{version, "10.0.0.2", "<none>"}, table.Rows[0].Cells[4:])
	assert.Equal(t, []any{"worker", "NotReady", "<none>"}, table.Rows[1].Cells[:3])
}
