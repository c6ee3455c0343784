package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// progress is the part of the API's answer that tells how far an edit has come.
type progress struct {
	Generation int64
	Status     struct {
		Phase              string
		ObservedGeneration int64
		Nodes              []nodeProgress
	}
}

type nodeProgress struct {
	Name, Pool, Version string
	Cordoned            bool
	LocalVolumes        []string
	Leaving, Visit      struct{ Stage string }
}

func (w *world) progress() (p progress) {
	w.t.Helper()
	w.call(http.MethodGet, "/clusters/shop", nil, http.StatusOK, &p)
	return p
}

func (w *world) awaitProgress(what string, holds func(nodeProgress) bool) {
	w.t.Helper()
	w.eventually(what, func() bool { return slices.ContainsFunc(w.progress().Status.Nodes, holds) })
}

func (w *world) previewEdit(spec string) scenario.Preview {
	w.t.Helper()
	return must(w.k3yard.PreviewCluster(w.ctx, shop, string(w.spec(shop, spec))))(w)
}

// confirmEdit applies a spec as its dry run shows it, and returns the full names of the machines that are to go.
func (w *world) confirmEdit(spec string) (doomed []string) {
	w.t.Helper()
	shown := w.previewEdit(spec)
	c := must(w.k3yard.ConfirmEdit(w.ctx, shop, string(w.spec(shop, spec)), shown))(w)
	return each(shown.Names("destroy", "server"), func(name string) string { return shop + "-" + c.ID[:5] + "-" + name })
}

func (w *world) awaitEdited() cluster {
	w.t.Helper()
	return w.awaitNamed(shop, func(c cluster) error {
		return scenario.Settled(scenario.Cluster{Generation: c.Generation, Status: c.Status.Status})
	})
}

// editTo carries an edit through, and checks that it destroys the machines that its dry run named and no other.
func (w *world) editTo(spec string, destroyed int) cluster {
	w.t.Helper()
	before := w.names(hetzner.Servers)
	doomed := w.confirmEdit(spec)
	require.Len(w.t, doomed, destroyed)
	c := w.awaitEdited()
	assert.ElementsMatch(w.t, doomed, slices.DeleteFunc(before, func(name string) bool { return slices.Contains(c.nodeNames(), name) }))
	w.assertNothingLeftOver(c)
	return c
}

// assertNothingLeftOver compares the project, Kubernetes and etcd with what k3yard reports.
func (w *world) assertNothingLeftOver(c cluster) {
	w.t.Helper()
	w.assertBuiltOnce(c)
	nodes := must(w.kubernetes().CoreV1().Nodes().List(w.ctx, metav1.ListOptions{}))(w).Items
	assert.ElementsMatch(w.t, c.nodeNames(), each(nodes, func(n corev1.Node) string { return n.Name }))
	assert.NotContains(w.t, each(nodes, func(n corev1.Node) bool { return n.Spec.Unschedulable }), true, "a node is left cordoned")
	members := must(w.box.Machines().Members(c.server().Name))(w)
	assert.ElementsMatch(w.t, each(c.pool("control"), func(n scenario.Node) string { return n.Name }), each(members, func(m machine.Member) string { return m.Node }))
}

func (w *world) shopKubectl() scenario.Kubectl {
	w.t.Helper()
	return must(scenario.NewKubectl(scenario.Place{}, "kubectl", w.t.TempDir(), must(w.k3yard.DirectKubeconfig(w.ctx, shop))(w).Text))(w)
}

// requireSuccessorsFirst fails the test if a machine is deleted while too few others of its pool are nodes.
func (w *world) requireSuccessorsFirst(sizes map[string]int) {
	var mu sync.Mutex
	deleted := map[string]bool{}
	w.project.SetHooks(hetzner.Hooks{Before: func(call hetzner.Call) {
		id, isServer := strings.CutPrefix(call.Path, "/v1/servers/")
		if call.Method != http.MethodDelete || !isServer {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		deleted[id] = true
		for pool, size := range sizes {
			staying := slices.DeleteFunc(w.project.Resources(hetzner.Servers), func(r hetzner.Resource) bool {
				api := w.box.Machines().Kubernetes(r.Name)
				return deleted[strconv.FormatInt(r.ID, 10)] || !strings.Contains(r.Name, "-"+pool+"-") || api == nil || !api.HasNode(r.Name)
			})
			assert.GreaterOrEqual(w.t, len(staying), size, "nodes of %s when server %s is deleted", pool, id)
		}
	}})
}

// killAtEachStage kills k3yard whenever a node is seen in a new stage of leaving or of a visit, until the edit is done.
func (w *world) killAtEachStage() cluster {
	w.t.Helper()
	seen := map[string]bool{}
	require.NoError(w.t, scenario.Wait(w.ctx, pollEvery/10, func() error {
		p, known := w.progress(), len(seen)
		for _, n := range p.Status.Nodes {
			if stage := n.Leaving.Stage + n.Visit.Stage; stage != "" {
				seen[n.Name+stage] = true
			}
		}
		if len(seen) > known {
			w.restart()
		}
		if p.Status.ObservedGeneration == p.Generation && (p.Status.Phase == "Ready" || p.Status.Phase == "Blocked") {
			return nil
		}
		return fmt.Errorf("the cluster is still %+v", p.Status)
	}))
	require.NotEmpty(w.t, seen)
	return w.awaitEdited()
}
