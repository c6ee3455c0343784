package api

import (
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

// NodeDetails is a node, with what Kubernetes says of it.
type NodeDetails struct {
	Node
	Image      string               `json:"image"`
	JoinedAt   time.Time            `json:"joinedAt,omitzero"`
	Actions    []cluster.NodeAction `json:"actions" nullable:"false" doc:"What the caller can ask for now"`
	Kubernetes *KubernetesNode      `json:"kubernetes,omitempty"`
	Trouble    string               `json:"trouble,omitempty" doc:"Why kubernetes is absent"`
}

// KubernetesNode is a Node object and its pods.
type KubernetesNode struct {
	Conditions  []Condition       `json:"conditions" nullable:"false"`
	Pods        []Pod             `json:"pods" nullable:"false"`
	Requested   Compute           `json:"requested" doc:"By the pods that have not finished"`
	Allocatable Compute           `json:"allocatable"`
	OSImage     string            `json:"osImage"`
	Kernel      string            `json:"kernel"`
	Runtime     string            `json:"runtime"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []cluster.Taint   `json:"taints,omitempty"`
}

// Compute is an amount of CPU and memory.
type Compute struct {
	MilliCPU    int64 `json:"milliCPU"`
	MemoryBytes int64 `json:"memoryBytes"`
}

// Condition is one condition of a Node.
type Condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
}

// Pod is a pod that is bound to a node.
type Pod struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Phase     string  `json:"phase" doc:"Its phase, or Terminating"`
	Ready     bool    `json:"ready"`
	Restarts  int     `json:"restarts"`
	OwnerKind string  `json:"ownerKind,omitempty" doc:"The kind of its controller"`
	Requested Compute `json:"requested"`
}

func toNodeDetails(n service.NodeInfo, reading service.NodeReading) NodeDetails {
	details := NodeDetails{Node: toNode(n.Node), Image: n.Image, JoinedAt: n.JoinedAt, Actions: []cluster.NodeAction{}, Trouble: reading.Trouble}
	for _, action := range cluster.NodeActions() {
		if n.Cluster.Rights.Change() && n.Cluster.Allows(n.Name, action) {
			details.Actions = append(details.Actions, action)
		}
	}
	if reading.Detail != nil {
		details.Kubernetes = toKubernetesNode(reading.Detail)
	}
	return details
}

func toKubernetesNode(d *cluster.NodeDetail) *KubernetesNode {
	node := &KubernetesNode{
		Conditions: []Condition{}, Pods: []Pod{}, Requested: Compute(d.Requested), Allocatable: Compute(d.Allocatable),
		OSImage: d.OSImage, Kernel: d.Kernel, Runtime: d.Runtime, Labels: d.Labels, Annotations: d.Annotations, Taints: d.Taints,
	}
	for _, c := range d.Conditions {
		node.Conditions = append(node.Conditions, Condition(c))
	}
	for _, p := range d.Pods {
		node.Pods = append(node.Pods, Pod{
			Namespace: p.Namespace, Name: p.Name, Phase: p.Phase, Ready: p.Ready, Restarts: p.Restarts, OwnerKind: p.OwnerKind, Requested: Compute(p.Requested),
		})
	}
	return node
}
