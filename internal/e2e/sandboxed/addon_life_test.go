package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	certManagerOn = "addons: {cert-manager: {enabled: true}}\n"
	systemCharts  = "/apis/helm.cattle.io/v1/namespaces/kube-system/helmcharts/"
)

type addonReport struct {
	Name, State string
	Workloads   []struct{ Wanted, Available int }
}

func (w *world) addonReport(name string) (report addonReport) {
	w.t.Helper()
	var list struct{ Addons []addonReport }
	w.call(http.MethodGet, "/clusters/shop/addons", nil, http.StatusOK, &list)
	if i := slices.IndexFunc(list.Addons, func(a addonReport) bool { return a.Name == name }); i >= 0 {
		report = list.Addons[i]
	}
	return report
}

func (w *world) awaitAddonState(name, state string) {
	w.t.Helper()
	w.eventually(name+" to be "+state, func() bool { return w.addonReport(name).State == state })
}

func (w *world) awaitAddonLog(name, part string) string {
	w.t.Helper()
	var answer struct{ Log string }
	w.eventually(part+" in the log of "+name, func() bool {
		err := w.k3yard.Call(w.ctx, http.MethodGet, "/clusters/shop/addons/"+name+"/log", nil, http.StatusOK, &answer)
		if scenario.StatusOf(err) != http.StatusServiceUnavailable { // That follows a restart.
			require.NoError(w.t, err)
		}
		return strings.Contains(answer.Log, part)
	})
	return answer.Log
}

func (w *world) deploymentUIDs(namespace string) (uids []types.UID) {
	w.t.Helper()
	for _, d := range must(w.kubernetes().AppsV1().Deployments(namespace).List(w.ctx, metav1.ListOptions{}))(w).Items {
		uids = append(uids, d.UID)
	}
	return uids
}

func TestAFailedUpgradeLeavesTheAddonRunningUntilARetry(t *testing.T) {
	const csi = "hcloud-csi"
	w := start(t)
	helm := w.box.Machines().Kubernetes(w.create(oneServer).server().Name)
	running, api := w.deploymentUIDs("kube-system"), w.kubernetes().Discovery().RESTClient()

	// rewrite leaves the chart installed as an earlier k3yard would have, while this one looks on.
	rewrite := func(patch string) {
		w.ask("pause")
		revisions := func() int {
			return len(must(w.kubernetes().CoreV1().Secrets("kube-system").List(w.ctx, metav1.ListOptions{LabelSelector: "name=" + csi}))(w).Items)
		}
		before := revisions()
		must(api.Patch(types.MergePatchType).AbsPath(systemCharts + csi).Body([]byte(patch)).DoRaw(w.ctx))(w)
		w.eventually("another revision", func() bool { return revisions() > before })
	}
	rewrite(`{"spec": {"failurePolicy": null, "backOffLimit": null}}`)
	w.ask("retry")
	w.eventually("a chart from before the policy to get it", func() bool {
		return strings.Contains(string(must(api.Get().AbsPath(systemCharts+csi).DoRaw(w.ctx))(w)), `"failurePolicy":"abort"`)
	})

	rewrite(`{"metadata": {"annotations": {"k3yard/digest": "earlier"}}, "spec": {"backOffLimit": 5}}`)
	w.awaitAddonState(csi, "waiting")
	helm.FailChart(csi, true)
	w.ask("retry")
	w.awaitMessage("Helm could not apply Hetzner CSI driver")
	assert.Contains(t, w.awaitAddonLog(csi, "policy is 'abort'"), "context deadline exceeded")
	assert.Equal(t, running, w.deploymentUIDs("kube-system"))

	helm.FailChart(csi, false)
	w.restart()
	w.awaitAddonState(csi, "failed")
	w.ask("retry")
	w.awaitAddonState(csi, "installed")
	w.awaitAddonLog(csi, "helm upgrade")
	w.awaitPhase("Ready")
	assert.Equal(t, running, w.deploymentUIDs("kube-system"))
}

func TestAnAddonIsInstalledAfterAFailureAndUninstalled(t *testing.T) {
	const name = "cert-manager"
	w := start(t).withNodes(oneServer)
	server := w.built.server().Name
	helm := w.box.Machines().Kubernetes(server)

	helm.FailChart(name, true)
	w.put(oneServer + certManagerOn)
	assert.Contains(t, w.awaitPhase("Blocked").Status.Message, "Helm could not apply cert-manager")
	helm.FailChart(name, false)
	w.ask("retry")
	w.awaitEdited()
	assert.Equal(t, "installed", w.addonReport(name).State)
	w.eventually("three available workloads", func() bool { return fmt.Sprint(w.addonReport(name).Workloads) == "[{1 1} {1 1} {1 1}]" })

	shown := w.previewEdit(oneServer)
	assert.Equal(t, []string{name}, shown.Names("update", "add-on"))
	assert.Contains(t, strings.Join(shown.Warnings, " "), "no certificate is renewed")
	w.do("cordon", server) // The job that uninstalls it then has nowhere to run.
	w.seenCordoned(server, true)
	w.put(oneServer)
	w.awaitMessage("Waiting for cert-manager to be uninstalled")
	w.restart()
	w.awaitAddonState(name, "uninstalling")
	assert.Len(t, w.deploymentUIDs(name), 3)
	w.do("uncordon", server)
	w.awaitEdited()
	assert.Empty(t, w.deploymentUIDs(name))
	assert.Zero(t, w.addonReport(name))

	refusal := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, oneServer+noCloudToken), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"addons.hcloud-ccm.enabled", "addons.hcloud-csi.enabled"}, locations(refusal))
}

func TestSomeoneElsesChartIsNeitherTakenOverNorUninstalled(t *testing.T) {
	w := start(t)
	w.create(oneServer)
	api := w.kubernetes().Discovery().RESTClient()
	own := []byte(`{"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "metadata": {"name": "cert-manager"}, "spec": {"chart": "theirs"}}`)
	must(api.Post().AbsPath(systemCharts).SetHeader("Content-Type", "application/json").Body(own).DoRaw(w.ctx))(w)

	w.put(oneServer + certManagerOn)
	assert.Contains(t, w.awaitPhase("Blocked").Status.Message, "that k3yard did not make")
	w.put(oneServer)
	w.awaitEdited()
	stored := string(must(api.Get().AbsPath(systemCharts + "cert-manager").DoRaw(w.ctx))(w))
	assert.Contains(t, stored, `"chart":"theirs"`)
	assert.NotContains(t, stored, "deletionTimestamp")
}

func TestAnAddonsLogHasNoSecrets(t *testing.T) {
	w := start(t)
	password := w.k3sConfig(w.create(oneServer).server().Name).password()
	pods := w.kubernetes().CoreV1().Pods("kube-system")
	jobs := must(pods.List(w.ctx, metav1.ListOptions{LabelSelector: "job-name=helm-install-hcloud-csi"}))(w).Items
	require.Len(t, jobs, 1)
	// The sandbox keeps a pod's log in this annotation.
	printed := fmt.Appendf(nil, `{"metadata": {"annotations": {"sandbox.invalid/log": "tokens %s %s"}}}`, w.account.Token, password)
	must(pods.Patch(w.ctx, jobs[0].Name, types.MergePatchType, printed, metav1.PatchOptions{}))(w)

	assert.Equal(t, "tokens [secret] [secret]", strings.TrimSpace(w.awaitAddonLog("hcloud-csi", "tokens")))
	w.refused(http.MethodGet, "/clusters/shop/addons/cert-manager/log", nil, http.StatusNotFound)
}
