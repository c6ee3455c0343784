package cluster

import "cmp"

// Plugin names what connects pods across nodes.
type Plugin string

// The plugins. With NoPlugin, nodes are not Ready until the user's own runs.
const (
	Flannel  Plugin = "flannel"
	Cilium   Plugin = "cilium"
	NoPlugin Plugin = "none"
	// Calico and Canal come with RKE2.
	Calico Plugin = "calico"
	Canal  Plugin = "canal"
)

// Routing is how pods' packets cross the nodes' network.
type Routing string

// The ways.
const (
	Tunnel Routing = "tunnel"
	// Native gives each node's pod range a route in the network.
	Native Routing = "native"
)

// CNI chooses the pods' network. Left out, it is a VXLAN tunnel: Flannel's on k3s, and Canal's on RKE2.
type CNI struct {
	Plugin    Plugin  `json:"plugin,omitempty" yaml:"plugin,omitempty"`
	Routing   Routing `json:"routing,omitempty" yaml:"routing,omitempty"`
	WireGuard *bool   `json:"wireguard,omitempty" yaml:"wireguard,omitempty"`
}

// Plugin is what connects the pods, also where it is left out.
func (s *Spec) Plugin() Plugin { return cmp.Or(s.Network.CNI.Plugin, s.Distribution().Plugins()[0]) }

// Encrypts reports whether k3yard can set WireGuard up for one of the distribution's plugins. An empty one is its default.
func (d Distribution) Encrypts(plugin Plugin) bool {
	return plugin != NoPlugin && (d != RKE2 || plugin != Flannel && plugin != Calico)
}

// Routed reports whether the network carries pods' packets as they are.
func (c CNI) Routed() bool { return c.Routing == Native }

// Encrypted reports whether WireGuard is asked for.
func (c CNI) Encrypted() bool { return isTrue(c.WireGuard) }

// Controller names an ingress controller.
type Controller string

// The controllers.
const (
	Traefik      Controller = "traefik"
	NoController Controller = "none"
)

// Ingress chooses what takes the web's traffic. Left out, nothing does.
type Ingress struct {
	Controller Controller `json:"controller,omitempty" yaml:"controller,omitempty"`
	// Locations get one load balancer each. Without any there is one, beside the first server.
	Locations []string `json:"locations,omitempty" yaml:"locations,omitempty,flow"`
}

// On reports whether there is a controller.
func (i Ingress) On() bool { return i.Controller == Traefik }

// Off reports whether there is none. A controller that is unknown is neither on nor off.
func (i Ingress) Off() bool { return unlessUsual(i.Controller, NoController) == "" }

// IngressBalanced reports whether the ingress stands behind the cloud's load balancers, which speak the PROXY protocol to it.
// Otherwise ServiceLB opens its ports on the nodes.
func (s *Spec) IngressBalanced() bool { return s.Ingress.On() && s.Addons.CloudController.On() }

// IngressPlaces has a location for each of the ingress's balancers. It is empty for the one that stands beside the first server.
func (s *Spec) IngressPlaces() []string { return places(s.IngressBalanced(), s.Ingress.Locations) }

// IngressEntry is one load balancer of the ingress.
type IngressEntry struct{ Name, Location string }

// IngressEntries lists the balancers that the ingress's Services ask for.
func (c *Cluster) IngressEntries() []IngressEntry {
	var entries []IngressEntry
	for _, place := range c.Spec.IngressPlaces() {
		location := cmp.Or(place, c.Home)
		entries = append(entries, IngressEntry{Name: c.Prefix() + "-ingress-" + location, Location: location})
	}
	return entries
}
