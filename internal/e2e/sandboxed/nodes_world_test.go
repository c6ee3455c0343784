package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// nodeWorld is a world with a Ready cluster, for work on single nodes.
type nodeWorld struct {
	*world
	built cluster
	ctl   scenario.Kubectl
}

// nodeReport is the part of a cluster's status that tells of that work.
type nodeReport struct {
	Phase, Message string
	Nodes          []scenario.NodeState
	Blocks         []struct{ Node, Message, Offer string }
	Warnings       []struct{ Topic, Text string }
	Certificates   struct{ Expire, AuthoritiesExpire time.Time }
}

func (r nodeReport) node(name string) scenario.NodeState {
	if i := slices.IndexFunc(r.Nodes, func(n scenario.NodeState) bool { return n.Name == name }); i >= 0 {
		return r.Nodes[i]
	}
	return scenario.NodeState{}
}

func (r nodeReport) warning(topic string) string {
	for _, warning := range r.Warnings {
		if warning.Topic == topic {
			return warning.Text
		}
	}
	return ""
}

func (r nodeReport) atRest() bool {
	return r.Phase == "Ready" && !slices.ContainsFunc(r.Nodes, func(n scenario.NodeState) bool { return n.Visit != nil || n.Leaving != nil })
}

func (w *world) withNodes(spec string) nodeWorld {
	built := w.create(spec)
	kubeconfig := must(w.k3yard.DirectKubeconfig(w.ctx, shop))(w)
	return nodeWorld{w, built, must(scenario.NewKubectl(scenario.Place{}, "kubectl", w.t.TempDir(), kubeconfig.Text))(w)}
}

func (w nodeWorld) seen(what string, holds func(nodeReport) bool) nodeReport {
	w.t.Helper()
	var answer struct{ Status nodeReport }
	w.until(func() error {
		answer.Status = nodeReport{}
		if err := w.k3yard.Call(w.ctx, http.MethodGet, "/clusters/shop", nil, http.StatusOK, &answer); err != nil || holds(answer.Status) {
			return err
		}
		return fmt.Errorf("want %s, but the cluster is %+v", what, answer.Status)
	})
	return answer.Status
}

func (w nodeWorld) rested() nodeReport {
	w.t.Helper()
	return w.seen("no more work", nodeReport.atRest)
}

func (w nodeWorld) seenCordoned(node string, cordoned bool) {
	w.t.Helper()
	w.seen(fmt.Sprint("cordoned to be ", cordoned), func(r nodeReport) bool { return r.atRest() && r.node(node).Cordoned == cordoned })
	require.Equal(w.t, cordoned, w.kubeNode(node).Spec.Unschedulable)
}

func (w nodeWorld) do(action, node string, volumes ...string) {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.AskOfNode(w.ctx, shop, node, action, volumes...))
}

func (w nodeWorld) foresee(action, node string) scenario.Consequences {
	w.t.Helper()
	return must(w.k3yard.PreviewNodeAction(w.ctx, shop, node, action))(w.world)
}

func (w nodeWorld) details(node string) scenario.NodeDetails {
	w.t.Helper()
	return must(w.k3yard.NodeDetails(w.ctx, shop, node))(w.world)
}

// place deploys a workload, and names the nodes of its pods.
func (w nodeWorld) place(workload scenario.Workload) []string {
	w.t.Helper()
	return must(w.ctl.Deploy(w.ctx, workload))(w.world)
}

func (w nodeWorld) placed(workload scenario.Workload) []string {
	w.t.Helper()
	return must(w.ctl.AwaitWorkload(w.ctx, workload))(w.world)
}

// boot is empty while the machine is down.
func (w nodeWorld) boot(node string) string {
	result, _ := w.box.Machines().Run(w.ctx, node, "cat /proc/sys/kernel/random/boot_id")
	return result.Stdout
}
