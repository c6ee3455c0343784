package kubeapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// load is what the pods on one node take.
type load struct {
	pods, milliCPU, memory int64
	byOwner                map[types.UID]int
}

func ownerOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return pod.UID
}

func (l load) with(pod *corev1.Pod) load {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	byOwner := map[types.UID]int{}
	maps.Copy(byOwner, l.byOwner)
	byOwner[ownerOf(pod)]++
	return load{l.pods + 1, l.milliCPU + requests.Cpu().MilliValue(), l.memory + requests.Memory().Value(), byOwner}
}

func (c *Cluster) schedulePods() error {
	all := slices.DeleteFunc(list[*corev1.Pod](c.store, pods), finished)
	waiting := func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && active(pod) }
	if !slices.ContainsFunc(all, waiting) {
		return nil
	}
	loads := map[string]load{}
	for _, pod := range all {
		loads[pod.Spec.NodeName] = loads[pod.Spec.NodeName].with(pod)
	}
	var err error
	for _, pod := range all {
		if waiting(pod) {
			err = errors.Join(err, c.schedulePod(pod, loads))
		}
	}
	return err
}

func (c *Cluster) schedulePod(pod *corev1.Pod, loads map[string]load) error {
	fit, why := c.fitting(pod, loads)
	if len(fit) == 0 {
		return edit(c.store, pods, pod, func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: why,
			}}
		})
	}
	// Replicas are spread first, and then all pods.
	best := slices.MinFunc(fit, func(a, b string) int {
		return cmp.Or(cmp.Compare(loads[a].byOwner[ownerOf(pod)], loads[b].byOwner[ownerOf(pod)]), cmp.Compare(loads[a].pods, loads[b].pods))
	})
	if bound, err := c.selectNodeForClaims(pod, fit, best); !bound {
		return err
	}
	loads[best] = loads[best].with(pod)
	return edit(c.store, pods, pod, func(pod *corev1.Pod) {
		pod.Spec.NodeName = best
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}
	})
}

// fitting names the nodes that would take a pod, and gives the case against the rest.
func (c *Cluster) fitting(pod *corev1.Pod, loads map[string]load) (fit []string, why string) {
	all, counts := list[*corev1.Node](c.store, nodes), map[string]int{}
	needed, missing := c.volumesOf(pod)
	if missing != "" {
		return nil, fmt.Sprintf("0/%d nodes are available: %s.", len(all), missing)
	}
	asks := load{}.with(pod)
	for _, node := range all {
		if reason := c.objection(pod, node, needed); reason != "" {
			counts["node(s) "+reason]++
		} else if reason := shortage(node, loads[node.Name], asks); reason != "" {
			counts[reason]++
		} else {
			fit = append(fit, node.Name)
		}
	}
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%d %s", counts[reason], reason))
	}
	return fit, fmt.Sprintf("0/%d nodes are available: %s.", len(all), strings.Join(reasons, ", "))
}

func (c *Cluster) objection(pod *corev1.Pod, node *corev1.Node, needed []*corev1.PersistentVolume) string {
	outOfReach := func(volume *corev1.PersistentVolume) bool { return !reaches(node, volume) }
	switch reason := refusal(&pod.Spec, node); {
	case node.Spec.Unschedulable && len(tolerating(&pod.Spec, unschedulable)) == 0:
		return "were unschedulable"
	case reason != "":
		return reason
	case !c.usable(node.Name):
		return "were not ready"
	case slices.ContainsFunc(needed, outOfReach):
		return "had volume node affinity conflict"
	}
	return ""
}

func shortage(node *corev1.Node, taken, asks load) string {
	switch has := node.Status.Allocatable; {
	case taken.pods >= has.Pods().Value():
		return "Too many pods"
	case asks.milliCPU > 0 && taken.milliCPU+asks.milliCPU > has.Cpu().MilliValue():
		return "Insufficient cpu"
	case asks.memory > 0 && taken.memory+asks.memory > has.Memory().Value():
		return "Insufficient memory"
	}
	return ""
}

// refusal is the case that a node's taints and labels make against a pod.
func refusal(spec *corev1.PodSpec, node *corev1.Node) string {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && len(tolerating(spec, taint)) == 0 {
			return fmt.Sprintf("had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	if !selects(spec, node) {
		return "didn't match Pod's node affinity/selector"
	}
	return ""
}

func selects(spec *corev1.PodSpec, node *corev1.Node) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(node)
	return matches && err == nil
}

func reaches(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	if volume.Spec.NodeAffinity == nil {
		return true
	}
	matches, err := nodeaffinity.NewLazyErrorNodeSelector(volume.Spec.NodeAffinity.Required).Match(node)
	return matches && err == nil
}

// tolerating gives a pod's tolerations of one taint.
func tolerating(spec *corev1.PodSpec, taint corev1.Taint) []corev1.Toleration {
	var matching []corev1.Toleration
	for _, t := range spec.Tolerations {
		exists := t.Operator == corev1.TolerationOpExists
		if (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == taint.Key || t.Key == "" && exists) && (exists || t.Value == taint.Value) {
			matching = append(matching, t)
		}
	}
	return matching
}

func placed(spec corev1.PodSpec, placement charts.Placement) corev1.PodSpec {
	spec.NodeSelector = placement.NodeSelector
	for _, t := range placement.Tolerations {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
			Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect),
		})
	}
	return spec
}
