package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views/specform"
)

// topologyFields say how traffic reaches the cluster, and crosses it.
type topologyFields struct {
	subnets                    []field
	balanced, public, port     field
	private                    field
	plugin, routing, wireGuard field
	controller                 field
	balancers, nat, ingress    groupView
	shows                      struct{ balancers, nat, routing, wireGuard, ingress bool }
}

var (
	routingOptions    = []option{{"", "Through a tunnel"}, {string(cluster.Native), "By the network's routes"}}
	controllerOptions = []option{{"", "None"}, {string(cluster.Traefik), "Traefik"}}
)

func (e *Editor) topologyFields() topologyFields {
	t, can := &e.Form.Topology, e.Form.Can()
	f := topologyFields{
		subnets: []field{
			e.field("network.subnets.controlPlane", "Control plane's range", t.Subnets.ControlPlane, "Such as 10.0.1.0/24."),
			e.field("network.subnets.workers", "Workers' range", t.Subnets.Workers, "Such as 10.0.2.0/24."),
			e.field("network.subnets.balancers", "Load balancers' range", t.Subnets.Balancers, "It also holds a NAT machine."),
		},
		balanced:  e.field(specform.BalancersPath+".enabled", "API load balancer", t.Balanced, "Several servers get one by default."),
		public:    e.field(specform.BalancersPath+".public", "Reachable from", t.Public, "No firewall covers it, so a restricted API makes it private."),
		port:      e.field(specform.BalancersPath+".port", "Port", t.Port, ""),
		private:   e.field(specform.NATPath+".enabled", "Give the nodes no public address", "", "They reach the internet through one more machine, which is also k3yard's way in. It cannot be changed later."),
		plugin:    e.field("network.cni.plugin", "Network plugin", e.pluginValue(), either(t.Plugin == cluster.NoPlugin, "No node is Ready until yours runs. ", "")+"It cannot be changed later."),
		routing:   e.field("network.cni.routing", "Pods' packets travel", string(t.Routing), "With routes, the pod range lies inside the node range."),
		wireGuard: e.field("network.cni.wireguard", "Encrypt pods' traffic with WireGuard", "", ""),
		controller: e.field(specform.IngressPath+".controller", "Ingress controller", string(t.Controller),
			either(can.Controllers, "Traefik stands behind load balancers, which pass on each client's address.", "Traefik listens on ports 80 and 443 of the "+either(can.Inventory, "hosts.", "nodes."))),
		balancers: e.places(specform.BalancersPath, t.Balancers, "API locations", "One load balancer in each, and nodes use the nearest. With none, there is one beside the servers."),
		nat:       e.places(specform.NATPath, t.NAT, "NAT locations", "It stands in the first that has its type."),
		ingress:   e.places(specform.IngressPath, t.Ingress, "Ingress locations", "One load balancer in each. With none, there is one beside the first server."),
	}
	f.port.placeholder, f.nat.types.label = strconv.Itoa(e.Quote.Spec.BalancerPort()), "NAT server types"
	f.shows.balancers = can.Balancer && !t.Unbalanced()
	f.shows.nat = can.Routes && t.Private
	f.shows.routing = can.Routes && t.Plugin == cluster.Cilium || len(f.routing.problems) > 0
	f.shows.wireGuard = e.distribution().Encrypts(t.Plugin)
	f.shows.ingress = can.Controllers && !cluster.Ingress{Controller: t.Controller}.Off()
	return f
}

// places offers the locations of the cluster's zone.
func (e *Editor) places(path string, typed specform.Group, label, hint string) groupView {
	g := e.choices(path, typed)
	g.locations = e.field(path+".locations", label, "", hint)
	if zone := g.catalogue.LocationsIn(e.Quote.Spec.Zone(g.catalogue)); len(g.locationBound.Values) == 0 {
		g.locationBound.Values = zone
	}
	return g
}

func (f topologyFields) ofNetwork() []field {
	return slices.Concat([]field{
		f.balanced, f.public, f.port, f.balancers.locations, f.private, f.nat.locations, f.nat.types, f.plugin, f.routing, f.wireGuard,
	}, f.subnets)
}

// parked lists what the form does not show now.
func (f topologyFields) parked(form *specform.Form) []field {
	var parked []field
	park := func(shown bool, fields ...field) {
		if !shown {
			parked = append(parked, fields...)
		}
	}
	t, can := &form.Topology, form.Can()
	park(can.Routes, append(f.subnets, f.private.holding(either(t.Private, "on", ""))...)...)
	park(can.Balancer, f.balanced)
	park(f.shows.balancers, append(f.balancers.locations.holding(t.Balancers.Locations...), f.public, f.port)...)
	park(f.shows.nat, append(f.nat.locations.holding(t.NAT.Locations...), f.nat.types.holding(t.NAT.ServerTypes...)...)...)
	park(f.shows.routing, f.routing)
	park(f.shows.wireGuard, f.wireGuard.holding(either(t.WireGuard, "on", ""))...)
	park(f.shows.ingress, f.ingress.locations.holding(t.Ingress.Locations...)...)
	return parked
}

// holding repeats the field for each value.
func (f field) holding(values ...string) []field {
	fields := make([]field, len(values))
	for i, value := range values {
		fields[i] = field{name: f.name, value: value}
	}
	return fields
}

// switchOptions says what the default comes to, while it is chosen.
func switchOptions(f field, now bool, on, off string) []option {
	usual := "Default" + either(f.value == "", " ("+strings.ToLower(either(now, on, off))+")", "")
	return []option{{"", usual}, {"true", on}, {"false", off}}
}

func (e *Editor) networkSummary() string {
	if e.Form.External.On {
		return e.externalNetworkSummary()
	}
	spec := &e.Quote.Spec
	network := spec.Network
	if !e.Form.Can().Network {
		return "Pods in " + network.Pods + " · API at " + cmp.Or(network.APIAddress, "each server")
	}
	parts := []string{network.Range, "SSH from " + reachText(network.Allow.SSH), "API " + apiReachText(spec)}
	if network.NAT.On() {
		parts = append(parts, "private nodes")
	}
	if len(network.Allow.NodePorts) > 0 {
		parts = append(parts, "node ports from "+reachText(network.Allow.NodePorts))
	}
	if len(network.Rules) > 0 {
		parts = append(parts, cluster.Count(len(network.Rules), "rule"))
	}
	return strings.Join(parts, " · ")
}

func reachText(allowed []string) string {
	return either(cluster.Open(allowed), "anywhere", cluster.Count(len(allowed), "range"))
}

// apiReachText goes by what answers, and not only by the allow-list.
func apiReachText(spec *cluster.Spec) string {
	switch {
	case spec.HasPublicBalancer():
		return "from anywhere"
	case spec.Network.NAT.On() || len(spec.Network.Allow.API) == 0:
		return "through k3yard only"
	}
	return "from " + reachText(spec.Network.Allow.API)
}

func (e *Editor) balancerSummary() string {
	spec := &e.Quote.Spec
	if !spec.HasBalancer() {
		return "None"
	}
	return fmt.Sprintf("%d, %s, on port %d", len(spec.BalancerPlaces()), either(spec.HasPublicBalancer(), "public", "private"), spec.BalancerPort())
}

func (e *Editor) pluginSummary() string {
	cni := e.Quote.Spec.Network.CNI
	options := including(e.pluginOptions(), string(cni.Plugin))
	chosen := options[slices.IndexFunc(options, func(o option) bool { return o.value == string(cni.Plugin) })]
	return chosen.text + either(cni.Routed(), ", by routes", "") + either(e.Quote.Spec.PodsEncrypted(), ", encrypted", "")
}

func (e *Editor) ingressSummary() string {
	switch spec := &e.Quote.Spec; {
	case spec.IngressBalanced():
		return "Traefik behind " + cluster.Count(len(spec.IngressPlaces()), "load balancer")
	case spec.Ingress.On():
		return "Traefik on the nodes' own ports"
	}
	return "None"
}
