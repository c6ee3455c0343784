package sandboxed

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// cluster is the API's answer, with the fields that tell of trouble.
type cluster struct {
	ID         string
	Generation int64
	Spec       struct{ Protect bool }
	Status     struct {
		scenario.Status
		Paused            bool
		Version, Endpoint string
		Cost              cost
		Notes             []string
		Blocks            []block
	}
}

type cost struct{ Currency, Monthly, MonthlyMax string }

type block struct {
	Node, Message, Advice string
	Log                   []string
}

type dryRun struct {
	Changes []struct {
		Action, Resource, Name string
		Destructive            bool
	}
	Cost     cost
	Warnings []string
	Spec     struct{ Kubernetes struct{ Version string } }
}

func (c cluster) pool(name string) []scenario.Node {
	return slices.DeleteFunc(slices.Clone(c.Status.Nodes), func(n scenario.Node) bool { return n.Pool != name })
}

func (c cluster) server() scenario.Node { return c.pool("control")[0] }
func (c cluster) worker() scenario.Node { return c.pool("web")[0] }

func (c cluster) nodesIn(phase string) int {
	return len(slices.DeleteFunc(slices.Clone(c.Status.Nodes), func(n scenario.Node) bool { return n.Phase != phase }))
}

func (c cluster) nodeNames() []string {
	return each(c.Status.Nodes, func(n scenario.Node) string { return n.Name })
}

func each[In, Out any](items []In, convert func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func (w *world) spec(name, rest string) scenario.YAML {
	return scenario.YAML(fmt.Sprintf("name: %s\naccount: %s\n%s", name, w.account.Name, rest))
}

func (w *world) call(method, path string, in any, want int, out any) {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.Call(w.ctx, method, path, in, want, out))
}

// refused makes a call that must fail with the given status.
func (w *world) refused(method, path string, in any, want int) scenario.Problem {
	w.t.Helper()
	var problem scenario.Problem
	w.call(method, path, in, want, &problem)
	return problem
}

func (w *world) putNamed(name, spec string) (c cluster) {
	w.t.Helper()
	w.call(http.MethodPut, "/clusters/"+name, w.spec(name, spec), http.StatusAccepted, &c)
	return c
}

func (w *world) put(spec string) cluster {
	w.t.Helper()
	return w.putNamed(shop, spec)
}

func (w *world) dryRun(spec string) (answer dryRun) {
	w.t.Helper()
	w.call(http.MethodPut, "/clusters/shop?dryRun=true", w.spec(shop, spec), http.StatusOK, &answer)
	return answer
}

// ask posts one of the cluster's actions, such as retry.
func (w *world) ask(action string) {
	w.t.Helper()
	w.call(http.MethodPost, "/clusters/shop/"+action, nil, http.StatusAccepted, nil)
}

// awaitNamed polls through restarts of k3yard.
func (w *world) awaitNamed(name string, check func(cluster) error) (c cluster) {
	w.t.Helper()
	w.until(func() error {
		c = cluster{}
		if err := w.k3yard.Call(w.ctx, http.MethodGet, "/clusters/"+name, nil, http.StatusOK, &c); scenario.StatusOf(err) != 0 {
			return scenario.Hopeless(err)
		} else if err != nil {
			return err
		}
		return check(c)
	})
	return c
}

func (w *world) await(what string, holds func(cluster) bool) cluster {
	w.t.Helper()
	return w.awaitNamed(shop, func(c cluster) error {
		if holds(c) {
			return nil
		}
		return fmt.Errorf("want %s, but the cluster is %s", what, c.Status.Status)
	})
}

func (w *world) get() cluster {
	w.t.Helper()
	return w.await("an answer", func(cluster) bool { return true })
}

func (w *world) awaitMessage(part string) cluster {
	w.t.Helper()
	return w.await("a message with "+part, func(c cluster) bool { return strings.Contains(c.Status.Message, part) })
}

// inPhase gives up on a cluster that has come to rest in another phase.
func inPhase(phase string) func(cluster) error {
	return func(c cluster) error {
		if phase == "Blocked" && c.Status.Phase == "Ready" {
			return scenario.Hopeless(errors.New("the cluster is Ready instead of Blocked"))
		}
		return scenario.InPhase(phase)(scenario.Cluster{Status: c.Status.Status})
	}
}

func (w *world) awaitPhase(phase string) cluster {
	w.t.Helper()
	return w.awaitNamed(shop, inPhase(phase))
}

func (w *world) create(spec string) cluster {
	w.t.Helper()
	w.put(spec)
	return w.awaitPhase("Ready")
}

func (w *world) beginDelete(query string) {
	w.t.Helper()
	w.call(http.MethodDelete, "/clusters/shop"+query, nil, http.StatusAccepted, nil)
}

func (w *world) awaitGone() {
	w.t.Helper()
	w.until(func() error {
		c, err := w.k3yard.Cluster(w.ctx, shop)
		switch {
		case scenario.StatusOf(err) == http.StatusNotFound:
			return nil
		case err != nil:
			return err
		case c.Status.Phase == "Blocked":
			return scenario.Hopeless(fmt.Errorf("the delete is %s", c.Status))
		}
		return fmt.Errorf("the cluster is still %s", c.Status)
	})
}

func (w *world) delete() {
	w.t.Helper()
	w.beginDelete("?volumes=delete")
	w.awaitGone()
}

// deleteLeavesNothing is for a project that holds only the cluster.
func (w *world) deleteLeavesNothing() {
	w.t.Helper()
	w.delete()
	require.Empty(w.t, w.project.Resources())
}

func (w *world) log() string {
	w.t.Helper()
	type line struct{ Text string }
	var page struct{ Items []line }
	w.call(http.MethodGet, "/clusters/shop/log", nil, http.StatusOK, &page)
	return strings.Join(each(page.Items, func(l line) string { return l.Text }), "\n")
}

func locations(problem scenario.Problem) []string {
	var found []string
	for _, detail := range problem.Errors {
		found = append(found, detail.Location)
	}
	return found
}
