package sandboxed

import (
	"fmt"
	"maps"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// awaitPodRoutes waits until the network has a route to each node's pods, and besides only the one to the NAT machine.
func (w *world) awaitPodRoutes(kube kubernetes.Interface, nodes int) {
	w.t.Helper()
	w.until(func() error {
		want, have := map[string]string{}, map[string]string{}
		for _, node := range must(kube.CoreV1().Nodes().List(w.ctx, metav1.ListOptions{}))(w).Items {
			want[node.Spec.PodCIDR] = node.Status.Addresses[0].Address
		}
		for _, route := range must(w.console().Network.All(w.ctx))(w)[0].Routes {
			have[route.Destination.String()] = route.Gateway.String()
		}
		if want["0.0.0.0/0"] = have["0.0.0.0/0"]; len(want) != nodes+1 || !maps.Equal(want, have) {
			return fmt.Errorf("want the routes %v for %d nodes, but there are %v", want, nodes, have)
		}
		return nil
	})
}

func (w *world) ciliumConfig(kube kubernetes.Interface) map[string]string {
	w.t.Helper()
	return must(kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(w.ctx, "cilium-config", metav1.GetOptions{}))(w).Data
}

func TestPrivateNodesRunCiliumWithNativeRoutesAndAnIngress(t *testing.T) {
	const rest = oneServer + `ingress: {controller: traefik}
network:
  nat: {enabled: true}
  subnets: {controlPlane: 10.0.1.0/24, workers: 10.0.2.0/24, balancers: 10.0.3.0/24}
  cni: {plugin: cilium, routing: native, wireguard: true}
`
	w := start(t)
	c := w.create(rest + oneWorker)
	kube := w.gatewayUser("owner").client()
	assert.Equal(t, map[string]string{"routing-mode": "native", "enable-wireguard": "true"}, w.ciliumConfig(kube))
	w.awaitPodRoutes(kube, 2)
	balancer := w.servingBalancer(c, "fsn1")
	assert.True(t, netip.MustParsePrefix("10.0.3.0/24").Contains(netip.MustParseAddr(balancer.PrivateNet[0].IP.String())))

	w.confirmEdit(rest)
	w.awaitEdited()
	w.awaitPodRoutes(kube, 1)
	w.servingBalancer(c, "fsn1")
	w.deleteLeavesNothing()
}

func TestWithoutACNINodesWaitForTheUsersOwn(t *testing.T) {
	const (
		base = oneServer + oneWorker + `network: {cni: {plugin: none}}
ingress: {controller: traefik}
addons:
  hcloud-ccm: {enabled: false}
  hcloud-csi: {enabled: false}
`
		ownCNI = `  charts:
    - {name: mine, repo: "https://helm.cilium.io", chart: cilium, version: 1.20.0, namespace: kube-system, values: "ipam: {mode: kubernetes}"}
`
	)
	w := start(t)
	w.put(base)
	c := w.await("both nodes to register", func(c cluster) bool {
		if len(c.Status.Nodes) < 2 {
			return false
		}
		api := w.box.Machines().Kubernetes(c.server().Name)
		return api != nil && api.HasNode(c.worker().Name)
	})
	assert.Contains(t, each(w.kubeNode(c.worker().Name).Spec.Taints, func(t corev1.Taint) string { return t.Key }), corev1.TaintNodeNotReady)
	assert.NotEqual(t, "Ready", w.get().Status.Phase)

	w.confirmEdit(base + ownCNI)
	c = w.awaitEdited()
	assert.Regexp(t, "^404 ", w.awaitTraefik(c.worker().PublicIP), "with no balancer, the nodes' own ports are open")
}
