package charts

import "net/netip"

// Workload is a Deployment of one pod, or a DaemonSet.
type Workload struct {
	Name, Image         string
	Daemon, HostNetwork bool
	// HostPath is a folder of the node's that it mounts, if any.
	HostPath string
	// Agent says that its pods run only where CheckAgent passes.
	Agent bool
	Placement
}

// Machine is what a privileged pod finds under its node.
type Machine interface {
	HasPackage(name string) bool
	UnitActive(name string) bool
	ModuleLoaded(name string) bool
}

// Node is where an agent starts.
type Node struct {
	Server, InCloud, RunsFlannel bool
	// MTU is that of a cloud's private network, and zero for Hetzner's.
	MTU      int
	IP       netip.Addr
	PodRange netip.Prefix
	// RKE2 serves the API on 6443 of every node, where k3s does on 6444.
	RKE2 bool
	// Routed says that the network has a route to PodRange.
	Routed bool
	// Supervised says that the release's Deployments are running.
	Supervised bool
}

var everywhere = Placement{Tolerations: []Toleration{{Operator: "Exists"}}}

// Workloads gives nothing for a chart that has a Controller or a Program. name is the release's.
func (r Release) Workloads(name string) []Workload {
	switch r.Chart {
	case CiliumChart:
		return r.ciliumWorkloads()
	case TraefikChart:
		return r.traefikWorkloads(name)
	case RancherChart:
		return []Workload{{Name: RancherChart, Image: "rancher/rancher:v" + r.Version}}
	case LonghornChart:
		return r.longhornWorkloads()
	case CephRBDChart, CephFSChart:
		return r.cephWorkloads(name)
	}
	return nil
}

// CheckAgent starts the release's agent on paper. An error is what its pod would crash with.
func (r Release) CheckAgent(node Node, machine Machine) error {
	switch r.Chart {
	case CiliumChart:
		return r.checkCiliumAgent(node)
	case LonghornChart:
		return checkLonghornHost(machine)
	case CephRBDChart, CephFSChart:
		return r.checkCephHost(machine)
	}
	return nil
}

// read is for the values of an installed release, whose decoding has been checked.
func read[T any](r Release) T {
	var v T
	_ = r.Values.decode(&v)
	return v
}

func decodes[T any](r Release) error { return r.Values.decode(new(T)) }
