package sandboxed

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// markPrefix sets the keys of these tests apart from those of Kubernetes and k3yard.
const markPrefix = "example.com/"

// marked is a server and some workers that have each key=value as a label, an annotation and a taint.
func marked(workers int, marks ...string) string {
	var pairs, taints []string
	for _, mark := range marks {
		pairs = append(pairs, markPrefix+strings.Replace(mark, "=", ": ", 1))
		taints = append(taints, "'"+markPrefix+mark+":PreferNoSchedule'")
	}
	all := fmt.Sprintf("labels: {%[1]s}, annotations: {%[1]s}, taints: [%[2]s]", strings.Join(pairs, ", "), strings.Join(taints, ", "))
	return fmt.Sprintf("controlPlane: {%s}\npools: [{name: web, count: %d, %[1]s}]\n", all, workers)
}

// nodeMarks gives, for each kind, a node's key=value pairs in order with spaces between them.
type nodeMarks struct{ labels, annotations, taints string }

func everyKind(marks string) nodeMarks { return nodeMarks{marks, marks, marks} }

func marksOf(node *corev1.Node) nodeMarks {
	list := func(pairs map[string]string) string {
		var marks []string
		for key, value := range pairs {
			if name, ours := strings.CutPrefix(key, markPrefix); ours {
				marks = append(marks, name+"="+value)
			}
		}
		slices.Sort(marks)
		return strings.Join(marks, " ")
	}
	taints := map[string]string{}
	for _, taint := range node.Spec.Taints {
		taints[taint.Key] += taint.Value
	}
	return nodeMarks{list(node.Labels), list(node.Annotations), list(taints)}
}

// marker is someone with kubectl, at work beside k3yard.
type marker struct {
	w   *world
	api typedcorev1.NodeInterface
}

func (w *world) marker() marker { return marker{w, w.kubernetes().CoreV1().Nodes()} }

// set changes all three kinds in one update. A key without a value is removed.
func (m marker) set(nodes []scenario.Node, marks ...string) {
	m.w.t.Helper()
	for _, n := range nodes {
		m.w.until(func() error {
			node := must(m.api.Get(m.w.ctx, n.Name, metav1.GetOptions{}))(m.w)
			for _, mark := range marks {
				key, value, kept := strings.Cut(markPrefix+mark, "=")
				delete(node.Labels, key)
				delete(node.Annotations, key)
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
				if kept {
					node.Labels[key], node.Annotations[key] = value, value
					node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectPreferNoSchedule})
				}
			}
			_, err := m.api.Update(m.w.ctx, node, metav1.UpdateOptions{})
			return err
		})
	}
}

func (m marker) await(nodes []scenario.Node, want nodeMarks) {
	m.w.t.Helper()
	for _, n := range nodes {
		m.w.until(func() error {
			if has := marksOf(must(m.api.Get(m.w.ctx, n.Name, metav1.GetOptions{}))(m.w)); has != want {
				return fmt.Errorf("%s has %+v, not %+v", n.Name, has, want)
			}
			return nil
		})
	}
}

func TestLabelsTaintsAndAnnotationsFollowTheSpecAndSpareOthers(t *testing.T) {
	w := start(t)
	c := w.create(marked(1, "changed=a", "removed=a"))
	nodes, kubectl := c.Status.Nodes, w.marker()
	kubectl.await(nodes, everyKind("changed=a removed=a"))
	w.gateStarts(nodes)
	kubectl.set(nodes, "theirs=x")

	assert.Empty(t, w.rollThroughGates(marked(1, "added=b", "changed=b"), func() {}), "no restart is needed")
	kubectl.await(nodes, everyKind("added=b changed=b theirs=x"))

	kubectl.set(nodes, "added", "changed=drifted", "removed=theirs-now")
	kubectl.await(nodes, everyKind("added=b changed=b removed=theirs-now theirs=x"))

	// What is k3yard's to remove is known across a crash.
	w.restart()
	w.put(marked(1))
	kubectl.await(nodes, everyKind("removed=theirs-now theirs=x"))
	assert.Contains(t, w.taints(c.server()), criticalAddonsOnly)
}

func TestAKindThatIsNotManagedIsSetAtJoinAndThenLeftAlone(t *testing.T) {
	t.Parallel()
	for managed, mix := range map[string]func(kept, left string) nodeMarks{
		"labels":              func(kept, left string) nodeMarks { return nodeMarks{kept, left, left} },
		"annotations, taints": func(kept, left string) nodeMarks { return nodeMarks{left, kept, kept} },
	} {
		t.Run(managed, func(t *testing.T) {
			w := start(t)
			only := "managedFields: [" + managed + "]"
			first := w.create(marked(1, "changed=a", "removed=a") + only)
			nodes, kubectl := first.Status.Nodes, w.marker()
			kubectl.await(nodes, everyKind("changed=a removed=a"))

			kubectl.set(nodes, "changed=drifted", "theirs=x")
			kubectl.await(nodes, mix("changed=a removed=a theirs=x", "changed=drifted removed=a theirs=x"))

			grown := w.create(marked(2, "changed=b") + only)
			newcomer := slices.DeleteFunc(grown.Status.Nodes, func(n scenario.Node) bool { return slices.Contains(first.nodeNames(), n.Name) })
			assert.Len(t, newcomer, 1)
			kubectl.await(newcomer, everyKind("changed=b"))
			kubectl.await(nodes, mix("changed=b theirs=x", "changed=drifted removed=a theirs=x"))

			w.put(marked(2, "changed=b"))
			kubectl.await(nodes, everyKind("changed=b theirs=x"))
		})
	}
}
