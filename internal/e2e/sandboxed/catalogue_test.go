package sandboxed

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const reloaderAndHeadlamp = "addons: {reloader: {enabled: true}, headlamp: {enabled: true}}\n"

func (w *world) systemDeployments() (names []string) {
	w.t.Helper()
	for _, deployment := range must(w.kubernetes().AppsV1().Deployments(metav1.NamespaceSystem).List(w.ctx, metav1.ListOptions{}))(w).Items {
		names = append(names, deployment.Name)
	}
	return names
}

func (w *world) assertReloaderIsBoundAndHeadlampIsNot() {
	w.t.Helper()
	assert.Subset(w.t, w.systemDeployments(), []string{"reloader-reloader", "headlamp"})
	roles := map[string]string{}
	for _, binding := range must(w.kubernetes().RbacV1().ClusterRoleBindings().List(w.ctx, metav1.ListOptions{}))(w).Items {
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind {
				roles[subject.Name] = binding.RoleRef.Name
			}
		}
	}
	assert.Equal(w.t, map[string]string{"reloader-reloader": "reloader-reloader-role"}, roles)
}

func TestReloaderAndHeadlampAreAddedToARunningCluster(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	assert.Contains(t, w.systemDeployments(), "metrics-server")
	assert.NotContains(t, w.systemDeployments(), "reloader-reloader")
	assert.NotContains(t, w.systemDeployments(), "headlamp")

	assert.Equal(t, []string{"reloader", "headlamp"}, w.previewEdit(oneServer+reloaderAndHeadlamp).Names("create", "add-on"))
	put := w.put(oneServer + reloaderAndHeadlamp)
	w.await("the add-ons", func(c cluster) bool {
		return c.Status.ObservedGeneration == put.Generation && inPhase("Ready")(c) == nil
	})
	w.assertReloaderIsBoundAndHeadlampIsNot()
}

func TestReloaderAndHeadlampAreInstalledOnHosts(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a")...)
	r.create(onHosts("a", "") + reloaderAndHeadlamp)
	r.assertReloaderIsBoundAndHeadlampIsNot()
}

func TestMetricsServerIsSwitchedOnTheServersAlone(t *testing.T) {
	const off = "addons: {metrics-server: {enabled: false}}\n"
	w := start(t)
	c := w.create(oneServer + oneWorker + off)
	assert.NotContains(t, w.systemDeployments(), "metrics-server")
	assert.Subset(t, w.k3sReads(c.server()).Disable, []string{"traefik", "metrics-server"})
	w.gateStarts(c.Status.Nodes)

	assert.Empty(t, w.rollThroughGates(oneServer+oneWorker+"kubernetes: {settings: {disable: metrics-server}}\n", func() {}))
	assert.Equal(t, []string{"control"}, w.rollThroughGates(oneServer+oneWorker, func() {}))
	assert.NotContains(t, w.k3sReads(c.server()).Disable, "metrics-server")
}
