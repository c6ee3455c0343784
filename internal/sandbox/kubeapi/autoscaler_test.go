package kubeapi_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

func startAutoscaled(t *testing.T, least int, config string) *cloudHarness {
	h := startOnCloud(t, kubeapi.Config{})
	h.join("server")
	h.applySecret(token, "net")
	h.applyChart("ccm", cloudController(`{networking: {enabled: true}, env: {HCLOUD_NETWORK_ROUTES_ENABLED: {value: "false"}}}`))
	require.NoError(t, errorOf(h.admin.CoreV1().Secrets(system).Create(t.Context(),
		&corev1.Secret{ObjectMeta: named("scaler"), StringData: map[string]string{"config": config}}, metav1.CreateOptions{})))
	h.applyChart("scaler", charts.Spec{Repo: "https://kubernetes.github.io/autoscaler", Chart: charts.AutoscalerChart, ValuesContent: fmt.Sprintf(`
cloudProvider: hetzner
image: {tag: v1.36.1}
autoscalingGroups: [{name: batch, minSize: %d, maxSize: 2, instanceType: cpx22, region: nbg1}]
extraArgs: {enforce-node-group-min-size: true}
extraEnv: {HCLOUD_NETWORK: net, HCLOUD_CLUSTER_CONFIG_FILE: /etc/scaler/config}
extraEnvSecrets: {HCLOUD_TOKEN: {name: hcloud, key: token}}
extraVolumeSecrets: {config: {name: scaler, mountPath: /etc/scaler}}`, least)})
	return h
}

// awaitGroup waits until the group has just so many servers, all running.
func (h *cloudHarness) awaitGroup(size int) (servers []*hcloud.Server) {
	h.eventually(fmt.Sprint(size, " servers"), func() bool {
		var err error
		servers, err = h.api.Server.AllWithOpts(h.t.Context(), hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "hcloud/node-group=batch"}})
		return err == nil && len(servers) == size && (size == 0 || servers[0].Status == hcloud.ServerStatusRunning)
	})
	return servers
}

func TestTheAutoscalerGrowsFromZeroForAPodAndShrinksWhenItHasGone(t *testing.T) {
	h := startAutoscaled(t, 0, `{"imagesForArch": {"amd64": "ubuntu-24.04"}, "defaultSubnetIPRange": "10.0.0.0/24",
		"nodeConfigs": {"batch": {"labels": {"tier": "batch"}, "serverLabels": {"owner": "a1"}}}}`)
	pods := h.admin.CoreV1().Pods("default")
	require.NoError(t, errorOf(pods.Create(t.Context(), &corev1.Pod{ObjectMeta: named("job"), Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"tier": "batch"}, Containers: []corev1.Container{{Name: "job", Image: "job"}},
	}}, metav1.CreateOptions{})))

	server := h.awaitGroup(1)[0]
	assert.Regexp(t, "^batch-[0-9a-f]+$", server.Name)
	assert.Equal(t, "a1", server.Labels["owner"])
	h.register(kubeapi.Kubelet{
		Name: server.Name, ExternalCloud: true, Labels: map[string]string{"tier": "batch"}, InternalIP: netip.MustParseAddr(server.PrivateNet[0].IP.String()),
	})
	h.eventually("the pod to run", func() bool {
		pod, err := pods.Get(t.Context(), "job", metav1.GetOptions{})
		return err == nil && pod.Spec.NodeName == server.Name
	})

	require.NoError(t, pods.Delete(t.Context(), "job", metav1.DeleteOptions{}))
	h.awaitGroup(0)
	h.SetNodeAlive(server.Name, false)
	h.eventually("the Node to go", func() bool { return !h.HasNode(server.Name) })
}

func TestTheAutoscalerKeepsTheMinimum(t *testing.T) {
	startAutoscaled(t, 2, `{"nodeConfigs": {"batch": {"imagesForArch": {"amd64": "ubuntu-24.04"}}}}`).awaitGroup(2)
}

func TestTheAutoscalerCrashesForAGroupWithoutConfiguration(t *testing.T) {
	startAutoscaled(t, 1, `{"nodeConfigs": {"other": {}}}`).awaitLog("app.kubernetes.io/name="+charts.AutoscalerChart, "no node config present")
}
