package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	uninitialisedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	etcdVoter          = corev1.NodeConditionType("EtcdIsVoter")
	// keptAnnotation lists what k3yard set, so that it removes only its own.
	keptAnnotation = cluster.OwnPrefix + "kept"
)

type keptKeys struct {
	Labels      []string        `json:"labels,omitempty"`
	Annotations []string        `json:"annotations,omitempty"`
	Taints      []cluster.Taint `json:"taints,omitempty"`
}

func readKept(node *corev1.Node) keptKeys {
	var kept keptKeys
	_ = json.Unmarshal([]byte(node.Annotations[keptAnnotation]), &kept) // Unreadable counts as nothing.
	return kept
}

func summariseNode(node *corev1.Node) (cluster.KubeNode, bool) {
	kept := readKept(node)
	summary := cluster.KubeNode{Name: node.Name, Version: node.Status.NodeInfo.KubeletVersion}
	summary.Kept.Taints = kept.Taints
	summary.Has.Labels, summary.Kept.Labels = pick(node.Labels, kept.Labels)
	summary.Has.Annotations, summary.Kept.Annotations = pick(node.Annotations, kept.Annotations)
	for _, taint := range node.Spec.Taints {
		summary.Has.Taints = append(summary.Has.Taints, fromTaint(taint))
		summary.Uninitialised = summary.Uninitialised || taint.Key == uninitialisedTaint
	}
	holds := func(kind corev1.NodeConditionType) bool {
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	}
	summary.Ready, summary.Voter = holds(corev1.NodeReady), holds(etcdVoter)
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
	return ignoreNotFound(c.typed.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
}

type nodePatch struct {
	Metadata struct {
		// ResourceVersion keeps the list of taints from undoing a controller's change.
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Taints []corev1.Taint `json:"taints"`
	} `json:"spec"`
}

// SetMetadata gives a node the labels, annotations and taints, and takes away
// those that k3yard set before and no longer wants. Others' are left alone.
func (c *Client) SetMetadata(ctx context.Context, name string, want cluster.Metadata) error {
	// A new node is written to by several controllers at once, so conflicts are ordinary.
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return c.patchMetadata(ctx, name, want) })
}

func (c *Client) patchMetadata(ctx context.Context, name string, want cluster.Metadata) error {
	node, err := c.typed.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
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
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.typed.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager})
	return err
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
