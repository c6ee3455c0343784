package hetzner

import (
	"net/http"
	"net/netip"
	"slices"
)

const maxSubnets = 50

type network struct {
	meta
	IPRange    netip.Prefix `json:"ip_range"`
	Subnets    []subnet     `json:"subnets"`
	Routes     []route      `json:"routes"`
	Protection protection   `json:"protection"`
}

type subnet struct {
	Type        string       `json:"type"`
	IPRange     netip.Prefix `json:"ip_range"`
	NetworkZone string       `json:"network_zone"`
	Gateway     netip.Addr   `json:"gateway"`
}

type networkView struct {
	*network
	Servers       []int64 `json:"servers"`
	LoadBalancers []int64 `json:"load_balancers"`
	ExposeRoutes  bool    `json:"expose_routes_to_vswitch"`
}

var networks = collection[*network, networkView]{
	kind:      Networks,
	table:     func(p *project) table[*network] { return p.Networks },
	view:      viewNetwork,
	checkName: checkPlainName,
}

func addNetworkRoutes(t routeTable) {
	networks.addRoutes(t)
	t.add("POST /networks", createNetwork)
	t.add("DELETE /networks/{id}", networks.idle(deleteNetwork))
	t.add("GET /networks/{id}/members", networks.with(listMembers))
	t.add("POST /networks/{id}/actions/add_subnet", networks.idle(addSubnet))
	t.add("POST /networks/{id}/actions/delete_subnet", networks.idle(deleteSubnet))
	t.add("POST /networks/{id}/actions/add_route", networks.idle(addRoute))
	t.add("POST /networks/{id}/actions/delete_route", networks.idle(deleteRoute))
	t.add("POST /networks/{id}/actions/change_protection",
		networks.changeProtection(func(n *network) *protection { return &n.Protection }))
}

func viewNetwork(r *request, n *network) networkView {
	return networkView{
		network:       n,
		Servers:       r.p.Servers.ids(func(s *server) bool { return s.Links.on(n.ID).usable() }),
		LoadBalancers: r.p.Balancers.ids(func(b *balancer) bool { return b.Links.on(n.ID).usable() }),
	}
}

func (n *network) gateway() netip.Addr { return n.IPRange.Addr().Next() }

func within(inner, outer netip.Prefix) bool {
	return outer.Contains(inner.Addr()) && inner.Bits() >= outer.Bits()
}

// parsePrivateRange accepts an RFC 1918 range with a prefix of at most maxBits.
func parsePrivateRange(field, text string, maxBits int) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix != prefix.Masked() {
		return prefix, invalid(field, "must be a range in CIDR notation with no host bits set")
	}
	if prefix.Bits() > maxBits {
		return prefix, invalid(field, "must be a /%d or larger", maxBits)
	}
	for _, private := range []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"} {
		if within(prefix, netip.MustParsePrefix(private)) {
			return prefix, nil
		}
	}
	return prefix, invalid(field, "must be within the private ranges of RFC 1918")
}

type subnetRequest struct {
	Type        string `json:"type"`
	IPRange     string `json:"ip_range"`
	NetworkZone string `json:"network_zone"`
}

func createNetwork(r *request) (reply, error) {
	var in struct {
		naming
		IPRange      string          `json:"ip_range"`
		Subnets      []subnetRequest `json:"subnets"`
		Routes       []route         `json:"routes"`
		ExposeRoutes bool            `json:"expose_routes_to_vswitch"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if in.ExposeRoutes {
		return reply{}, fail(codeUnsupported, "the sandbox has no vSwitches")
	}
	ipRange, err := parsePrivateRange("ip_range", in.IPRange, 24)
	if err != nil {
		return reply{}, err
	}
	n := &network{IPRange: ipRange, Subnets: []subnet{}, Routes: []route{}}
	for _, s := range in.Subnets {
		if err := n.addSubnet(&r.catalogue, s); err != nil {
			return reply{}, err
		}
	}
	for _, rt := range in.Routes {
		if err := n.addRoute(rt); err != nil {
			return reply{}, err
		}
	}
	if err := networks.checkNew(r, in.naming); err != nil {
		return reply{}, err
	}
	n.meta = r.newMeta(in.naming)
	r.p.Networks[n.ID] = n
	return respond(http.StatusCreated, envelope{"network": viewNetwork(r, n)}), nil
}

func (n *network) addSubnet(cat *catalogue, in subnetRequest) error {
	if in.IPRange == "" {
		in.IPRange = n.firstFreeRange().String()
	}
	ipRange, err := parsePrivateRange("ip_range", in.IPRange, 30)
	switch {
	case err != nil:
		return err
	case in.Type != "cloud" && in.Type != "server":
		return invalid("type", "must be cloud")
	case cat.firstInZone(in.NetworkZone) == nil:
		return invalid("network_zone", "unknown network zone %q", in.NetworkZone)
	case len(n.Subnets) > 0 && n.Subnets[0].NetworkZone != in.NetworkZone:
		return invalid("network_zone", "all subnets of a network must be in one zone")
	case !within(ipRange, n.IPRange):
		return invalid("ip_range", "must be within the network's range")
	case n.overlaps(ipRange):
		return invalid("ip_range", "overlaps a subnet or a route")
	case len(n.Subnets) >= maxSubnets:
		return limitExceeded("subnets_per_network_limit")
	}
	n.Subnets = append(n.Subnets, subnet{in.Type, ipRange, in.NetworkZone, n.gateway()})
	return nil
}

// firstFreeRange may lie past the network's end, which the caller refuses.
func (n *network) firstFreeRange() netip.Prefix {
	candidate := netip.PrefixFrom(n.IPRange.Addr(), 24)
	for within(candidate, n.IPRange) && n.overlaps(candidate) {
		last := candidate.Addr().As4()
		last[3] = 255
		candidate = netip.PrefixFrom(netip.AddrFrom4(last).Next(), 24)
	}
	return candidate
}

// overlaps leaves out the default route, which may coexist with anything.
func (n *network) overlaps(prefix netip.Prefix) bool {
	return slices.ContainsFunc(n.Subnets, func(s subnet) bool { return s.IPRange.Overlaps(prefix) }) ||
		slices.ContainsFunc(n.Routes, func(rt route) bool { return rt.Destination.Bits() > 0 && rt.Destination.Overlaps(prefix) })
}

func addSubnet(r *request, n *network) (reply, error) {
	var in subnetRequest
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := n.addSubnet(&r.catalogue, in); err != nil {
		return reply{}, err
	}
	return r.brief("add_subnet", ref(Networks, n.ID))
}

func deleteSubnet(r *request, n *network) (reply, error) {
	var in struct {
		IPRange netip.Prefix `json:"ip_range"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	i := slices.IndexFunc(n.Subnets, func(s subnet) bool { return s.IPRange == in.IPRange })
	if i < 0 {
		return reply{}, fail(codeNotFound, "subnet %s not found", in.IPRange)
	}
	if slices.ContainsFunc(r.p.members(n), func(m member) bool { return m.Subnet == in.IPRange }) {
		return reply{}, fail(codeServiceError, "subnet %s still has attached resources", in.IPRange)
	}
	n.Subnets = slices.Delete(n.Subnets, i, i+1)
	return r.brief("delete_subnet", ref(Networks, n.ID))
}

// deleteNetwork is not blocked by members: they lose their interface.
func deleteNetwork(r *request, n *network) (reply, error) {
	if err := n.Protection.checkDelete(Networks); err != nil {
		return reply{}, err
	}
	for _, s := range r.p.Servers {
		if s.Links.remove(n.ID) {
			r.later(r.p, stepSetLinks, s.ID, 0)
		}
	}
	for _, b := range r.p.Balancers {
		b.Links.remove(n.ID)
	}
	delete(r.p.Networks, n.ID)
	return noContent()
}
