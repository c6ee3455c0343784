package checks

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

const (
	nodeAddress  check = "Node address"
	defaultRoute check = "Default route"

	iprouteFix = "Install iproute2 4.17 or later, which RHEL calls iproute. BusyBox's ip will not do."
)

// link, address and route are as "ip -j" prints them.
type link struct {
	Name      string    `json:"ifname"`
	Flags     []string  `json:"flags"`
	Addresses []address `json:"addr_info"`
}

type address struct {
	Local      string `json:"local"`
	Temporary  bool   `json:"temporary"`
	Deprecated bool   `json:"deprecated"`
	Tentative  bool   `json:"tentative"`
}

type route struct {
	Device   string  `json:"dev"`
	Source   string  `json:"prefsrc"`
	Metric   int64   `json:"metric"`
	NextHops []route `json:"nexthops"`
}

type network struct {
	// links is nil if ip printed no JSON.
	links []link
	// routes has the default routes: IPv4 first, and in each family the preferred first.
	routes []defaultWay
}

type defaultWay struct {
	route
	ipv4 bool
}

func parseNetwork(s *survey) network {
	var n network
	if json.Unmarshal([]byte(s.addresses), &n.links) != nil {
		return network{}
	}
	for i, text := range []string{s.routes4, s.routes6} {
		var routes []route
		_ = json.Unmarshal([]byte(text), &routes) // Without a route, ip may print nothing at all.
		slices.SortStableFunc(routes, func(a, b route) int { return cmp.Compare(a.Metric, b.Metric) })
		for _, r := range routes {
			if len(r.NextHops) > 0 {
				r.Device = r.NextHops[0].Device
			}
			// An "unreachable" or "blackhole" route has no device, or in IPv6 the loopback.
			if r.Device != "" && r.Device != "lo" {
				n.routes = append(n.routes, defaultWay{route: r, ipv4: i == 0})
			}
		}
	}
	return n
}

// usable lists the addresses that a node could have, those that last first.
func (l link) usable() []netip.Addr {
	var lasting, passing []netip.Addr
	for _, a := range l.Addresses {
		switch ip, _ := netip.ParseAddr(a.Local); {
		case !ip.IsGlobalUnicast() || ip.Zone() != "" || a.Tentative || a.Temporary || slices.Contains(l.Flags, "LOOPBACK"):
		case a.Deprecated:
			passing = append(passing, ip)
		default:
			lasting = append(lasting, ip)
		}
	}
	return append(lasting, passing...)
}

func (l link) first(ipv4 bool) netip.Addr {
	for _, ip := range l.usable() {
		if ip.Is4() == ipv4 {
			return ip
		}
	}
	return netip.Addr{}
}

func (n network) holding(ip netip.Addr) (link, bool) {
	i := slices.IndexFunc(n.links, func(l link) bool { return slices.Contains(l.usable(), ip) })
	if i < 0 {
		return link{}, false
	}
	return n.links[i], true
}

// choose finds the address by which others most likely reach the host.
func (n network) choose(h *inventory.Host, arrivedAt netip.Addr) []netip.Addr {
	literal, _ := netip.ParseAddr(h.Address)
	candidates := []netip.Addr{literal.Unmap(), arrivedAt}
	for _, way := range n.routes {
		source, _ := netip.ParseAddr(way.Source)
		candidates = append(candidates, source)
		if i := slices.IndexFunc(n.links, func(l link) bool { return l.Name == way.Device }); i >= 0 {
			candidates = append(candidates, n.links[i].first(way.ipv4))
		}
	}
	for _, candidate := range candidates {
		if _, held := n.holding(candidate); held {
			return []netip.Addr{candidate}
		}
	}
	return nil
}

func (n network) judgeAddress(h *inventory.Host, arrivedAt netip.Addr, facts *inventory.Facts) inventory.Finding {
	if n.links == nil {
		return nodeAddress.failed(iprouteFix, "\"ip -j addr show\" does not list its addresses.")
	}
	wanted, fix := h.Private, "Edit the host and give a private address that \"ip addr\" shows there, or none. Two have to be on one interface."
	if h.Lease != nil {
		wanted = slices.DeleteFunc([]netip.Addr{h.Lease.IPv4, h.Lease.IPv6}, func(ip netip.Addr) bool { return !ip.IsValid() })
		fix = "Give the host its node's address back, or take it out of its cluster and put it in again."
	}
	if len(wanted) == 0 {
		wanted = n.choose(h, arrivedAt)
	}
	if len(wanted) == 0 {
		return nodeAddress.failed("Edit the host and give the private address by which other nodes reach it.",
			"k3yard finds no address for its node. A loopback or link-local one will not do.")
	}
	l, _ := n.holding(wanted[0])
	ipv4, ipv6 := l.first(true), l.first(false)
	for _, ip := range wanted {
		switch other, held := n.holding(ip); {
		case !held:
			return nodeAddress.failed(fix, "None of its interfaces has %s as an address that a node can use.", ip)
		case other.Name != l.Name:
			return nodeAddress.failed(fix, "%s is on %s and %s is on %s, but a node uses one interface.", wanted[0], Printable(l.Name), ip, Printable(other.Name))
		case ip.Is4():
			ipv4 = ip
		default:
			ipv6 = ip
		}
	}
	facts.IPv4, facts.IPv6 = ipv4, ipv6
	var shown []string
	for _, ip := range []netip.Addr{ipv4, ipv6} {
		if ip.IsValid() {
			shown = append(shown, ip.String())
		}
	}
	return nodeAddress.passed("Other nodes reach it at %s, on %s.", cluster.All(shown), Printable(l.Name))
}

func (n network) judgeRoute() inventory.Finding {
	switch {
	case n.links == nil:
		return defaultRoute.failed(iprouteFix, "\"ip -j route show\" does not list its routes.")
	case len(n.routes) == 0:
		return defaultRoute.failed("Add one that outlasts a reboot. On a closed network it need lead nowhere: a dummy interface will do.",
			"It has no default route, without which k3s does not start and Services cannot be reached.")
	}
	return defaultRoute.passed("It has a default route, over %s.", Printable(n.routes[0].Device))
}
