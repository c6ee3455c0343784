package cluster

// BusyAnnotation is on the Nodes while k3yard has any to restart or remove. The system upgrade controller's Plans wait for it to go.
const BusyAnnotation = OwnPrefix + "busy"

// AddonState is how far an add-on has got.
type AddonState string

// The states.
const (
	// AddonWaiting has no job that has started yet.
	AddonWaiting      AddonState = "waiting"
	AddonInstalling   AddonState = "installing"
	AddonInstalled    AddonState = "installed"
	AddonFailed       AddonState = "failed"
	AddonUninstalling AddonState = "uninstalling"
)

// AddonStatus is how one add-on stands.
type AddonStatus struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
	// Namespace has its Helm release.
	Namespace string     `json:"namespace,omitempty"`
	State     AddonState `json:"state" enum:"waiting,installing,installed,failed,uninstalling"`
	// Installed goes by State, which the earliest records lack.
	Installed bool `json:"installed"`
	// Upgrade says that it was installed before, in another version or with other values.
	Upgrade bool `json:"upgrade,omitempty"`
	// Off says that the spec has it switched off, or no longer has it.
	Off bool `json:"off,omitempty"`
}

// KubeChart is a HelmChart that k3yard made, and what has come of it.
type KubeChart struct {
	Name, Digest string
	// Namespace, Version and Needs are all that is known of a chart that has left the spec. Commas join the needs.
	Namespace, Version, Needs string
	// Aborts is true if its failure policy leaves a failed release in place.
	Aborts bool
	// Retries is the cluster's count of them when the chart was last applied.
	Retries int
	// State goes only by the job for the chart as it is now.
	State AddonState
	// Halted says that Helm has recorded a failure, which the job does not get past by itself.
	Halted bool
}

// Chart finds a chart by name. One that does not exist is zero.
func (k *KubeState) Chart(name string) KubeChart {
	chart, _ := find(k.Charts, func(c KubeChart) bool { return c.Name == name })
	return chart
}

// Release names a Helm release, whoever installed it.
type Release struct{ Namespace, Name string }

// Workload is one of an add-on's Deployments, StatefulSets or DaemonSets.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Wanted    int32  `json:"wanted"`
	Available int32  `json:"available"`
}
