package node

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// What a tunnel adds to each packet.
const (
	vxlanOverhead     = 50
	wireGuardOverhead = 80
)

// chartConfig is a HelmChartConfig, which sets values of a chart that RKE2 packages.
type chartConfig struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name      string `yaml:"name"`
		Namespace string `yaml:"namespace"`
	} `yaml:"metadata"`
	Spec struct {
		Values string `yaml:"valuesContent"`
	} `yaml:"spec"`
}

func chartConfigFile(chart string, values pluginValues) (File, error) {
	content, valuesErr := marshal(values)
	config := chartConfig{APIVersion: "helm.cattle.io/v1", Kind: "HelmChartConfig"}
	config.Metadata.Name, config.Metadata.Namespace, config.Spec.Values = chart, "kube-system", string(content)
	document, err := marshal(config)
	return File{Path: rke2DataDir + "/server/manifests/k3yard-cni.yaml", Content: document}, errors.Join(valuesErr, err)
}

// pluginValues has the parts of the charts rke2-canal, rke2-flannel and rke2-calico.
// The last two default to the UDP port 4789 and the VNI 4096 that Windows demands.
type pluginValues struct {
	Flannel struct {
		Backend        string       `yaml:"backend,omitempty"`
		InterfaceRegex string       `yaml:"regexIface,omitempty"`
		Args           []string     `yaml:"args,omitempty"`
		Tolerations    []toleration `yaml:"tolerations,omitempty"`
	} `yaml:"flannel,omitempty"`
	Calico struct {
		PodMTU int `yaml:"vethuMTU"`
	} `yaml:"calico,omitempty"`
	Installation struct {
		Network struct {
			MTU  int           `yaml:"mtu,omitempty"`
			IPv4 autodetection `yaml:"nodeAddressAutodetectionV4,omitempty"`
			IPv6 autodetection `yaml:"nodeAddressAutodetectionV6,omitempty"`
		} `yaml:"calicoNetwork"`
	} `yaml:"installation,omitempty"`
}

type toleration struct {
	Operator string `yaml:"operator"`
}

type autodetection struct {
	Ranges     []string `yaml:"cidrs,omitempty"`
	Kubernetes string   `yaml:"kubernetes,omitempty"`
}

// pluginValuesFor keeps the tunnel on the nodes' own network, and its packets within that network's size.
// It is false for a plugin that RKE2 is not to install.
func pluginValuesFor(spec *cluster.Spec) (values pluginValues, packaged bool) {
	can, pattern := spec.Can(), ""
	if whole, err := netip.ParsePrefix(spec.Network.Range); err == nil && can.Routes {
		pattern = addressPattern(whole) // The default route, which Flannel would follow, is the public one.
	}
	switch spec.Plugin() {
	case cluster.Canal:
		overhead := vxlanOverhead
		if values.Flannel.Backend = "vxlan"; spec.Network.CNI.Encrypted() {
			values.Flannel.Backend, overhead = "wireguard", wireGuardOverhead
		}
		values.Flannel.InterfaceRegex, values.Calico.PodMTU = pattern, podMTU(spec, overhead)
	case cluster.Flannel:
		// The chart tolerates only a few taints, and a node without Flannel is never Ready.
		values.Flannel.Tolerations = []toleration{{Operator: "Exists"}}
		if pattern != "" {
			values.Flannel.Args = []string{"--ip-masq", "--kube-subnet-mgr", "--iface-regex=" + pattern}
		}
	case cluster.Calico:
		values.detectAddresses(spec)
	default:
		return values, false
	}
	return values, true
}

// podMTU takes existing hosts to be on Ethernet.
func podMTU(spec *cluster.Spec, overhead int) int {
	const ethernet, longerIPv6Header = 1500, 20
	if overhead == vxlanOverhead && slices.ContainsFunc(spec.Network.PodRanges(), func(p netip.Prefix) bool { return p.Addr().Is6() }) {
		overhead += longerIPv6Header
	}
	if can := spec.Can(); can.Network {
		return can.MTU - overhead
	}
	return ethernet - overhead
}

// detectAddresses goes by the range where there is one, since RKE2 on Windows cannot take the address from the Node.
func (v *pluginValues) detectAddresses(spec *cluster.Spec) {
	network := &v.Installation.Network
	if spec.Can().Network {
		network.MTU, network.IPv4.Ranges = podMTU(spec, vxlanOverhead), []string{spec.Network.Range}
		return
	}
	for _, pods := range spec.Network.PodRanges() {
		family := &network.IPv6
		if pods.Addr().Is4() {
			family = &network.IPv4
		}
		family.Kubernetes = "NodeInternalIP"
	}
}

// addressPattern is a regular expression for the addresses of an IPv4 range of /24 or larger.
func addressPattern(whole netip.Prefix) string {
	octets, bits := whole.Masked().Addr().As4(), min(whole.Bits(), 24)
	pattern := "^"
	for i := 0; i*8 < bits; i++ {
		var choices []string
		for offset := range 1 << max(0, (i+1)*8-bits) {
			choices = append(choices, strconv.Itoa(int(octets[i])+offset))
		}
		pattern += "(" + strings.Join(choices, "|") + ")[.]"
	}
	return pattern
}
