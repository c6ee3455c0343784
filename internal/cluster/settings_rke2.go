package cluster

import (
	"fmt"
	"maps"
	"slices"
)

const rke2Prefix = "rke2-"

// k3sOnlySettings are those of settingKeys that RKE2 has dropped.
var k3sOnlySettings = []string{
	"default-local-storage-path", policySetting, backendSetting, "flannel-cni-conf", "flannel-conf", "flannel-ipv6-masq", "prefer-bundled-bin",
}

// withRKE2Keys adds the keys that only RKE2 has, as of v1.36.
func withRKE2Keys(shared map[string]settingRule) map[string]settingRule {
	list := settingRule{kind: ListSetting, verbatim: true}
	own := map[string]settingRule{
		"audit-policy-file":                  {serversOnly: true, fits: absolutePath, shape: pathShape},
		"pod-security-admission-config-file": {serversOnly: true, fits: absolutePath, shape: pathShape},
		"control-plane-probe-configuration":  list,
		"control-plane-resource-limits":      list,
		"control-plane-resource-requests":    list,
		"profile":                            {choices: []string{"cis", "etcd"}},
		"runtime-image":                      {},
	}
	for _, pod := range []string{"cloud-controller-manager", "etcd", "kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler"} {
		list.serversOnly = pod != "kube-proxy"
		own[pod+"-extra-env"], own[pod+"-extra-mount"], own[pod+"-image"] = list, list, settingRule{serversOnly: list.serversOnly}
	}
	for key, rule := range own {
		rule.rke2Only = true
		own[key] = rule
	}
	maps.Copy(own, shared)
	return own
}

// knows reports whether a spec of the distribution may set the key.
func (d Distribution) knows(key string) bool {
	rule, known := settingKeys[key]
	if d == RKE2 {
		return known && !slices.Contains(k3sOnlySettings, key)
	}
	return known && !rule.rke2Only
}

// unknownKey explains a key that the distribution does not know.
func (d Distribution) unknownKey(key string) string {
	switch rule, known := settingKeys[key]; {
	case d == RKE2 && refusedRKE2Settings.reason(key) != "":
		return fmt.Sprintf("%s cannot be set: %s.", clip(key), refusedRKE2Settings.reason(key))
	case rule.rke2Only:
		return fmt.Sprintf("%s has no setting %s. Only RKE2 has.", d.Title(), Quote(key))
	case known:
		return fmt.Sprintf("%s has no setting %s. Only k3s has.", d.Title(), Quote(key))
	}
	names := slices.DeleteFunc(slices.Clone(settingNames), func(name string) bool { return !d.knows(name) })
	return fmt.Sprintf("%s has no setting %s. The nearest that can be set is %q.", d.Title(), Quote(key), Nearest(key, names))
}

var refusedRKE2Settings = refusals{
	{"cni", "it follows from " + pluginPath},
	{"ingress-controller", "k3yard keeps RKE2's own off, and installs the one that ingress.controller names"},
	{"enable-servicelb", "it is on unless addons.hcloud-ccm is, or disable names servicelb"},
	{"cloud-provider-name cloud-provider-config", ownsCloud},
	{"node-name-from-cloud-provider-metadata", ownsIdentity},
	{"kubelet-path", "an upgrade would leave that kubelet behind"},
}

// refusedRKE2Components are what disable may not name on RKE2.
var refusedRKE2Components = refusals{
	{"rke2-coredns", "the jobs that install add-ons need the cluster's DNS"},
	{"rke2-canal rke2-flannel rke2-calico*", "it follows from " + pluginPath},
	{MetricsServer, "RKE2 calls it " + rke2Prefix + MetricsServer},
	{"traefik local-storage runtimes", "only k3s has a component of that name"},
}

func (s *Spec) componentFault(key string, values Setting) string {
	if key != "disable" || s.Distribution() != RKE2 {
		return ""
	}
	for _, name := range values {
		if reason := refusedRKE2Components.reason(name); reason != "" {
			return fmt.Sprintf("%s cannot hold %s: %s.", key, clip(name), reason)
		}
	}
	return ""
}

// metricsComponent is metrics-server as the disable list names it.
func (s *Spec) metricsComponent() string {
	if s.Distribution() == RKE2 {
		return rke2Prefix + MetricsServer
	}
	return MetricsServer
}

// RunsServiceLB reports whether the distribution's own load balancer opens the ports of Services on the nodes.
func (s *Spec) RunsServiceLB() bool {
	return !s.Addons.CloudController.On() && !slices.Contains(s.SettingsOf(s.controlGroup())["disable"], serviceLB)
}
