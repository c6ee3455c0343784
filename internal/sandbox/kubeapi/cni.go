package kubeapi

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
)

// cniAnnotation stands for the configuration that a CNI leaves on a node's disk, where it outlasts the CNI's pod.
const cniAnnotation = "sandbox.invalid/cni"

func (c *Cluster) runsFlannel() bool { return c.config.FlannelBackend != "none" }

// networked says whether a node can give pods addresses.
func (c *Cluster) networked(node *corev1.Node) bool {
	return c.runsFlannel() || node.Annotations[cniAnnotation] != ""
}

// cniPods names, by node, a ready pod that mounts containerd's folder for CNIs. Any such pod counts as one.
func (c *Cluster) cniPods() map[string]string {
	if c.runsFlannel() {
		return nil
	}
	found := map[string]string{}
	for _, pod := range list[*corev1.Pod](c.store, pods) {
		if podReady(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil && v.HostPath.Path == charts.CNIConfigDir }) {
			found[pod.Spec.NodeName] = pod.Spec.Containers[0].Name
		}
	}
	return found
}
