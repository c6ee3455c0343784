package addon

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
	notReadyTaint    = "node.kubernetes.io/not-ready"
	noNetworkTaint   = "node.kubernetes.io/network-unavailable"
)

func workloadEntries() []Addon {
	return []Addon{ciliumEntry(), traefikEntry(), autoscalerEntry(), longhornEntry(), cephRBDEntry(), cephFSEntry(), rancherEntry()}
}

// reserve takes paths with dots between their keys.
func reserve(why string, paths ...string) []Reserved {
	var all []Reserved
	for _, path := range paths {
		all = append(all, Reserved{Path: strings.Split(path, "."), Why: why})
	}
	return all
}

type toleration struct {
	Key      string `yaml:"key,omitempty"`
	Operator string `yaml:"operator"`
}

func tolerate(keys ...string) []toleration {
	var all []toleration
	for _, key := range keys {
		all = append(all, toleration{Key: key, Operator: "Exists"})
	}
	return all
}

// placement says which nodes a chart's pods run on.
type placement struct {
	NodeSelector map[string]string `yaml:"nodeSelector"`
	Tolerations  []toleration      `yaml:"tolerations"`
}

// onServers tolerates what a bootstrap job does of the taints that people set, which is all that a spec may give its servers.
func onServers(moreTaints ...string) placement {
	return placement{
		NodeSelector: map[string]string{controlPlaneRole: "true"},
		Tolerations:  append(tolerate("CriticalAddonsOnly", controlPlaneRole, "node-role.kubernetes.io/etcd"), tolerate(moreTaints...)...),
	}
}

// repels reports whether a group's nodes turn away a pod that tolerates nothing.
func repels(spec *cluster.Spec, group cluster.Group) bool {
	return slices.ContainsFunc(spec.TaintsOf(group), func(t cluster.Taint) bool { return t.Effect != "PreferNoSchedule" })
}

// openGroups lists the groups that take such a pod.
func openGroups(spec *cluster.Spec) []cluster.Group {
	return slices.DeleteFunc(spec.Groups(), func(g cluster.Group) bool { return repels(spec, g) })
}
