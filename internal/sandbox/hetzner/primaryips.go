package hetzner

import (
	"fmt"
	"net/netip"
)

const (
	ipv4 = "ipv4"
	ipv6 = "ipv6"
)

type primaryIP struct {
	meta
	Addr       netip.Addr // for IPv6, the start of a /64
	Location   string
	Server     int64
	AutoDelete bool
	Protection protection
}

func (ip *primaryIP) version() string {
	if ip.Addr.Is4() {
		return ipv4
	}
	return ipv6
}

func (ip *primaryIP) text() string {
	if ip.Addr.Is4() {
		return ip.Addr.String()
	}
	return netip.PrefixFrom(ip.Addr, 64).String()
}

type reverseName struct {
	IP   string `json:"ip"`
	Name string `json:"dns_ptr"`
}

func (ip *primaryIP) reverseNames() []reverseName {
	if !ip.Addr.Is4() {
		return []reverseName{}
	}
	return []reverseName{{ip.text(), "static." + ip.text() + ".sandbox.invalid"}}
}

type primaryIPView struct {
	meta
	IP           string        `json:"ip"`
	Type         string        `json:"type"`
	Blocked      bool          `json:"blocked"`
	Location     *location     `json:"location"`
	DNSPtr       []reverseName `json:"dns_ptr"`
	Protection   protection    `json:"protection"`
	AutoDelete   bool          `json:"auto_delete"`
	AssigneeType string        `json:"assignee_type"`
	AssigneeID   *int64        `json:"assignee_id"`
}

var primaryIPs = collection[*primaryIP, primaryIPView]{
	kind:      PrimaryIPs,
	table:     func(p *project) table[*primaryIP] { return p.PrimaryIPs },
	view:      viewPrimaryIP,
	checkName: checkPlainName,
	filter:    func(r *request, ip *primaryIP) bool { return r.wants("ip", ip.text()) },
}

func addPrimaryIPRoutes(t routeTable) {
	primaryIPs.addRoutes(t)
	t.add("PUT /primary_ips/{id}", primaryIPs.with(updatePrimaryIP))
	t.add("DELETE /primary_ips/{id}", primaryIPs.idle(deletePrimaryIP))
	t.add("POST /primary_ips/{id}/actions/change_protection",
		primaryIPs.changeProtection(func(ip *primaryIP) *protection { return &ip.Protection }))
}

func viewPrimaryIP(r *request, ip *primaryIP) primaryIPView {
	view := primaryIPView{
		meta: ip.meta, IP: ip.text(), Type: ip.version(), Location: r.catalogue.location(idOrName(ip.Location)),
		DNSPtr: ip.reverseNames(), Protection: ip.Protection, AutoDelete: ip.AutoDelete,
		AssigneeType: "unassigned", AssigneeID: orNull(ip.Server),
	}
	if ip.Server != 0 {
		view.AssigneeType = Servers.singular()
	}
	return view
}

func updatePrimaryIP(r *request, ip *primaryIP) (reply, error) {
	in := struct {
		updateRequest
		AutoDelete bool `json:"auto_delete"`
	}{AutoDelete: ip.AutoDelete}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := primaryIPs.rename(r, &ip.meta, in.updateRequest); err != nil {
		return reply{}, err
	}
	ip.AutoDelete = in.AutoDelete
	return primaryIPs.show(r, ip)
}

func deletePrimaryIP(r *request, ip *primaryIP) (reply, error) {
	if err := ip.Protection.checkDelete(PrimaryIPs); err != nil {
		return reply{}, err
	}
	if ip.Server != 0 {
		return reply{}, fail(unprocessable("must_be_unassigned"), "primary IP %d is assigned to a server", ip.ID)
	}
	delete(r.p.PrimaryIPs, ip.ID)
	return noContent()
}

// pickPrimaryIP finds the existing address that a new server asks for, or
// prepares a fresh one. It changes nothing.
func (r *request) pickPrimaryIP(version string, id int64, locationName string) (*primaryIP, error) {
	if id == 0 {
		return r.freshPrimaryIP(version, locationName)
	}
	ip, err := r.p.PrimaryIPs.find(PrimaryIPs, id)
	switch {
	case err != nil:
		return nil, err
	case ip.version() != version:
		return nil, fail(codeWrongIPVersion, "primary IP %d is not %s", id, version)
	case ip.Server != 0:
		return nil, fail(unprocessable("primary_ip_assigned"), "primary IP %d is assigned to a server", id)
	case ip.Location != locationName:
		return nil, fail(unprocessable("primary_ip_datacenter_mismatch"), "primary IP %d is in %s", id, ip.Location)
	}
	return ip, nil
}

func (r *request) freshPrimaryIP(version, locationName string) (*primaryIP, error) {
	m := r.newMeta(naming{})
	m.Name = fmt.Sprintf("primary_ip-%d", m.ID)
	ip := &primaryIP{meta: m, Location: locationName, AutoDelete: true}
	if version == ipv6 {
		ip.Addr = netip.MustParseAddr(fmt.Sprintf("2001:db8:%x:%x::", m.ID>>16&0xffff, m.ID&0xffff))
		return ip, nil
	}
	if err := r.p.checkRoom(PrimaryIPs); err != nil {
		return nil, err
	}
	var err error
	ip.Addr, err = r.freePublicAddress()
	return ip, err
}

// freePublicAddress gives the lowest, so that a freed address comes back soon,
// as it may in the real cloud.
func (c *Cloud) freePublicAddress() (netip.Addr, error) {
	used := map[netip.Addr]bool{}
	for _, p := range c.projects {
		for _, ip := range p.PrimaryIPs {
			used[ip.Addr] = true
		}
		for _, b := range p.Balancers {
			used[b.PublicIP] = true
		}
	}
	for ip := c.publicRange.Addr().Next().Next(); c.publicRange.Contains(ip.Next()); ip = ip.Next() {
		if !used[ip] {
			return ip, nil
		}
	}
	return netip.Addr{}, fail(codeOutOfStock, "no public address is left in %s", c.publicRange)
}
