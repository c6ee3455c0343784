package charts

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

const ciliumDefaults = `
cni: {confPath: /etc/cni/net.d, binPath: /opt/cni/bin}
encryption: {type: ipsec}
ipam: {mode: cluster-pool, operator: {clusterPoolIPv4PodCIDRList: [10.0.0.0/8]}}
operator:
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    - {key: node.kubernetes.io/not-ready, operator: Exists}
    - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
`

// Where containerd looks for a CNI when k3s runs no Flannel.
const (
	CNIConfigDir = "/etc/cni/net.d"
	cniBinaryDir = "/opt/cni/bin"
)

const hetznerMTU = 1450

type ciliumValues struct {
	K8sServiceHost                     string
	K8sServicePort                     scalar
	RoutingMode, IPv4NativeRoutingCIDR string
	AutoDirectNodeRoutes               scalar
	MTU                                int
	CNI                                struct{ ConfPath, BinPath string }
	Encryption                         struct {
		Enabled bool
		Type    string
	}
	IPAM struct {
		Mode     string
		Operator struct{ ClusterPoolIPv4PodCIDRList []netip.Prefix }
	}
	Operator Placement
}

// scalar is a value that the chart takes with or without quotes.
type scalar string

func (s *scalar) UnmarshalJSON(text []byte) error {
	*s = scalar(slices.DeleteFunc(slices.Clone(text), func(b byte) bool { return b == '"' }))
	return nil
}

func (r Release) ciliumWorkloads() []Workload {
	v, tag := read[ciliumValues](r), ":v"+r.Version
	return []Workload{
		{Name: "cilium", Image: "quay.io/cilium/cilium" + tag, Daemon: true, HostNetwork: true, HostPath: v.CNI.ConfPath, Agent: true, Placement: everywhere},
		{Name: "cilium-operator", Image: "quay.io/cilium/operator-generic" + tag, HostNetwork: true, Placement: v.Operator},
	}
}

func (r Release) ciliumConfig() ConfigMap {
	v := read[ciliumValues](r)
	data := map[string]string{"routing-mode": cmp.Or(v.RoutingMode, "tunnel")}
	if v.Encryption.Enabled && v.Encryption.Type == "wireguard" {
		data["enable-wireguard"] = "true"
	}
	return ConfigMap{Name: "cilium-config", Data: data}
}

// checkCiliumAgent also fails where the real agent would start, and then lose pods' packets.
func (r Release) checkCiliumAgent(node Node) error {
	v := read[ciliumValues](r)
	loopback := v.K8sServiceHost == "127.0.0.1" || v.K8sServiceHost == "localhost"
	switch {
	case node.RunsFlannel:
		return errors.New("setting up vxlan device: address already in use by flannel.1")
	case loopback && node.RKE2 && v.K8sServicePort != "6443",
		loopback && !node.RKE2 && v.K8sServicePort != "6444" && (v.K8sServicePort != "6443" || !node.Server):
		return fmt.Errorf("unable to contact the API server at %s:%s: connection refused", v.K8sServiceHost, v.K8sServicePort)
	case !node.Supervised:
		return errors.New("still waiting for the operator to register its CRDs")
	case v.CNI.BinPath != cniBinaryDir:
		return fmt.Errorf("failed to find plugin \"cilium-cni\" in path [%s]", cniBinaryDir)
	case v.Encryption.Enabled && v.Encryption.Type != "wireguard":
		return errors.New(`secret "cilium-ipsec-keys" not found`)
	case node.InCloud && v.MTU > cmp.Or(node.MTU, hetznerMTU):
		return fmt.Errorf("the private network drops packets of %d bytes", v.MTU)
	case v.IPAM.Mode != "kubernetes" && slices.ContainsFunc(v.IPAM.Operator.ClusterPoolIPv4PodCIDRList, func(p netip.Prefix) bool { return p.Contains(node.IP) }):
		return fmt.Errorf("the pool of pods' addresses holds the node's own, %s", node.IP)
	case v.RoutingMode == "native":
		return v.checkNative(node)
	case v.RoutingMode != "" && v.RoutingMode != "tunnel":
		return fmt.Errorf("invalid routing mode %q", v.RoutingMode)
	}
	return nil
}

func (v ciliumValues) checkNative(node Node) error {
	native, err := netip.ParsePrefix(v.IPv4NativeRoutingCIDR)
	switch direct := v.AutoDirectNodeRoutes == "true"; {
	case err != nil:
		return errors.New("native routing cidr must be configured with option --ipv4-native-routing-cidr")
	case !native.Overlaps(node.PodRange):
		return fmt.Errorf("the pods of %s are masqueraded, since they are outside %s", node.PodRange, native)
	case direct && node.InCloud:
		return errors.New("unable to install direct node route: the destination must be directly reachable")
	case !direct && (!node.Routed || v.IPAM.Mode != "kubernetes"):
		return errors.New("the network has no route to this node's pods")
	}
	return nil
}
