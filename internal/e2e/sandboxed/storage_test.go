package sandboxed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// awaitDaemons waits until there are just these DaemonSets, each written as name=ready pods.
func (w *world) awaitDaemons(want string) {
	w.t.Helper()
	kube := w.kubernetes()
	w.until(func() error {
		var have []string
		for _, set := range must(kube.AppsV1().DaemonSets("").List(w.ctx, metav1.ListOptions{}))(w).Items {
			have = append(have, fmt.Sprintf("%s=%d", set.Name, set.Status.NumberReady))
		}
		if strings.Join(have, " ") != want {
			return fmt.Errorf("want %s, but there are %s", want, have)
		}
		return nil
	})
}

func TestHostsWithCiliumAndAnIngressGainStorageAndLoseLonghorn(t *testing.T) {
	const (
		base = "network: {cni: {plugin: cilium}}\ningress: {controller: traefik}\n"
		ceph = "addons:\n  ceph-client: {enabled: true}\n  ceph-csi-rbd: {enabled: true}\n  ceph-csi-cephfs: {enabled: true}\n"
		both = ceph + "  longhorn: {enabled: true}\n"

		withCeph = "ceph-csi-cephfs-nodeplugin=2 ceph-csi-rbd-nodeplugin=2 cilium=2 traefik=1"
	)
	r := startRack(t)
	r.stock(plainHosts("a", "b")...)
	r.create(onHosts("a", "") + base)
	r.awaitDaemons("cilium=1 traefik=1")
	assert.Equal(t, map[string]string{"routing-mode": "tunnel"}, r.ciliumConfig(r.kubernetes()))
	r.eventually("ServiceLB to open Traefik's ports", func() bool {
		service := must(r.kubernetes().CoreV1().Services(metav1.NamespaceSystem).Get(r.ctx, "traefik", metav1.GetOptions{}))(r.world)
		return len(service.Status.LoadBalancer.Ingress) == 1
	})

	// One host is prepared while it runs, and the other as it joins. The server is then tainted, and keeps only what tolerates that.
	grown := onHosts("a", "b") + base
	assert.Contains(t, strings.Join(r.previewEdit(grown+both).Warnings, " "), "Longhorn has only one node")
	r.confirmEdit(grown + both)
	r.awaitEdited()
	r.awaitDaemons(withCeph + " longhorn-manager=1")

	assert.Equal(t, []string{"longhorn"}, r.previewEdit(grown+ceph).Names("destroy", "add-on"))
	r.confirmEdit(grown + ceph)
	r.awaitEdited()
	r.awaitDaemons(withCeph)
}
