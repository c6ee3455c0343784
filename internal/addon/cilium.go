package addon

import (
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

func ciliumEntry() Addon {
	return Addon{
		Name: string(cluster.Cilium), Title: "Cilium", Summary: "Connects pods across nodes, and enforces network policies.",
		Repo: "https://helm.cilium.io", Chart: "cilium", Version: "1.20.0", Namespace: systemNamespace,
		Bootstrap: true,
		Fixed:     "no pod has a network without it",
		Reserved: slices.Concat(
			reserve("network.cni decides it, and the network's routes follow that",
				"routingMode", "ipv4NativeRoutingCIDR", "autoDirectNodeRoutes", "encryption.enabled", "encryption.type"),
			reserve("Kubernetes gives each node its part of network.pods", "ipam.mode")),
		follows: func(spec *cluster.Spec) bool { return spec.Plugin() == cluster.Cilium },
		values:  typed(ciliumValuesFor),
	}
}

type ciliumValues struct {
	APIHost          string `yaml:"k8sServiceHost"`
	APIPort          string `yaml:"k8sServicePort"`
	ReplaceKubeProxy bool   `yaml:"kubeProxyReplacement"`
	NodePort         struct {
		HealthCheck bool `yaml:"enableHealthCheck"`
	} `yaml:"nodePort"`
	IPAM struct {
		Mode string `yaml:"mode"`
	} `yaml:"ipam"`
	Kubernetes struct {
		AwaitPodRange bool `yaml:"requireIPv4PodCIDR"`
	} `yaml:"k8s"`
	Routing     cluster.Routing  `yaml:"routingMode"`
	NativeRange string           `yaml:"ipv4NativeRoutingCIDR,omitempty"`
	MTU         int              `yaml:"MTU,omitempty"`
	Encryption  ciliumEncryption `yaml:"encryption,omitempty"`
	RollOut     bool             `yaml:"rollOutCiliumPods"`
	Envoy       struct {
		RollOut bool `yaml:"rollOutPods"`
	} `yaml:"envoy"`
	Operator ciliumOperator `yaml:"operator"`
}

type ciliumEncryption struct {
	Enabled bool   `yaml:"enabled"`
	Type    string `yaml:"type"`
}

type ciliumOperator struct {
	Replicas   int       `yaml:"replicas"`
	RollOut    bool      `yaml:"rollOutPods"`
	TaintNodes bool      `yaml:"setNodeTaints"`
	Placement  placement `yaml:",inline"`
}

// ciliumValuesFor keeps the chart's CNI paths, which are containerd's once Flannel is off, and lets
// it detect devices, whose names differ between machines.
func ciliumValuesFor(in Inputs) ciliumValues {
	network := in.Spec.Network
	values := ciliumValues{
		// k3s serves the API on this port of every node, with or without a pod network.
		APIHost: "127.0.0.1", APIPort: "6444",
		// Only this mode gives pods host ports. kube-proxy stays, and keeps answering the health checks of Services.
		ReplaceKubeProxy: true,
		Routing:          cluster.Tunnel, RollOut: true,
		Operator: ciliumOperator{
			Replicas: 1, RollOut: true,
			// Helm's job does not tolerate Cilium's taint, so it could never mend agents that fail.
			TaintNodes: false,
			Placement:  onServers(notReadyTaint, noNetworkTaint, "node.cloudprovider.kubernetes.io/uninitialized"),
		},
	}
	values.IPAM.Mode, values.Kubernetes.AwaitPodRange, values.Envoy.RollOut = "kubernetes", true, true
	if in.Spec.Distribution() == cluster.RKE2 {
		values.APIPort = strconv.Itoa(cluster.APIPort) // There, 6444 is a worker's way to the supervisor.
	}
	if in.Spec.Can().Network {
		// Cilium takes the overhead of its tunnel and of WireGuard off this.
		values.MTU = in.Spec.Can().MTU
	}
	if network.CNI.Routed() {
		values.Routing, values.NativeRange = cluster.Native, network.Range
	}
	if network.CNI.Encrypted() {
		values.Encryption = ciliumEncryption{Enabled: true, Type: "wireguard"}
	}
	return values
}
