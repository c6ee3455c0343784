//go:build linux

package main

// These are the parts of Kubernetes' objects that the stand-in reads or
// patches. The full types would make it slow to build.

type metadata struct {
	Name              string            `json:"name,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []owner           `json:"ownerReferences,omitempty"`
	Finalizers        []string          `json:"finalizers,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
}

// metadataPatch removes the annotations that are nil.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]string  `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Finalizers      []string           `json:"finalizers,omitempty"`
	DropFinalizers  []string           `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
}

type owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

type list[T any] struct {
	Items []T `json:"items"`
}

type secret struct {
	Metadata metadata          `json:"metadata"`
	Data     map[string][]byte `json:"data"`
}

type kubeNode struct {
	Metadata metadata   `json:"metadata,omitzero"`
	Spec     nodeSpec   `json:"spec,omitzero"`
	Status   nodeStatus `json:"status,omitzero"`
}

func (n kubeNode) condition(kind string) condition {
	for _, c := range n.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

type nodeSpec struct {
	PodCIDRs   []string `json:"podCIDRs,omitempty"`
	ProviderID string   `json:"providerID,omitempty"`
	Taints     []taint  `json:"taints,omitzero"` // an empty list clears them
}

type taint struct {
	Key       string `json:"key"`
	Value     string `json:"value,omitempty"`
	Effect    string `json:"effect"`
	TimeAdded string `json:"timeAdded,omitempty"`
}

type nodeStatus struct {
	Conditions []condition `json:"conditions,omitempty"`
	Addresses  []address   `json:"addresses,omitempty"`
}

type condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason,omitempty"`
	LastHeartbeatTime  string `json:"lastHeartbeatTime,omitempty"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}

type address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

type job struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		BackoffLimit int32 `json:"backoffLimit"`
		Template     struct {
			Spec podSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Succeeded int `json:"succeeded"`
	} `json:"status,omitzero"`
}

type podSpec struct {
	RestartPolicy string            `json:"restartPolicy"`
	HostNetwork   bool              `json:"hostNetwork"`
	NodeSelector  map[string]string `json:"nodeSelector"`
	Tolerations   []toleration      `json:"tolerations"`
	Containers    []container       `json:"containers"`
}

type toleration struct {
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator,omitempty"`
	Value    string `json:"value,omitempty"`
	Effect   string `json:"effect,omitempty"`
}

type container struct {
	Name    string   `json:"name"`
	Image   string   `json:"image"`
	Command []string `json:"command"`
}

const nodesPath = "/api/v1/nodes"

func nodePath(name string) string { return nodesPath + "/" + name }

func secretsPath(namespace string) string { return "/api/v1/namespaces/" + namespace + "/secrets" }

func jobsPath(namespace string) string { return "/apis/batch/v1/namespaces/" + namespace + "/jobs" }
