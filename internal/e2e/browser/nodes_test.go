package browser

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// onAWorkersPage builds a cluster whose one worker runs a workload, and opens that node's page.
func onAWorkersPage(t *testing.T, workload scenario.Workload) (b *tab, p project, kubectl scenario.Kubectl, worker string) {
	t.Helper()
	b, dashboard, p := withProject(t)
	_, err := dashboard.PutCluster(t.Context(), "shop", "account: main\npools: [{name: web, count: 1}]\ndrain: {timeout: 5s}")
	b.must(err)
	b.visit("/clusters/shop")
	b.sees("#phase", "Ready")
	kubeconfig, err := dashboard.DirectKubeconfig(t.Context(), "shop")
	b.must(err)
	kubectl, err = scenario.NewKubectl(scenario.Place{}, "kubectl", t.TempDir(), kubeconfig.Text)
	b.must(err)
	nodes, err := kubectl.Deploy(t.Context(), workload)
	b.must(err)
	worker = nodes[0]
	_, suffix, _ := strings.Cut(worker, "-web-")
	b.follow("web-" + suffix)
	b.sees("#pods", workload.Name)
	return b, p, kubectl, worker
}

func TestANodesPageShowsItAndActsOnIt(t *testing.T) {
	t.Parallel()
	b, p, kubectl, worker := onAWorkersPage(t, scenario.Workload{Name: "front", Pool: "web"})
	b.must(kubectl.MakeLocalVolume(t.Context(), "orders", worker))
	b.sees("#facts", "default/orders")
	b.sees("#conditions", "Ready")
	b.sees("#requests", "cores allocatable")
	b.sees("#k3s-log pre", "k3s")
	b.click("#metadata > summary")
	b.sees("#metadata", "k3yard/pool=web")
	b.audit("node")

	b.follow("Cordon")
	b.press("Cordon the node")
	b.sees("#phase", "Cordoned")
	b.follow("Uncordon")
	b.press("Uncordon the node")
	b.counts("#do-cordon", 1)

	b.follow("Replace")
	b.sees("#evicted", "default/front-")
	b.press("Replace the machine")
	b.sees("#field-volumes-problems", "default/orders")
	b.audit("node-replace")
	b.must(b.labelled("Destroy default/orders").Check())
	b.press("Replace the machine")
	b.counts("#topology", 1)
	b.counts("#node-"+worker, 0)
	b.sees("#phase", "Ready")

	b.follow("Renew")
	b.sees("main", "Kubernetes API is down")
	b.press("Renew the certificates")
	b.sees("#log", "asked to renew the certificates")
	b.sees("#phase", "Ready")

	b.OnDialog(func(dialog playwright.Dialog) { assert.NoError(t, dialog.Accept()) })
	b.press("Pause")
	b.sees("#operation", "repairs nothing")
	p.send(http.MethodPost, "/_sandbox/machines/faults", []byte(`{"kind": "`+machine.Dies+`"}`))
	b.click(".node.server a")
	b.sees("#trouble", "Kubernetes did not answer")
	b.sees("#k3s-log", "did not answer")
	b.audit("node-silent")
}

func TestAStuckDrainNamesItsPodAndIsForced(t *testing.T) {
	t.Parallel()
	b, p, _, worker := onAWorkersPage(t, scenario.Workload{Name: "front", Pool: "web", MinAvailable: 1})
	p.send(http.MethodPost, "/_sandbox/machines/"+worker+"/reboot-required", nil)
	b.follow("Drain")
	b.press("Drain the node")
	b.sees(".block", "PodDisruptionBudget front")
	b.press("Retry") // This also has the machines asked again.
	b.sees("#phase", "Reboot required")

	b.follow("Clusters")
	b.sees("#clusters", "1 warning")
	b.follow("shop")
	b.sees("#warnings", "asks for a reboot")
	b.sees(".block", "default/front-")
	b.audit("drain-stuck")
	b.follow("Force the drain")
	b.sees("#effects", "PodDisruptionBudget front")
	b.audit("drain-force")
	b.press("Delete the pods")
	b.sees("#phase", "Ready")
	b.sees("#node-"+worker, "Cordoned")
}
