package kubeapi_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
)

// emptyHost has ports, and nothing installed.
type emptyHost struct{ memnet.Ports }

func (*emptyHost) HasPackage(string) bool   { return false }
func (*emptyHost) UnitActive(string) bool   { return false }
func (*emptyHost) ModuleLoaded(string) bool { return false }

func TestNodesAreReadyOnceCiliumRunsAndTheirPodsHaveARoute(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{FlannelBackend: "none", ClusterCIDR: "10.0.128.0/17"})
	_, everywhere, _ := net.ParseCIDR("0.0.0.0/0")
	require.NoError(t, errorOf2(h.api.Network.AddRoute(t.Context(), h.network,
		hcloud.NetworkAddRouteOpts{Route: hcloud.NetworkRoute{Destination: everywhere, Gateway: net.ParseIP("10.0.0.99")}})))
	awaitRoutes := func(want ...string) {
		h.eventually(fmt.Sprint("the routes ", want), func() bool {
			network, _, err := h.api.Network.GetByID(t.Context(), h.network.ID)
			require.NoError(t, err)
			return slices.EqualFunc(network.Routes, want, func(r hcloud.NetworkRoute, text string) bool {
				return fmt.Sprint(r.Destination, " ", r.Gateway) == text
			})
		})
	}
	h.join("server")
	h.applyChart("cilium", charts.Spec{Repo: "https://helm.cilium.io", Chart: charts.CiliumChart, Bootstrap: true,
		ValuesContent: "{ipam: {mode: kubernetes}, routingMode: native, ipv4NativeRoutingCIDR: 10.0.0.0/16}"})
	h.awaitLog("app.kubernetes.io/component=cilium", "no route")

	const networking = "networking: {enabled: true, clusterCIDR: 10.0.128.0/17}\n"
	h.installCloudController(networking)
	h.awaitInstalled("ccm")
	h.letTimePass("pause")
	assert.Empty(t, h.pods(ccmPod)[0].Spec.NodeName, "its chart does not tolerate a node that is not Ready")
	assert.Equal(t, corev1.ConditionFalse, condition(h.node("server"), corev1.NodeReady))

	h.installCloudController(networking + "additionalTolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]")
	h.eventually("the server to be Ready", func() bool { return condition(h.node("server"), corev1.NodeReady) == corev1.ConditionTrue })
	h.join("worker")
	awaitRoutes("0.0.0.0/0 10.0.0.99", "10.0.128.0/24 10.0.0.2", "10.0.129.0/24 10.0.0.3")
	require.NoError(t, h.admin.CoreV1().Nodes().Delete(t.Context(), "worker", metav1.DeleteOptions{}))
	awaitRoutes("0.0.0.0/0 10.0.0.99", "10.0.128.0/24 10.0.0.2")
}

func errorOf2[A, B any](_ A, _ B, err error) error { return err }

func TestTraefikBelievesAProxyHeaderOnlyFromATrustedPeer(t *testing.T) {
	const trusting, local = "ports: {web: {proxyProtocol: {trustedIPs: [10.0.3.0/24]}}}\n", "service: {spec: {externalTrafficPolicy: Local}}\n"
	for want, c := range map[string]struct{ values, peer string }{
		"404 203.0.113.7": {trusting + local, "10.0.3.1:1"},
		"404 10.0.4.1":    {trusting + local, "10.0.4.1:1"},
		"404 10.42.0.1":   {trusting, "10.0.3.1:1"},
		"400 10.0.3.1":    {local, "10.0.3.1:1"},
	} {
		h, host := start(t, kubeapi.Config{Disabled: []string{"traefik"}}), &emptyHost{}
		h.register(kubeapi.Kubelet{Name: "server", Server: true, InternalIP: netip.MustParseAddr("10.0.0.2"), Host: host})
		h.applyChart("traefik", charts.Spec{Repo: "https://traefik.github.io/charts", Chart: charts.TraefikChart, ValuesContent: c.values})
		h.eventually("port 80 to open", func() bool { return slices.Contains(host.Listening(), 80) })

		conn, err := host.DialFrom(t.Context(), netip.MustParseAddrPort(c.peer), netip.MustParseAddrPort("10.0.0.2:80"))
		require.NoError(t, err)
		fmt.Fprint(conn, "PROXY TCP4 203.0.113.7 127.0.0.9 0 80\r\nGET / HTTP/1.1\r\nHost: shop\r\n\r\n")
		answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		assert.Equal(t, want, fmt.Sprint(answer.StatusCode, " ", answer.Header.Get(kubeapi.ClientHeader)))
	}
}

func TestStorageChartsFailOnABareNodeAndLonghornStaysWithoutItsFlag(t *testing.T) {
	const ceph = "https://ceph.github.io/csi-charts"
	h := start(t, kubeapi.Config{})
	h.register(kubeapi.Kubelet{Name: "server", Server: true, Host: &emptyHost{}})
	h.applyChart("longhorn", charts.Spec{Repo: "https://charts.longhorn.io", Chart: charts.LonghornChart})
	h.applyChart("rbd", charts.Spec{Repo: ceph, Chart: charts.CephRBDChart})
	h.awaitLog("app.kubernetes.io/component=longhorn-manager", "open-iscsi")
	h.awaitLog("app.kubernetes.io/component=rbd-ceph-csi-rbd-nodeplugin", "ceph-common")

	h.applyChart("fs", charts.Spec{Repo: ceph, Chart: charts.CephFSChart})
	h.awaitLog("job-name=helm-install-fs", `ConfigMap "ceph-csi-config" exists`)
	require.NoError(t, h.helmCharts().Delete(t.Context(), "longhorn", metav1.DeleteOptions{}))
	// k3s's job ends well whatever Helm says, so only the release shows the refusal.
	h.eventually("the release to be left", func() bool {
		left, err := h.admin.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{LabelSelector: "name=longhorn,status=uninstalling"})
		return err == nil && len(left.Items) == 1
	})
}
