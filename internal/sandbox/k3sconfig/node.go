package k3sconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	labelWord = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`)
	dnsName   = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
)

// kubeletLabels are the reserved labels that a kubelet may set on itself.
var kubeletLabels = []string{
	"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch",
	"beta.kubernetes.io/os", "beta.kubernetes.io/arch", "beta.kubernetes.io/instance-type",
	"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
	"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
}

func (c *Config) readNode() error {
	if c.NodeName != "" && !isDNSName(c.NodeName) {
		return fmt.Errorf("invalid node-name %q: not a lowercase RFC 1123 subdomain", c.NodeName)
	}
	c.Labels = map[string]string{}
	for _, label := range c.settings.split("node-label") {
		name, value, hasValue := strings.Cut(label, "=")
		if !hasValue || !isLabel(name, value) {
			return fmt.Errorf("failed to validate kubelet flags: invalid node label %q", label)
		}
		if isRestricted(name) {
			return fmt.Errorf("failed to validate kubelet flags: unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [%s]", name)
		}
		c.Labels[name] = value
	}
	for _, taint := range c.Taints {
		pair, effect, _ := strings.Cut(taint, ":")
		name, value, _ := strings.Cut(pair, "=")
		if !isLabel(name, value) || !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
			return fmt.Errorf("failed to parse kubelet flag: invalid taint spec: %s", taint)
		}
	}
	return nil
}

func isDNSName(name string) bool {
	return len(name) <= 253 && dnsName.MatchString(name)
}

func isLabel(name, value string) bool {
	if prefix, rest, qualified := strings.Cut(name, "/"); qualified {
		if !isDNSName(prefix) {
			return false
		}
		name = rest
	}
	return labelWord.MatchString(name) && (value == "" || labelWord.MatchString(value))
}

func isRestricted(name string) bool {
	prefix, _, qualified := strings.Cut(name, "/")
	under := func(domain string) bool { return strings.HasSuffix("."+prefix, "."+domain) }
	if !qualified || slices.Contains(kubeletLabels, name) || under("node.kubernetes.io") || under("kubelet.kubernetes.io") {
		return false
	}
	return under("kubernetes.io") || under("k8s.io")
}
