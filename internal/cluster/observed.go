package cluster

import "slices"

// KubeState is what a cluster's Kubernetes API last showed.
type KubeState struct {
	// Known is false while the API is not being watched. Nothing else then counts.
	Known bool
	// Err is why the last attempt to watch failed.
	Err    error
	Nodes  []KubeNode
	Charts []KubeChart
	// Releases are Helm's, whoever installed them.
	Releases []Release
	// ServiceUIDs are those of the Services of type LoadBalancer.
	ServiceUIDs []string
	// Grantees are the people for whom k3yard keeps a role binding.
	Grantees []string
	// RolesKept is true if the gateway's, viewers' and admins' rights are as k3yard sets them.
	RolesKept bool
	// Namespaces are those that hold the members' binding.
	Namespaces   []KubeNamespace
	LocalVolumes []LocalVolume
	// Snapshots are the files on the servers that k3s lists as ready to use.
	// Of each, only File, Node, Size and TakenAt are set.
	Snapshots []Snapshot
	Tokens    []HeldToken
	// FailedPulls are those of the pods in kube-system.
	FailedPulls []FailedPull
}

// FailedPull is an image that a node's kubelet cannot download.
type FailedPull struct{ Node, Image string }

// HeldToken is a cloud token in one of k3yard's Secrets, or in a pod.
type HeldToken struct {
	// Secret is empty for a pod's.
	Secret string
	Mark   string
}

// LocalVolume is a PersistentVolume whose data is on one node's disk.
type LocalVolume struct {
	Node string
	// Name is its claim as namespace/name, or the volume's own name if it has none.
	Name string
}

// KubeNamespace is a namespace that was opened to members.
type KubeNamespace struct {
	Name string
	// Kept is true if its binding and its Pod Security level are as k3yard sets them.
	Kept bool
}

// KubeNode is a Node object, cut down to what k3yard decides by.
type KubeNode struct {
	Name  string
	Ready bool
	// Uninitialised is true until the cloud controller has seen to the node.
	Uninitialised bool
	// Voter is true for a server that is a voting member of etcd.
	Voter   bool
	Version string
	BootID  string
	// PodRanges are empty until Kubernetes has given the node its part of the cluster's.
	PodRanges []string
	// Cordoned is true whoever did it, and Held if k3yard did and is to undo it.
	Cordoned, Held bool
	// Has is the node's metadata, and Kept the part of it that k3yard last set.
	Has, Kept Metadata
}

// Metadata is the labels, annotations and taints of a node.
type Metadata struct {
	Labels      map[string]string
	Annotations map[string]string
	Taints      []Taint
}

// Satisfies reports whether the node has all that is wanted, and nothing that
// k3yard once set and no longer wants.
func (n KubeNode) Satisfies(want Metadata) bool {
	holds := func(has, kept, wanted map[string]string) bool {
		for key, value := range wanted {
			_, tracked := kept[key]
			if found, ok := has[key]; !ok || found != value || !tracked {
				return false
			}
		}
		return len(kept) == len(wanted)
	}
	return holds(n.Has.Labels, n.Kept.Labels, want.Labels) &&
		holds(n.Has.Annotations, n.Kept.Annotations, want.Annotations) &&
		slices.Equal(n.Kept.Taints, want.Taints) &&
		!slices.ContainsFunc(want.Taints, func(t Taint) bool { return !slices.Contains(n.Has.Taints, t) })
}
