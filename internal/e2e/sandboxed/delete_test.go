package sandboxed

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// deployShop has the cluster make a load balancer and a volume for itself.
func (w *world) deployShop(api kubernetes.Interface) {
	w.t.Helper()
	services, claims := api.CoreV1().Services("default"), api.CoreV1().PersistentVolumeClaims("default")
	must(services.Create(w.ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: shop},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{}))(w)
	must(claims.Create(w.ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: shop},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}},
		},
	}, metav1.CreateOptions{}))(w)
	must(api.CoreV1().Pods("default").Create(w.ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: shop},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: shop, Image: shop}},
			Volumes: []corev1.Volume{{Name: shop, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: shop},
			}}},
		},
	}, metav1.CreateOptions{}))(w)
	w.eventually("a load balancer and a volume", func() bool {
		return len(must(services.Get(w.ctx, shop, metav1.GetOptions{}))(w).Status.LoadBalancer.Ingress) > 0 &&
			must(api.CoreV1().Pods("default").Get(w.ctx, shop, metav1.GetOptions{}))(w).Status.Phase == corev1.PodRunning
	})
	require.Len(w.t, w.project.Resources(hetzner.LoadBalancers, hetzner.Volumes), 2)
}

func TestDeleteRemovesWhatTheClusterMadeForItself(t *testing.T) {
	w := start(t)
	w.create(oneServer + oneWorker)
	w.deployShop(w.kubernetes())
	w.deleteLeavesNothing()
}

func TestDeleteFindsABalancerThatWasNeverRecordedWithTheClustersAPIDown(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	api := w.kubernetes()
	w.k3yard.Kill()
	w.deployShop(api)
	w.afflict(machine.Fault{Kind: machine.Dies})
	w.restart()
	assert.Contains(t, w.awaitPhase("Degraded").Status.Message, "cannot reach the Kubernetes API")
	w.deleteLeavesNothing()
}

func TestDeleteAsksAboutVolumesAndLeavesThoseToKeep(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	w.deployShop(w.kubernetes())
	volumes := w.project.Resources(hetzner.Volumes)

	problem := w.refused(http.MethodDelete, "/clusters/shop", nil, http.StatusUnprocessableEntity)
	require.Equal(t, []string{"volumes"}, locations(problem))
	assert.Contains(t, problem.Errors[0].Message, volumes[0].Name)
	w.refused(http.MethodDelete, "/clusters/shop?volumes=maybe", nil, http.StatusUnprocessableEntity)
	assert.Equal(t, "Ready", w.get().Status.Phase)

	w.beginDelete("?volumes=keep")
	w.awaitGone()
	assert.Equal(t, volumes, w.project.Resources())
}

func TestDeleteTouchesNothingOfAnyoneElses(t *testing.T) {
	w := start(t)
	c := w.create(oneServer)
	console, own := w.console(), w.project.Resources()
	network := must(console.Network.All(w.ctx))(w)[0]
	_, ipRange, err := net.ParseCIDR("10.0.0.0/16")
	require.NoError(t, err)
	otherCluster, fsn1 := map[string]string{"k3yard-cluster": c.ID + "x"}, &hcloud.Location{Name: "fsn1"}

	w.addStranger(hcloud.ServerCreateOpts{Name: network.Name + "-control-zzzz"})
	w.addStranger(hcloud.ServerCreateOpts{Name: network.Name + "-web-zzzz", Labels: otherCluster})
	guest := w.addStranger(hcloud.ServerCreateOpts{Name: "database", Networks: []*hcloud.Network{network}})
	got(console.Network.Create(w.ctx, hcloud.NetworkCreateOpts{Name: network.Name + "-2", IPRange: ipRange}))(w)
	got(console.Firewall.Create(w.ctx, hcloud.FirewallCreateOpts{Name: shop}))(w)
	got(console.Volume.Create(w.ctx, hcloud.VolumeCreateOpts{Name: "pvc-1", Size: 10, Location: fsn1, Labels: otherCluster}))(w)
	byHand := got(console.Volume.Create(w.ctx, hcloud.VolumeCreateOpts{Name: "by-hand", Size: 10, Server: &hcloud.Server{ID: w.machine(c.server().Name).ID}}))(w)
	w.finish(append(byHand.NextActions, byHand.Action)...)
	for name, labels := range map[string]map[string]string{network.Name + "-api": nil, "a0123": {"hcloud-ccm/service-uid": "0123"}} {
		got(console.LoadBalancer.Create(w.ctx, hcloud.LoadBalancerCreateOpts{
			Name: name, Labels: labels, Location: fsn1, LoadBalancerType: &hcloud.LoadBalancerType{Name: "lb11"},
		}))(w)
	}
	var staying []hetzner.Resource
	for _, r := range w.project.Resources() {
		if !slices.ContainsFunc(own, func(o hetzner.Resource) bool { return o.Kind == r.Kind && o.ID == r.ID }) || r.Kind == hetzner.Networks {
			staying = append(staying, r)
		}
	}

	w.beginDelete("")
	w.awaitGone()
	assert.Equal(t, staying, w.project.Resources())
	assert.Len(t, got(console.Server.GetByID(w.ctx, guest.ID))(w).PrivateNet, 1, "the network stays for as long as a stranger uses it")
}

func TestAProtectedResourceBlocksTheDeleteWithAdvice(t *testing.T) {
	w := start(t)
	c := w.create(oneServer)
	protect := func(on bool) {
		server := &hcloud.Server{ID: w.machine(c.server().Name).ID}
		w.finish(got(w.console().Server.ChangeProtection(w.ctx, server, hcloud.ServerChangeProtectionOpts{Delete: &on, Rebuild: &on}))(w))
	}
	protect(true)
	w.beginDelete("")
	blocked := w.awaitPhase("Blocked")
	assert.Contains(t, blocked.Status.Message, "Lift the protection")
	assert.Equal(t, c.Status.Cost, blocked.Status.Cost, "what is left goes on billing")

	protect(false)
	w.ask("retry")
	w.awaitGone()
	assert.Empty(t, w.project.Resources())
}

func TestProtectRefusesADeleteAndIsNotClearedByLeavingItOut(t *testing.T) {
	w := start(t)
	w.put(oneServer + "protect: true")
	w.refused(http.MethodDelete, "/clusters/shop", nil, http.StatusConflict)
	assert.True(t, w.put(oneServer).Spec.Protect)
	w.refused(http.MethodDelete, "/clusters/shop?volumes=delete", nil, http.StatusConflict)
	w.put(oneServer + "protect: false")
	w.deleteLeavesNothing()
}

func TestADeleteInTheMiddleOfACreateLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"Booting", "Ready"} {
		t.Run("with a node "+phase, func(t *testing.T) {
			w := start(t)
			w.afflict(machine.Fault{Kind: machine.NeverBoots, Match: "-web-"})
			w.put(threeServers + oneWorker)
			w.await("a node "+phase, func(c cluster) bool { return c.nodesIn(phase) > 0 })
			w.deleteLeavesNothing()
		})
	}
}

func TestADeleteWaitsForAnOrderThatIsOnItsWay(t *testing.T) {
	t.Parallel()
	for _, kind := range []hetzner.Kind{hetzner.Networks, hetzner.Servers} {
		for _, moment := range []string{"request", "reply"} {
			t.Run(string(kind)+" "+moment+" held back", func(t *testing.T) {
				w := start(t)
				held, release := make(chan struct{}), make(chan struct{})
				letGo := sync.OnceFunc(func() { close(release) })
				defer letGo()
				hold := func(call hetzner.Call) {
					if call.Method == http.MethodPost && strings.HasPrefix(call.Path, pathOf(kind)) {
						close(held)
						<-release
					}
				}
				w.project.SetHooks(map[string]hetzner.Hooks{"request": {Before: hold}, "reply": {After: hold}}[moment])
				w.put(oneServer)
				select {
				case <-held:
				case <-w.ctx.Done():
					t.Fatal("the order never came")
				}

				w.beginDelete("")
				w.await("the delete to be planned", func(c cluster) bool { return c.Status.Phase == "Deleting" && c.Status.Message != "Starting" })
				assert.Zero(t, w.calls(func(c hetzner.Call) bool { return c.Method == http.MethodDelete }))
				letGo()
				w.awaitGone()
				assert.Empty(t, w.project.Resources())
			})
		}
	}
}
