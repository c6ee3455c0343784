package importer

import (
	"cmp"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

func (c *converter) convertCNI() {
	cni := c.file.get("networking.cni")
	mode, encryption, oldSwitch := cni.get("mode"), cni.get("encryption"), c.file.get("disable_flannel")
	cni.leave("Cilium is not the cluster's plugin.", "cilium", "cilium_egress_gateway")
	if e := cni.get("flannel.disable_kube_proxy"); c.flag(e, false) {
		c.warn(e, "kube-proxy runs: k3yard cannot switch it off.")
	}
	if oldSwitch.present() && c.release >= firstV2 {
		c.warn(oldSwitch, "hetzner-k3s %s ignored this key. The import reads it, unless networking.cni.enabled is set.", c.release)
	}
	if enabled := cni.get("enabled"); !c.flag(enabled, !c.flag(oldSwitch, false)) {
		if c.apply(enabled.or(oldSwitch), func(s *cluster.Spec) { s.Network.CNI.Plugin = cluster.NoPlugin }) {
			c.warn(enabled.or(oldSwitch), "The cluster has no pod network, and no node is Ready until you install one, as by addons.charts.")
		}
		cni.reason = "k3yard installs no plugin for it to apply to."
		return
	}
	if plugin := cluster.Plugin(c.word(mode)); plugin != "" {
		c.apply(mode, func(s *cluster.Spec) { s.Network.CNI.Plugin = plugin })
	}
	// One that is written and cannot be read errs on the safe side.
	if c.flag(encryption, c.release >= firstV2 || encryption.present()) {
		c.apply(encryption, func(s *cluster.Spec) { s.Network.CNI.WireGuard = new(true) })
		if encryption.written == "enable_ipsec_encryption" {
			c.warn(encryption, "Pods' traffic is encrypted by WireGuard, since k3s no longer has IPsec.")
		}
	}
	if c.spec.Plugin() == cluster.Cilium {
		c.convertCilium(cni)
	}
}

type toggle struct {
	Enabled bool `yaml:"enabled"`
}

type memoryRequest struct {
	Requests struct {
		Memory string `yaml:"memory"`
	} `yaml:"requests"`
}

// ciliumValues are those that hetzner-k3s gives the chart, and k3yard does not.
type ciliumValues struct {
	Encryption struct {
		Nodes bool `yaml:"nodeEncryption"`
	} `yaml:"encryption,omitempty"`
	TunnelProtocol string `yaml:"tunnelProtocol,omitempty"`
	EgressGateway  toggle `yaml:"egressGateway,omitempty"`
	BPF            struct {
		Masquerade bool `yaml:"masquerade"`
	} `yaml:"bpf,omitempty"`
	Hubble struct {
		Enabled bool `yaml:"enabled"`
		Metrics struct {
			Enabled []string `yaml:"enabled,flow"`
		} `yaml:"metrics,omitempty"`
		Relay toggle `yaml:"relay"`
		UI    toggle `yaml:"ui"`
	} `yaml:"hubble"`
	Operator struct {
		Replicas  int           `yaml:"replicas"`
		Resources memoryRequest `yaml:"resources"`
	} `yaml:"operator"`
	Resources memoryRequest `yaml:"resources"`
}

func (c *converter) convertCilium(cni *entry) {
	cilium := cni.get("cilium")
	cilium.leave(ownVersion, "chart_version")
	cilium.leave("The import reads no other file. Put its values into addons.cilium.values, in place of those that are there.", "helm_values_path")
	cilium.leave("k3yard has Cilium reach the API on each node, at 127.0.0.1:6444.", "k8s_service_host", "k8s_service_port")
	if e := cilium.get("encryption_type"); cmp.Or(c.word(e), "wireguard") != "wireguard" {
		c.warn(e, "k3yard encrypts pods' traffic only by WireGuard.")
	}
	c.convertRouting(cilium.get("routing_mode"))

	var values ciliumValues
	values.Encryption.Nodes, values.TunnelProtocol = c.spec.Network.CNI.Encrypted(), c.word(cilium.get("tunnel_protocol"))
	values.EgressGateway.Enabled = c.flag(cni.get("cilium_egress_gateway"), false)
	values.BPF.Masquerade = values.EgressGateway.Enabled
	hubble := func(key string) bool {
		on := c.flag(cilium.get(key), true)
		if !on {
			c.warn(cilium.get(key), "hetzner-k3s ignored false here. The import reads it as it was meant.")
		}
		return on
	}
	cilium.leave("Hubble, or the part that this needs, is off.", "hubble_relay_enabled", "hubble_ui_enabled", "hubble_metrics")
	if values.Hubble.Enabled = hubble("hubble_enabled"); values.Hubble.Enabled {
		values.Hubble.Relay.Enabled = hubble("hubble_relay_enabled")
		values.Hubble.UI.Enabled = values.Hubble.Relay.Enabled && hubble("hubble_ui_enabled")
		metrics := &values.Hubble.Metrics.Enabled
		c.eachWord(cilium.get("hubble_metrics"), func(_ *entry, word string) { *metrics = append(*metrics, strings.Trim(word, "{}")) })
		if len(*metrics) == 0 {
			*metrics = []string{"dns", "drop", "tcp", "flow", "port-distribution", "icmp", "http"}
		}
	}
	values.Operator.Replicas = c.number(cilium.get("operator_replicas"), 1)
	values.Operator.Resources.Requests.Memory = cmp.Or(c.text(cilium.get("operator_memory_request")), "128Mi")
	values.Resources.Requests.Memory = cmp.Or(c.text(cilium.get("agent_memory_request")), "512Mi")
	applyValues(c, cilium, values, func(s *cluster.Spec) *cluster.Overrides { return &s.Addons.Cilium })
}

func (c *converter) convertRouting(e *entry) {
	routing := cluster.Routing(c.word(e))
	if routing == "" || c.try(func(s *cluster.Spec) { s.Network.CNI.Routing = routing }) == "" {
		return
	}
	if c.apply(e, func(s *cluster.Spec) { s.Network.CNI.Routing, s.Network.Pods = routing, "" }) {
		c.warn(e, "The pod range is %s: with native routes it lies inside the network's.", c.spec.Network.UsualPods())
	}
}
