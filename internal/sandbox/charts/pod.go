package charts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// UninitializedTaint is on a node until a cloud controller has seen to it.
const UninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// Toleration has the fields of a pod's toleration that scheduling reads.
type Toleration struct {
	Key, Operator, Value, Effect string
}

// Taint is a node's taint.
type Taint struct {
	Key, Value, Effect string
}

// Placement says which nodes a pod may run on.
type Placement struct {
	NodeSelector map[string]string
	Tolerations  []Toleration
}

// JobPlacement is the placement of the job that installs the chart.
func (s Spec) JobPlacement() Placement {
	if !s.Bootstrap {
		return Placement{}
	}
	return Placement{
		NodeSelector: map[string]string{controlPlaneRole: "true"},
		Tolerations: []Toleration{
			{Key: "node.kubernetes.io/not-ready", Effect: "NoSchedule"},
			{Key: "node.kubernetes.io/network-unavailable", Effect: "NoSchedule"},
			{Key: UninitializedTaint, Value: "true", Effect: "NoSchedule"},
			{Key: "CriticalAddonsOnly", Operator: "Exists"},
			{Key: "node-role.kubernetes.io/etcd", Operator: "Exists", Effect: "NoExecute"},
			{Key: controlPlaneRole, Operator: "Exists", Effect: "NoSchedule"},
		},
	}
}

// Refusal gives the scheduler's reason against a node, or "" if it has none.
func (p Placement) Refusal(labels map[string]string, taints []Taint) string {
	for _, taint := range taints {
		if taint.Effect != "PreferNoSchedule" && !slices.ContainsFunc(p.Tolerations, taint.toleratedBy) {
			return fmt.Sprintf("had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	for key, want := range p.NodeSelector {
		if got, ok := labels[key]; !ok || got != want {
			return "didn't match Pod's node affinity/selector"
		}
	}
	return ""
}

func (t Taint) toleratedBy(by Toleration) bool {
	if by.Effect != "" && by.Effect != t.Effect {
		return false
	}
	if by.Operator == "Exists" {
		return by.Key == "" || by.Key == t.Key
	}
	return by.Key == t.Key && by.Value == t.Value
}

// Controller is the pod of a release that talks to Hetzner.
type Controller struct {
	Name        string
	HostNetwork bool
	Placement
}

// Controller reports false for a release that runs no such pod.
func (r Release) Controller() (Controller, bool) {
	switch r.Chart {
	case CloudControllerChart:
		v, err := r.cloudControllerValues()
		return Controller{CloudControllerChart, v.Networking.Enabled, v.placement()}, err == nil && v.ReplicaCount > 0
	case CSIChart:
		v, err := r.csiValues()
		return Controller{CSIChart + "-controller", false, v.Controller.Placement}, err == nil && v.Controller.ReplicaCount > 0
	case AutoscalerChart:
		v, err := r.autoscalerValues()
		return Controller{cmp.Or(v.FullnameOverride, "hetzner-"+AutoscalerChart), false, v.Placement}, err == nil && v.ReplicaCount > 0 && len(v.AutoscalingGroups) > 0
	default:
		return Controller{}, false
	}
}

type secretRef struct {
	Name, Key string
	Optional  bool
}

type envSource struct {
	SecretKeyRef *secretRef
}

type envVar struct {
	Name      string
	Value     string
	ValueFrom *envSource
}

func (e envVar) check(name string) error {
	if e.Value != "" && e.ValueFrom != nil {
		return fmt.Errorf("the Deployment is invalid: env %s: valueFrom may not be specified when value is not empty", name)
	}
	return nil
}

// environment resolves a container's variables as the kubelet does.
func environment(vars map[string]envVar, secrets Secrets) (map[string]string, error) {
	env := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		variable := vars[name]
		env[name] = variable.Value
		if variable.ValueFrom == nil || variable.ValueFrom.SecretKeyRef == nil {
			continue
		}
		ref := variable.ValueFrom.SecretKeyRef
		value, ok := secrets(ref.Name, ref.Key)
		if !ok && !ref.Optional {
			return nil, fmt.Errorf("couldn't find key %s in Secret %s", ref.Key, ref.Name)
		}
		env[name] = value
	}
	if env["HCLOUD_TOKEN"] == "" {
		return nil, fmt.Errorf("environment variable %q is required", "HCLOUD_TOKEN")
	}
	return env, nil
}
