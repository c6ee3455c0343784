package cluster

import (
	"net/netip"
	"slices"
)

const (
	pluginPath    = "network.cni.plugin"
	routingPath   = "network.cni.routing"
	wireGuardPath = "network.cni.wireguard"
	embeddedPath  = "registries.embedded"

	switchOnController = "Switch addons.hcloud-ccm on"
)

func (s *Spec) validateCNI(ps *Problems) {
	cni := s.Network.CNI
	var plugins []string
	for _, plugin := range s.Distribution().Plugins() {
		plugins = append(plugins, string(plugin))
	}
	switch known := slices.Contains(plugins, string(s.Plugin())); {
	case !known && slices.Contains(RKE2.Plugins(), cni.Plugin):
		ps.Addf(pluginPath, "Only RKE2 comes with %s. Set kubernetes.distribution to %s, or use %s.", cni.Plugin, RKE2, Either(plugins))
		return
	case !known:
		ps.Addf(pluginPath, "Use %s, not %s. With none, you install a plugin of your own.", Either(plugins), Quote(string(cni.Plugin)))
		return
	case cni.Plugin == Cilium && slices.ContainsFunc(s.Network.PodRanges(), func(p netip.Prefix) bool { return p.Addr().Is6() }):
		ps.Addf(pluginPath, "k3yard sets Cilium up for IPv4 only, and the pods have an IPv6 range. Use flannel, or none and a chart of your own.")
	case cni.Plugin == NoPlugin:
		ps.refuse(cni.Encrypted(), wireGuardPath, "k3yard installs no plugin that it could tell to encrypt.")
	case !s.Distribution().Encrypts(cni.Plugin):
		ps.refuse(cni.Encrypted(), wireGuardPath, "On RKE2, k3yard sets WireGuard up for canal and cilium only.")
	}
	switch {
	case cni.Routing == "" || cni.Routing == Tunnel:
	case !cni.Routed():
		ps.Addf(routingPath, "Use %s or %s, not %s.", Tunnel, Native, Quote(string(cni.Routing)))
	case !s.Can().Network:
		ps.Addf(routingPath, "k3yard makes no network here that could hold the routes. Use %s.", Tunnel)
	case !s.Can().Routes:
		ps.Addf(routingPath, "k3yard adds no routes to a network on %s. Use %s.", s.Can().Title, Tunnel)
	case cni.Plugin != Cilium:
		ps.Addf(routingPath, "Only Cilium runs with native routes. Set the plugin to %s, or use %s.", Cilium, Tunnel)
	case !s.Addons.CloudController.On():
		ps.Addf(routingPath, "The cloud controller makes the routes. %s, or use %s.", switchOnController, Tunnel)
	}
}

func (s *Spec) validateIngress(ps *Problems) {
	const path, placesPath = "ingress.controller", "ingress.locations"
	placed := len(s.Ingress.Locations) > 0
	switch controller := s.Ingress.Controller; {
	case s.Ingress.Off():
		ps.refuse(placed, placesPath, "There is no ingress unless ingress.controller is traefik.")
	case controller != Traefik:
		ps.Addf(path, "Use %s or %s, not %s. Another controller can be one of addons.charts.", Traefik, NoController, Quote(string(controller)))
	case s.IngressBalanced():
		validateChoices(ps, placesPath, s.Ingress.Locations)
	case placed && !s.Can().Controllers:
		ps.refuse(placed, placesPath, "k3yard makes no load balancer here: Traefik listens on the machines' own ports.")
	case placed:
		ps.Addf(placesPath, "The cloud controller makes the ingress's load balancers. %s, or leave this out.", switchOnController)
	case s.Network.NAT.On() && s.Can().Network:
		ps.Addf(path, "Behind a NAT machine only a load balancer can reach Traefik, and the cloud controller makes that. %s.", switchOnController)
	case slices.Contains(s.SettingsOf(s.controlGroup())["disable"], serviceLB):
		ps.Addf(path, "Without a cloud controller, ServiceLB opens Traefik's ports, and the settings disable it. Take %s out of disable.", serviceLB)
	}
}
