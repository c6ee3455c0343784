package hetzner

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

const maxNetworkMembers = 100

// link is an attachment to a network. Its address is taken from the request
// on, but shows and works only once the action has finished.
type link struct {
	compute.Link
	Subnet netip.Prefix
	Ready  bool
}

func (l *link) usable() bool { return l != nil && l.Ready }

type links []*link

func (ls links) on(networkID int64) *link {
	return first(ls, func(l *link) bool { return l.NetworkID == networkID })
}

func (ls links) ready() links { return keep(ls, (*link).usable) }

func (ls links) markReady() {
	for _, l := range ls {
		l.Ready = true
	}
}

func (ls *links) remove(networkID int64) bool {
	found := ls.on(networkID) != nil
	*ls = keep(*ls, func(l *link) bool { return l.NetworkID != networkID })
	return found
}

type member struct {
	Type     string       `json:"type"`
	ID       int64        `json:"id"`
	IP       netip.Addr   `json:"ip"`
	Status   string       `json:"status"`
	AliasIPs []string     `json:"alias_ips"`
	Subnet   netip.Prefix `json:"subnet"`
}

func (p *project) members(n *network) []member {
	var members []member
	add := func(kind Kind, id int64, l *link) {
		if l == nil {
			return
		}
		status := "attaching"
		if l.Ready {
			status = "ok"
		}
		members = append(members, member{kind.singular(), id, l.IP, status, []string{}, l.Subnet})
	}
	for _, s := range p.Servers.sorted() {
		add(Servers, s.ID, s.Links.on(n.ID))
	}
	for _, b := range p.Balancers.sorted() {
		add(LoadBalancers, b.ID, b.Links.on(n.ID))
	}
	return members
}

func listMembers(r *request, n *network) (reply, error) {
	return page(r, "members", keep(r.p.members(n), func(m member) bool {
		return r.wants("type", m.Type) && r.wants("status", m.Status) && r.wants("subnet", m.Subnet.String())
	}), itself)
}

type attachRequest struct {
	Network int64        `json:"network"`
	IP      netip.Addr   `json:"ip"`
	IPRange netip.Prefix `json:"ip_range"`
}

// newLink picks an address for something in a location. It changes nothing.
func (r *request) newLink(in attachRequest, locationName string) (*link, error) {
	n, err := r.p.Networks.find(Networks, in.Network)
	if err != nil {
		return nil, err
	}
	members := r.p.members(n)
	if len(members) >= maxNetworkMembers {
		return nil, limitExceeded("resources_per_network_limit")
	}
	zone := r.catalogue.location(idOrName(locationName)).NetworkZone
	for _, s := range n.Subnets {
		if s.NetworkZone != zone || in.IPRange.IsValid() && in.IPRange != s.IPRange {
			continue
		}
		if ip, ok := n.freeAddress(s.IPRange, members, in.IP); ok {
			b := ip.As4()
			mac := fmt.Sprintf("86:%02x:%02x:%02x:%02x:%02x", n.ID>>8&0xff, n.ID&0xff, b[1], b[2], b[3])
			return &link{Link: compute.Link{NetworkID: n.ID, Range: n.IPRange, IP: ip, MAC: mac}, Subnet: s.IPRange}, nil
		}
	}
	if in.IP.IsValid() {
		return nil, fail(unprocessable("ip_not_available"), "%s is not available in network %d", in.IP, n.ID)
	}
	return nil, fail(unprocessable("no_subnet_available"), "network %d has no subnet with a free address in %s", n.ID, zone)
}

// freeAddress checks the wanted address or, without one, finds the lowest.
func (n *network) freeAddress(in netip.Prefix, members []member, wanted netip.Addr) (netip.Addr, bool) {
	free := func(ip netip.Addr) bool {
		inside := ip != in.Addr() && in.Contains(ip) && in.Contains(ip.Next())
		return inside && !n.reserves(ip) && !slices.ContainsFunc(members, func(m member) bool { return m.IP == ip })
	}
	if wanted.IsValid() {
		return wanted, free(wanted)
	}
	for ip := in.Addr(); in.Contains(ip); ip = ip.Next() {
		if free(ip) {
			return ip, true
		}
	}
	return netip.Addr{}, false
}

func (n *network) reserves(ip netip.Addr) bool {
	return ip == n.gateway() || ip == netip.MustParseAddr("172.31.1.1")
}
