package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/component-helpers/resource"

	"github.com/k3yard/k3yard/internal/cluster"
)

// DescribeNode reads a Node and its pods. It may return ErrNoNode.
func (c *Client) DescribeNode(ctx context.Context, name string) (cluster.NodeDetail, error) {
	node, err := c.typed.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return cluster.NodeDetail{}, ErrNoNode
	} else if err != nil {
		return cluster.NodeDetail{}, err
	}
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", name).String()}
	pods, err := c.typed.core.Pods(metav1.NamespaceAll).List(ctx, onNode)
	if err != nil {
		return cluster.NodeDetail{}, fmt.Errorf("list the node's pods: %w", err)
	}
	detail := describeNode(node)
	for _, pod := range pods.Items {
		described := describePod(&pod)
		detail.Pods = append(detail.Pods, described)
		if !finished(&pod) {
			detail.Requested.MilliCPU += described.Requested.MilliCPU
			detail.Requested.MemoryBytes += described.Requested.MemoryBytes
		}
	}
	slices.SortFunc(detail.Pods, func(a, b cluster.NodePod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return detail, nil
}

func describeNode(node *corev1.Node) cluster.NodeDetail {
	info := node.Status.NodeInfo
	detail := cluster.NodeDetail{
		Allocatable: compute(node.Status.Allocatable), OSImage: info.OSImage, Kernel: info.KernelVersion, Runtime: info.ContainerRuntimeVersion,
		Metadata: cluster.Metadata{Labels: node.Labels, Annotations: node.Annotations},
	}
	for _, taint := range node.Spec.Taints {
		detail.Taints = append(detail.Taints, fromTaint(taint))
	}
	for _, c := range node.Status.Conditions {
		detail.Conditions = append(detail.Conditions, cluster.NodeCondition{
			Type: string(c.Type), Status: string(c.Status), Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.Time,
		})
	}
	return detail
}

func describePod(pod *corev1.Pod) cluster.NodePod {
	described := cluster.NodePod{
		Namespace: pod.Namespace, Name: pod.Name, Phase: string(pod.Status.Phase),
		Requested: compute(resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})),
		Ready: slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}),
	}
	if pod.DeletionTimestamp != nil && !finished(pod) {
		described.Phase = "Terminating"
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		described.OwnerKind = owner.Kind
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		described.Restarts += int(container.RestartCount)
	}
	return described
}

func compute(list corev1.ResourceList) cluster.Compute {
	return cluster.Compute{MilliCPU: list.Cpu().MilliValue(), MemoryBytes: list.Memory().Value()}
}
