package views

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Node is all that a node's page shows.
type Node struct {
	Cluster Cluster
	cluster.Node
	// Detail is nil if Kubernetes said nothing of the node, and Trouble then says why.
	Detail  *cluster.NodeDetail
	Trouble string
	Log     NodeLog
}

// NodeLog is the end of k3s's log, or why it could not be had. It is zero until the machine has been asked.
type NodeLog struct {
	Read          bool
	Text, Trouble string
}

func (n Node) url(below ...string) string { return NodeURL(n.Cluster.Name(), n.Name, below...) }

func (n Node) blocks() []cluster.Block {
	return slices.DeleteFunc(slices.Clone(n.Cluster.Status.Blocks), func(b cluster.Block) bool { return b.Node != n.Name })
}

func (n Node) labels() []string {
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(n.Detail.Labels)) {
		labels = append(labels, key+"="+n.Detail.Labels[key])
	}
	return labels
}

func (n Node) taints() []string {
	var taints []string
	for _, taint := range n.Detail.Taints {
		taints = append(taints, taint.String())
	}
	return taints
}

// conditionLook knows that most conditions name a fault, and so are good when false.
func conditionLook(c cluster.NodeCondition) look {
	wanted := either(c.Type == "Ready" || c.Type == "EtcdIsVoter", "True", "False")
	return either(c.Status == wanted, lookGood, lookWarn)
}

func podLook(pod cluster.NodePod) (look, string) {
	switch pod.Phase {
	case "Running":
		return either(pod.Ready, lookGood, lookWarn), either(pod.Ready, "Running", "Not ready")
	case "Failed":
		return lookBad, pod.Phase
	}
	return lookIdle, pod.Phase
}

func cores(milli int64) string { return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64) }

func memory(bytes int64) string {
	const mebibyte, gibibyte = 1 << 20, 1 << 30
	if bytes < gibibyte {
		return fmt.Sprintf("%.0f MiB", float64(bytes)/mebibyte)
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/gibibyte)
}

func share(part, whole int64) int64 { return 100 * part / max(whole, 1) }
