package cluster

import (
	"cmp"
	"net/netip"
	"slices"
)

// tidyTopology drops what only says "none" or names the default, so that a spec reads the same with and without it.
func (s *Spec) tidyTopology() {
	n := &s.Network
	for _, subnet := range n.Subnets.places() {
		*subnet.text = tidyExisting(*subnet.text)
	}
	n.APIBalancers.Locations = keywordsOrNil(n.APIBalancers.Locations)
	n.NAT = NAT{Enabled: onlyTrue(n.NAT.Enabled), ServerTypes: keywordsOrNil(n.NAT.ServerTypes), Locations: keywordsOrNil(n.NAT.Locations)}
	n.CNI.Plugin, n.CNI.Routing = unlessUsual(n.CNI.Plugin, s.Distribution().Plugins()[0]), unlessUsual(n.CNI.Routing, Tunnel)
	s.Ingress = Ingress{Controller: unlessUsual(s.Ingress.Controller, NoController), Locations: keywordsOrNil(s.Ingress.Locations)}
	for _, own := range s.settingSwitches() {
		if !own.onBySetting { // Otherwise false is a contradiction, which has to be reported.
			*own.field = onlyTrue(*own.field)
		}
	}
}

func onlyTrue(value *bool) *bool {
	if isTrue(value) {
		return value
	}
	return nil
}

func unlessUsual[T ~string](written, usual T) T {
	if word := T(keyword(string(written))); word != usual {
		return word
	}
	return ""
}

func keywordsOrNil(items []string) []string { return append([]string(nil), keywords(items)...) }

// subnetPlace is where a spec holds one role's range.
type subnetPlace struct {
	path, title string
	text        *string
}

func (s *Subnets) places() []subnetPlace {
	return []subnetPlace{
		{"network.subnets.controlPlane", "the control plane's range", &s.ControlPlane},
		{"network.subnets.workers", "the workers' range", &s.Workers},
		{"network.subnets.balancers", "the balancers' range", &s.Balancers},
	}
}

// APIClosedByDefault reports whether allow.api is empty when it is left out.
func (s *Spec) APIClosedByDefault() bool {
	public := s.Network.APIBalancers.Public
	return public != nil && !*public || s.Network.NAT.On() && !s.HasBalancer()
}

// UsualPods is the pods' IPv4 range when it is left out. With native routes it is the largest block of the network
// that no subnet touches, and the highest of those.
func (n Network) UsualPods() string {
	n.Range = cmp.Or(n.Range, defaultRange)
	whole := rangeOrNone(n.Range).Masked()
	if !n.CNI.Routed() || !whole.Addr().Is4() {
		return defaultPods
	}
	taken := append(n.AllSubnets(), netip.PrefixFrom(whole.Addr().Next(), 32))
	for blocks := []netip.Prefix{whole}; len(blocks) > 0 && blocks[0].Bits() <= podRangeBits; blocks = blocks[1:] {
		if !slices.ContainsFunc(taken, blocks[0].Overlaps) {
			return blocks[0].String()
		}
		blocks = append(blocks, halves(blocks[0])...)
	}
	return defaultPods
}

// halves splits an IPv4 range, and gives the upper half first.
func halves(whole netip.Prefix) []netip.Prefix {
	upper, bits := whole.Addr().As4(), whole.Bits()
	upper[bits/8] |= 0x80 >> (bits % 8)
	return []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4(upper), bits+1), netip.PrefixFrom(whole.Addr(), bits+1)}
}

func (n *NAT) inherit(before NAT) {
	if !n.On() {
		return
	}
	if len(n.ServerTypes) == 0 {
		n.ServerTypes = slices.Clone(before.ServerTypes)
	}
	if len(n.Locations) == 0 {
		n.Locations = slices.Clone(before.Locations)
	}
}
