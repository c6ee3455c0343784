package sandboxed

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// The sandbox's latest of two minors.
const rke2Latest35, rke2Latest36 = "v1.35.9+rke2r1", "v1.36.6+rke2r1"

func onRKE2(version string) string {
	return "kubernetes: {distribution: rke2, version: " + version + "}\n"
}

// assertJoinsAServer wants each worker pointed at the supervisor of a server that the cluster has.
func (w *world) assertJoinsAServer(c cluster, workers ...scenario.Node) {
	w.t.Helper()
	supervisors := each(c.pool("control"), func(n scenario.Node) string { return "https://" + n.PrivateIP + ":9345" })
	for _, worker := range workers {
		var config struct{ Server string }
		require.NoError(w.t, yaml.Unmarshal([]byte(w.shell(worker.Name, "cat /etc/rancher/rke2/config.yaml")), &config))
		assert.Contains(w.t, supervisors, config.Server, worker.Name)
	}
}

func TestRKE2IsUpgradedRestoredShrunkAndDeletedOnHetzner(t *testing.T) {
	w := startWithStorage(t)
	rest := autoscaled("cx33", 1) + manualToS3
	c := w.create(threeServers + rest + onRKE2("v1.35"))
	w.assertEveryNodeRuns(c, rke2Latest35)
	require.Len(t, w.balancers(), 1)
	w.assertJoinsAServer(c, c.pool("batch")[0])
	assert.Contains(t, must(w.k3yard.NodeLog(w.ctx, shop, c.server().Name))(w), "rke2 is up and running")

	refusal := w.refused(http.MethodPost, "/clusters/shop/upgrade", scenario.UpgradeRequest{Version: latest36}, http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"version"}, locations(refusal))
	refusal = w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, threeServers+rest+atVersion("v1.35")), http.StatusUnprocessableEntity)
	assert.Contains(t, locations(refusal), "kubernetes.distribution")
	must(w.k3yard.Upgrade(w.ctx, shop, scenario.UpgradeRequest{Version: "v1.36"}))(w)
	w.assertEveryNodeRuns(w.awaitEdited(), rke2Latest36)
	assert.Empty(t, w.box.Machines().Incidents())

	w.restoreSnapshot(w.snapshotThenChange().ID)
	w.awaitRestored("before")

	require.NoError(t, w.box.Machines().ClearIncidents())
	c = w.applyConfirmed(oneServer + rest + onRKE2("v1.36"))
	w.assertNothingLeftOver(c)
	w.assertJoinsAServer(c, c.pool("batch")...)
	assert.Equal(t, []string{"before"}, w.memories())
	assert.NotRegexp(t, `\bk3s\b`, w.log())
	w.deleteLeavesNothing()
}

func TestRKE2RunsAndRenewsItsCertificatesOnTheOtherClouds(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		plugin := map[string]string{"azure": "flannel", "gce": "canal"}[a.account.Provider]
		w := a.withNodes("controlPlane: {count: 1}\npools: [{name: web, count: 1}]\nnetwork: {cni: {plugin: " + plugin + "}}\ningress: {controller: traefik}\n" + onRKE2("v1.36"))
		a.assertWhole(w.built)
		w.assertEveryNodeRuns(w.built, rke2Latest36)
		w.assertJoinsAServer(w.built, w.built.worker())

		w.ageCertificates(200)
		w.checkUpUntil("the age", func(r nodeReport) bool { return r.certificateDays() == 200 })
		w.ask("certificates/renew")
		w.seen("new certificates", func(r nodeReport) bool { return r.atRest() && r.certificateDays() == 365 })
		assert.Len(t, must(w.ctl.ReadyNodes(w.ctx))(w.world), 2)
		a.deleteLeavesNothing()
	})
}

func TestRKE2TakesItsImagesFromAMirrorRunsWithCiliumAndOutlastsAReboot(t *testing.T) {
	r := startRack(t)
	r.stock(machine.HostOptions{Name: "a"}, machine.HostOptions{Name: "b", User: "ops", Sudo: machine.SudoPassword, LocalMounted: true})
	r.assertOn(r.create(onHosts("a", "b")+onRKE2("v1.36")+"network: {cni: {plugin: cilium}}\n"), "a", "b")
	assert.Equal(t, []string{"rke2-images-core.linux-amd64.tar.zst"}, strings.Fields(r.shell("b", "ls /var/lib/rancher/rke2/agent/images")))

	before := r.kubeNode("b").Status.NodeInfo.BootID
	require.NoError(t, r.box.Hosts().PowerOff("b"))
	require.NoError(t, r.box.Hosts().PowerOn("b"))
	r.eventually("the kubelet of the next boot", func() bool { return r.kubeNode("b").Status.NodeInfo.BootID != before })

	r.delete()
	r.assertReleased("a", "b")
	assert.NotContains(t, r.shell("b", "ls /etc/systemd/system"), "rke2")
}

func TestRKE2IsUploadedToClosedHostsAndLeavesThemAsTheyWere(t *testing.T) {
	var mirror spoilingMirror
	r := startRack(t, mirror.supplyByUpload)
	r.stock(machine.HostOptions{Name: "a", NoInternet: true}, machine.HostOptions{Name: "b", NoInternet: true, Arch: "aarch64"})
	c := r.create(onHosts("a", "b") + onRKE2(rke2Latest36) + "network: {cni: {plugin: calico}}\n")
	r.assertOn(c, "a", "b")
	r.assertJoinsAServer(c, c.worker())
	assert.ElementsMatch(t, []string{"rke2-images-core.linux-arm64.tar.zst", "rke2-images-calico.linux-arm64.tar.zst"},
		strings.Fields(r.shell("b", "ls /var/lib/rancher/rke2/agent/images")))
	checked := r.check("a")
	assert.Empty(t, failedChecks(checked))
	assert.Contains(t, strings.Join(each(checked.Checks, func(c scenario.HostCheck) string { return c.Detail }), "\n"), "It has the RKE2 that k3yard installed")

	r.delete()
	r.assertReleased("a", "b")
	assert.NotContains(t, r.shell("a", "ss -Hlntu"), ":6443", "the API server's pod has outlived its unit")
}
