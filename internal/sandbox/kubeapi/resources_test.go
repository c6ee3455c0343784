package kubeapi_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

const withLocation = ccmValues + "  HCLOUD_LOAD_BALANCERS_LOCATION: {value: fsn1}"

func (h *cloudHarness) awaitIngress(name string) *corev1.Service {
	h.t.Helper()
	var service *corev1.Service
	h.eventually(name+" to get an address", func() bool {
		var err error
		service, err = h.admin.CoreV1().Services(system).Get(h.t.Context(), name, metav1.GetOptions{})
		return err == nil && len(service.Status.LoadBalancer.Ingress) > 0
	})
	return service
}

func (h *cloudHarness) deleteService(name string) {
	h.t.Helper()
	services := h.admin.CoreV1().Services(system)
	require.NoError(h.t, services.Delete(h.t.Context(), name, metav1.DeleteOptions{}))
	h.eventually(name+" to go", func() bool {
		return apierrors.IsNotFound(errorOf(services.Get(h.t.Context(), name, metav1.GetOptions{})))
	})
}

func (h *cloudHarness) onlyBalancer() *hcloud.LoadBalancer {
	h.t.Helper()
	all, err := h.api.LoadBalancer.All(h.t.Context())
	require.NoError(h.t, err)
	require.Len(h.t, all, 1)
	return all[0]
}

func TestTraefikGetsABalancerThatGoesWithItsService(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{})
	server := h.join("server")
	h.installCloudController(withLocation)

	service := h.awaitIngress("traefik")
	balancer := h.onlyBalancer()
	assert.Equal(t, "a"+strings.ReplaceAll(string(service.UID), "-", "")[:31], balancer.Name)
	assert.Equal(t, map[string]string{"hcloud-ccm/service-uid": string(service.UID)}, balancer.Labels)
	assert.Equal(t, "fsn1", balancer.Location.Name)
	assert.Equal(t, h.network.ID, balancer.PrivateNet[0].Network.ID)
	assert.Equal(t, balancer.PublicNet.IPv4.IP.String(), service.Status.LoadBalancer.Ingress[0].IP)
	require.Len(t, balancer.Services, 2)
	assert.EqualValues(t, service.Spec.Ports[1].NodePort, balancer.Services[1].DestinationPort)

	h.join("worker")
	h.eventually("a second target", func() bool { return len(h.onlyBalancer().Targets) == 2 })
	assert.True(t, h.onlyBalancer().Targets[1].UsePrivateIP)
	require.NoError(t, h.admin.CoreV1().Nodes().Delete(t.Context(), "worker", metav1.DeleteOptions{}))
	h.eventually("one target", func() bool { return len(h.onlyBalancer().Targets) == 1 })
	assert.Equal(t, server.ID, h.onlyBalancer().Targets[0].Server.Server.ID)

	h.deleteService("traefik")
	assert.Empty(t, h.project.Resources(hetzner.LoadBalancers))
	for _, call := range h.project.Calls() {
		assert.Less(t, call.Status, http.StatusBadRequest, "%+v", call)
	}
}

func TestABalancerNeedsALocation(t *testing.T) {
	h, ctx := startOnCloud(t, kubeapi.Config{Disabled: []string{"traefik"}}), t.Context()
	h.join("server")
	h.installCloudController(ccmValues)
	services := h.admin.CoreV1().Services(system)
	assert.True(t, apierrors.IsNotFound(errorOf(services.Get(ctx, "traefik", metav1.GetOptions{}))))

	service := &corev1.Service{
		ObjectMeta: named("web"),
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
	}
	require.NoError(t, errorOf(services.Create(ctx, service, metav1.CreateOptions{})))
	h.awaitLog(ccmPod, `"web": neither load-balancer.hetzner.cloud/location nor`)
	assert.Empty(t, h.project.Resources(hetzner.LoadBalancers))

	service.Annotations = map[string]string{
		"load-balancer.hetzner.cloud/location": "hel1", "load-balancer.hetzner.cloud/name": "front",
	}
	require.NoError(t, errorOf(services.Update(ctx, service, metav1.UpdateOptions{})))
	h.awaitIngress("web")
	assert.Equal(t, []string{"front", "hel1"}, []string{h.onlyBalancer().Name, h.onlyBalancer().Location.Name})
}

func TestALostReplyAndARestartMakeNoSecondBalancer(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{StateFile: filepath.Join(t.TempDir(), "state")})
	h.join("server")
	require.NoError(t, h.project.Inject(hetzner.Faults{Requests: []hetzner.RequestFault{
		{Effect: hetzner.LoseReply, Method: http.MethodPost, Path: "/v1/load_balancers"},
	}}))
	h.installCloudController(withLocation)
	h.awaitLog(ccmPod, `error syncing "traefik"`)
	h.awaitIngress("traefik")
	first := h.onlyBalancer()
	h.Close()

	h.harness = start(t, h.setup)
	h.SetNodeAlive("server", true)
	h.join("worker")
	h.eventually("the controller to resume", func() bool { return len(h.onlyBalancer().Targets) == 2 })
	assert.Equal(t, first.ID, h.onlyBalancer().ID)
}

func TestControllersStopInTheMiddleOfTheirWork(t *testing.T) {
	for name, power := range map[string]func(*cloudHarness, bool){
		"no quorum":    func(h *cloudHarness, on bool) { h.SetQuorum(on) },
		"no live node": func(h *cloudHarness, on bool) { h.SetNodeAlive("server", on) },
	} {
		t.Run(name, func(t *testing.T) {
			h, callsAtStop := startOnCloud(t, kubeapi.Config{}), make(chan int64, 1)
			h.join("server")
			h.project.SetHooks(hetzner.Hooks{After: func(call hetzner.Call) {
				if call.Path == "/v1/load_balancers" {
					power(h, false)
					callsAtStop <- h.calls.Load()
				}
			}})
			h.installCloudController(withLocation)
			calls := <-callsAtStop

			h.machine("unrelated") // takes longer than the balancer does
			assert.Equal(t, calls, h.calls.Load())
			assert.Empty(t, h.onlyBalancer().PrivateNet)
			power(h, true)
			h.awaitIngress("traefik")
		})
	}
}
