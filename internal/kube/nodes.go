package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	uninitialisedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	etcdVoter          = corev1.NodeConditionType("EtcdIsVoter")
	// keptAnnotation lists what k3yard set, so that it removes only its own.
	keptAnnotation = cluster.OwnPrefix + "kept"
	// argsAnnotation and rke2ArgsAnnotation are where a distribution lists its flags, those from its configuration file too.
	argsAnnotation     = "k3s.io/node-args"
	rke2ArgsAnnotation = "rke2.io/node-args"
)

// conflictBackoff is patient, because several controllers write to a new node at once.
var conflictBackoff = wait.Backoff{Steps: 8, Duration: 10 * time.Millisecond, Factor: 2, Jitter: 0.5}

type keptKeys struct {
	Labels      []string        `json:"labels,omitempty"`
	Annotations []string        `json:"annotations,omitempty"`
	Taints      []cluster.Taint `json:"taints,omitempty"`
}

func readKept(node *corev1.Node) keptKeys {
	text, ok := node.Annotations[keptAnnotation]
	if !ok {
		return keptKeys{Taints: registeredTaints(node)}
	}
	var kept keptKeys
	_ = json.Unmarshal([]byte(text), &kept) // Unreadable counts as nothing.
	return kept
}

// registeredTaints are k3yard's too, even if the spec dropped them while the node was joining.
func registeredTaints(node *corev1.Node) []cluster.Taint {
	var args []string
	_ = json.Unmarshal([]byte(node.Annotations[argsAnnotation]+node.Annotations[rke2ArgsAnnotation]), &args) // Unreadable counts as nothing.
	var taints []cluster.Taint
	for i := 1; i < len(args); i++ {
		if taint, err := cluster.ParseTaint(args[i]); err == nil && args[i-1] == "--node-taint" {
			taints = append(taints, taint)
		}
	}
	return taints
}

func holds(node *corev1.Node, kind corev1.NodeConditionType) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

func summariseNode(node *corev1.Node) (cluster.KubeNode, bool) {
	kept := readKept(node)
	summary := cluster.KubeNode{Name: node.Name, Version: node.Status.NodeInfo.KubeletVersion, BootID: node.Status.NodeInfo.BootID}
	summary.Cordoned, summary.Held = node.Spec.Unschedulable, cordonOf(node) == cordon{on: true, marked: true}
	summary.Kept.Taints, summary.PodRanges = kept.Taints, node.Spec.PodCIDRs
	summary.Has.Labels, summary.Kept.Labels = pick(node.Labels, kept.Labels)
	summary.Has.Annotations, summary.Kept.Annotations = pick(node.Annotations, kept.Annotations)
	for _, taint := range node.Spec.Taints {
		summary.Has.Taints = append(summary.Has.Taints, fromTaint(taint))
		summary.Uninitialised = summary.Uninitialised || taint.Key == uninitialisedTaint
	}
	summary.Ready, summary.Voter = holds(node, corev1.NodeReady), holds(node, etcdVoter)
	return summary, true
}

// pick returns the values that the keys have now, and the keys as a set.
func pick(values map[string]string, keys []string) (has, kept map[string]string) {
	has, kept = map[string]string{}, map[string]string{}
	for _, key := range keys {
		kept[key] = ""
		if value, ok := values[key]; ok {
			has[key] = value
		}
	}
	return has, kept
}

func fromTaint(t corev1.Taint) cluster.Taint {
	return cluster.Taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)}
}

// RemoveNode deletes the Node of a machine that is gone.
func (c *Client) RemoveNode(ctx context.Context, name string) error {
	return ignoreNotFound(c.typed.core.Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
}

type metadataPatch struct {
	// ResourceVersion keeps a patch from undoing a change that it has not seen.
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

type nodePatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     struct {
		Taints []corev1.Taint `json:"taints"`
	} `json:"spec"`
}

// SetMetadata gives a node the labels, annotations and taints, and takes away
// those that k3yard set before and no longer wants. Others' are left alone.
func (c *Client) SetMetadata(ctx context.Context, name string, want cluster.Metadata) error {
	return retry.RetryOnConflict(conflictBackoff, func() error { return c.patchMetadata(ctx, name, want) })
}

func (c *Client) patchMetadata(ctx context.Context, name string, want cluster.Metadata) error {
	node, err := c.typed.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	before := readKept(node)
	after, err := json.Marshal(keptKeys{
		Labels: slices.Sorted(maps.Keys(want.Labels)), Annotations: slices.Sorted(maps.Keys(want.Annotations)), Taints: want.Taints,
	})
	if err != nil {
		return err
	}
	var patch nodePatch
	patch.Metadata.ResourceVersion = node.ResourceVersion
	patch.Metadata.Labels = mergePatch(before.Labels, want.Labels)
	patch.Metadata.Annotations = mergePatch(before.Annotations, want.Annotations)
	patch.Metadata.Annotations[keptAnnotation] = new(string(after))
	patch.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.ContainsFunc(slices.Concat(before.Taints, want.Taints), fromTaint(t).SameSlot)
	})
	for _, t := range want.Taints {
		patch.Spec.Taints = append(patch.Spec.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
	}
	return patchNode(ctx, c, name, patch)
}

// mergePatch sets the wanted keys, and removes the earlier ones with a null.
func mergePatch(earlier []string, wanted map[string]string) map[string]*string {
	patch := map[string]*string{}
	for _, key := range earlier {
		patch[key] = nil
	}
	for key, value := range wanted {
		patch[key] = &value
	}
	return patch
}
