package cluster

import "time"

// NodeDetail is what Kubernetes knows of one node, for people to read.
type NodeDetail struct {
	Conditions []NodeCondition
	// Pods are sorted by namespace and name.
	Pods []NodePod
	// Requested leaves out the pods that have finished, as the scheduler does.
	Requested, Allocatable   Compute
	OSImage, Kernel, Runtime string
	Metadata
}

// Compute is an amount of CPU and memory.
type Compute struct {
	MilliCPU    int64
	MemoryBytes int64
}

// NodeCondition is one condition of a Node. Its Status is True, False or Unknown.
type NodeCondition struct {
	Type, Status, Reason, Message string
	Since                         time.Time
}

// NodePod is a pod that is bound to a node.
type NodePod struct {
	Namespace, Name string
	// Phase is the pod's phase, or Terminating.
	Phase    string
	Ready    bool
	Restarts int
	// OwnerKind is the kind of its controller, and empty if it has none.
	OwnerKind string
	Requested Compute
}
