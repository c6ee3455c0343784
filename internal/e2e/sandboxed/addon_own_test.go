package sandboxed

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

// podinfoSettings is empty until the chart has made its Deployment.
func (w *world) podinfoSettings() (settings []string) {
	w.t.Helper()
	for _, d := range must(w.kubernetes().AppsV1().Deployments("web").List(w.ctx, metav1.ListOptions{}))(w).Items {
		for _, variable := range d.Spec.Template.Spec.Containers[0].Env {
			settings = append(settings, variable.Value)
		}
	}
	return settings
}

func (w *world) helmCharts() string {
	w.t.Helper()
	return string(must(w.kubernetes().Discovery().RESTClient().Get().AbsPath(systemCharts).DoRaw(w.ctx))(w))
}

func (w *world) sealedValuesInCluster() int {
	w.t.Helper()
	return len(must(w.kubernetes().CoreV1().Secrets("kube-system").List(w.ctx, metav1.ListOptions{LabelSelector: "k3yard/values-of"}))(w).Items)
}

func TestAnOwnChartTakesSealedValuesThatAreShownNowhere(t *testing.T) {
	const own = oneServer + `addons:
  hcloud-csi: {valuesSecret: csi}
  charts:
    - name: web
      repo: https://stefanprodan.github.io/podinfo
      chart: podinfo
      version: 6.9.0
      values: {ui: {color: red, message: outranked}}
      valuesSecret: web
`
	w := start(t)
	save := func(name, value string) error { return w.k3yard.SaveSecret(w.ctx, "default", name, value) }
	const reserved = "controller: {hcloudToken: {value: opensesame0}}"
	require.NoError(t, save("web", "ui:\r\n  message: opensesame1\r\n"))
	require.NoError(t, save("csi", reserved))
	assert.Equal(t, []string{"addons.hcloud-csi.valuesSecret"}, locations(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, own), http.StatusUnprocessableEntity)))
	require.NoError(t, save("csi", "controller: {replicaCount: 1}"))
	helm := w.box.Machines().Kubernetes(w.create(own).server().Name)
	assert.Equal(t, []string{"red", "opensesame1"}, w.podinfoSettings())
	require.ErrorContains(t, save("csi", reserved), "sets a reserved value")

	// Kubernetes refuses this revision, and quotes the value.
	running := w.deploymentUIDs("web")
	require.NoError(t, save("web", "{ui: {message: opensesame2}, replicaCount: -5551234}"))
	w.awaitMessage("Helm could not apply web 6.9.0")
	assert.Contains(t, w.awaitAddonLog("web", "spec.replicas"), "[secret]")
	assert.Equal(t, []string{"red", "opensesame1"}, w.podinfoSettings())
	shown := w.helmCharts() + w.log() + w.k3yard.Output()
	for _, path := range []string{"", "/addons", "/addons/web/log", "/outputs"} {
		shown += string(must(w.k3yard.Send(w.ctx, http.MethodGet, "/api/v1/clusters/shop"+path, nil, nil))(w).Body)
	}
	assert.NotRegexp(t, "opensesame|5551234", shown)

	require.NoError(t, save("web", "ui: {message: opensesame3}"))
	w.awaitAddonState("web", "installed")
	assert.Equal(t, []string{"red", "opensesame3"}, w.podinfoSettings())
	w.put(strings.NewReplacer("6.9.0", "6.9.1", "red", "blue", "https://stefanprodan.github.io/podinfo", "oci://ghcr.io/stefanprodan/charts").Replace(own))
	w.awaitEdited()
	assert.Equal(t, []string{"blue", "opensesame3"}, w.podinfoSettings())
	assert.Equal(t, running, w.deploymentUIDs("web"))
	assert.Equal(t, 2, w.sealedValuesInCluster())

	// k3s's job ends well although Helm cannot uninstall the release.
	helm.FailChart("web", true)
	w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, oneServer+"addons: {hcloud-csi: {valuesSecret: csi}}"), http.StatusConflict)
	w.confirmEdit(oneServer + "addons: {hcloud-csi: {valuesSecret: csi}}")
	w.awaitAddonState("web", "failed")
	nodeWorld{world: w}.seen("a warning", func(r nodeReport) bool {
		return strings.Contains(r.warning("addons"), "helm uninstall web --namespace web")
	})
	assert.Equal(t, running, w.deploymentUIDs("web"))
	assert.NotContains(t, w.log(), "web is uninstalled")
	w.eventually("its Secret to go", func() bool { return w.sealedValuesInCluster() == 1 })
	require.NoError(t, w.kubernetes().CoreV1().Namespaces().Delete(w.ctx, "web", metav1.DeleteOptions{}))
	w.awaitAddonState("web", "")
}

const (
	templateLike = "{{ .Values.x }} {{ fail }} <no value>"
	siteClaim    = `
        ---
        {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	issuedSite = `ingress: {controller: traefik}
addons:
  cert-manager: {enabled: true}
  lets-encrypt: {enabled: true, email: ops@example.com, staging: true}
  system-upgrade-controller: {enabled: true, values: {settings: {data: {SYSTEM_UPGRADE_JOB_BACKOFF_LIMIT: "3"}}}}
  manifests:
    - name: site
      namespace: www
      needs: [lets-encrypt, system-upgrade-controller]
      content: |
        {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: www}}
        ---
        {apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {name: os, namespace: system-upgrade}, spec: {upgrade: {image: ubuntu}}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: page}, data: {text: "` + templateLike + `"}}` + siteClaim
)

func TestAManifestFollowsTheIssuerAndGoesBeforeIt(t *testing.T) {
	w := start(t)
	helm := w.box.Machines().Kubernetes(w.create(oneServer).server().Name)
	core := w.kubernetes().CoreV1()
	wrong := strings.NewReplacer("controller: traefik", "controller: none", "needs: [", "needs: [site, ").Replace(issuedSite)
	assert.ElementsMatch(t, []string{"addons.lets-encrypt.enabled", "addons.manifests[0].needs[0]"},
		locations(w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, oneServer+wrong), http.StatusUnprocessableEntity)))

	helm.FailChart("cert-manager", true)
	w.put(oneServer + issuedSite)
	w.awaitMessage("Helm could not apply cert-manager")
	w.awaitAddonState("system-upgrade-controller", "installed")
	assert.NotRegexp(t, `"name":"(lets-encrypt|site)"`, w.helmCharts())
	assert.Equal(t, "waiting", w.addonReport("site").State)
	helm.FailChart("cert-manager", false)
	w.ask("retry")
	w.awaitEdited()
	assert.Equal(t, kubeapi.ACMEAccount{Server: "https://acme-staging-v02.api.letsencrypt.org/directory", Email: "ops@example.com"}, must(helm.OrderCertificate("letsencrypt"))(w))
	assert.Equal(t, templateLike, must(core.ConfigMaps("www").Get(w.ctx, "page", metav1.GetOptions{}))(w).Data["text"])
	assert.Equal(t, "3", must(core.ConfigMaps("system-upgrade").Get(w.ctx, "default-controller-env", metav1.GetOptions{}))(w).Data["SYSTEM_UPGRADE_JOB_BACKOFF_LIMIT"])
	assert.Equal(t, "[{1 1}]", fmt.Sprint(w.addonReport("system-upgrade-controller").Workloads))

	edited := oneServer + strings.NewReplacer(siteClaim, "", "staging: true", "staging: false").Replace(issuedSite)
	assert.Equal(t, []string{"site"}, w.previewEdit(edited).Names("destroy", "add-on"))
	w.confirmEdit(edited)
	w.awaitEdited()
	assert.Equal(t, "https://acme-v02.api.letsencrypt.org/directory", must(helm.OrderCertificate("letsencrypt"))(w).Server)
	w.eventually("the claim to go", func() bool {
		return len(must(core.PersistentVolumeClaims("www").List(w.ctx, metav1.ListOptions{}))(w).Items) == 0
	})

	// While the manifest cannot go, what it needs stays, also for a k3yard that knows the order only from the cluster.
	hold := func(finalizers string) {
		patch := `{"metadata": {"finalizers": [` + finalizers + `]}}`
		must(w.kubernetes().Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(systemCharts + "site").Body([]byte(patch)).DoRaw(w.ctx))(w)
	}
	hold(`"wrangler.cattle.io/on-helm-chart-remove", "example.com/hold"`)
	w.confirmEdit(oneServer + "ingress: {controller: traefik}")
	w.awaitMessage("Waiting for site to be uninstalled")
	w.restart()
	w.eventually("the manifest's objects to go", func() bool { return len(must(core.ConfigMaps("www").List(w.ctx, metav1.ListOptions{}))(w).Items) == 0 })
	w.awaitAddonLog("site", "uninstalled")
	assert.Equal(t, 1, strings.Count(w.helmCharts(), `"deletionTimestamp"`))
	must(helm.OrderCertificate("letsencrypt"))(w)
	hold("")
	w.awaitEdited()
	assert.Regexp(t, `(?s)Uninstalling site.*Uninstalling lets-encrypt.*Uninstalling cert-manager`, w.log())
	assert.Empty(t, w.deploymentUIDs("system-upgrade"))
}

func TestAnOwnManifestIsThePodNetworkAndTheCephClientIsOnTheTab(t *testing.T) {
	w := start(t)
	w.create(oneServer + oneWorker + `network: {cni: {plugin: none}}
addons:
  ceph-client: {enabled: true}
  manifests:
    - name: network
      namespace: kube-system
      content: |
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: cni}
        spec:
          selector: {matchLabels: {app: cni}}
          template:
            metadata: {labels: {app: cni}}
            spec:
              hostNetwork: true
              tolerations: [{operator: Exists}]
              containers: [{name: cni, image: cni}]
              volumes: [{name: config, hostPath: {path: /etc/cni/net.d}}]
`)
	assert.Equal(t, "[{2 2}]", fmt.Sprint(w.addonReport("network").Workloads))
	assert.Equal(t, "installed", w.addonReport("ceph-client").State)
	assert.NotContains(t, w.helmCharts(), "ceph")
}
