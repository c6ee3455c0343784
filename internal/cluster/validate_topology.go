package cluster

import (
	"math"
	"net/netip"
	"slices"
)

const (
	smallestSubnet = 30 // Hetzner's

	balancersPath = "network.apiBalancers"
	allowAPIPath  = "network.allow.api"
)

// validateSubnets returns the subnets, or nothing if one of them is wrong.
func (s *Spec) validateSubnets(ps *Problems, whole netip.Prefix) []netip.Prefix {
	if !s.Network.Subnets.On() || !s.Can().Routes {
		return s.Network.AllSubnets()
	}
	before := len(*ps)
	places, needs := s.Network.Subnets.places(), s.addressNeeds()
	subnets := make([]netip.Prefix, len(places))
	for i, place := range places {
		if *place.text == "" {
			ps.Addf(place.path, "Give the control plane, the workers and the balancers a range each, or none of them.")
			continue
		}
		subnet, ok := parseRange(ps, place.path, *place.text)
		switch clash := slices.IndexFunc(subnets, subnet.Overlaps); {
		case !ok:
		case !within(whole, subnet):
			ps.Addf(place.path, "%s is not inside the network's range, %s.", subnet, whole)
		case clash >= 0:
			ps.Addf(place.path, "Overlaps %s %s.", places[clash].title, subnets[clash])
		case subnet.Bits() > smallestSubnet:
			ps.Addf(place.path, "A subnet is a /%d or larger, not a /%d.", smallestSubnet, subnet.Bits())
		case s.Network.usableIn(subnet) < needs[i].count && s.Members() <= MaxNetworkMembers:
			ps.Addf(place.path, "%s has %s to hand out, and %d are needed: %s.", subnet, Count(s.Network.usableIn(subnet), "address"), needs[i].count, needs[i].why)
		default:
			subnets[i] = subnet
		}
	}
	if len(*ps) > before {
		return nil
	}
	return subnets
}

type addressNeed struct {
	count int
	why   string
}

// addressNeeds is in the order of Subnets.places.
func (s *Spec) addressNeeds() []addressNeed {
	servers := s.ControlPlane.Size()
	return []addressNeed{
		{servers + 1, "one for each server, and one for a replacement"},
		{s.MostNodes() - servers + 1, "one for each worker, with every pool at its largest, and one for a replacement"},
		{s.Members() - s.MostNodes(), "one for each load balancer of the API and the ingress, and one for a NAT machine if there is one"},
	}
}

// usableIn leaves out a subnet's first and last address, and the network's gateway.
func (n Network) usableIn(subnet netip.Prefix) int {
	usable := 1<<(subnet.Addr().BitLen()-subnet.Bits()) - 2
	if subnet.Contains(n.Gateway()) {
		usable--
	}
	return usable
}

func within(outer, inner netip.Prefix) bool {
	return outer.Contains(inner.Addr()) && outer.Bits() <= inner.Bits()
}

// validateRoutedPods needs no count of routes: each is for a member, and a network holds as many of one as of the other.
func (s *Spec) validateRoutedPods(ps *Problems, pods, whole netip.Prefix, subnets []netip.Prefix) {
	advice := "Use a larger network.range, or smaller subnets."
	if usual := s.Network.UsualPods(); within(whole, rangeOrNone(usual)) {
		advice = "Try " + usual + "."
	}
	switch clash, overlaps := find(subnets, pods.Overlaps); {
	case !within(whole, pods):
		ps.Addf(podRange.path, "With native routes the pod range lies inside the network's, %s, and outside every subnet. %s", whole, advice)
	case overlaps:
		ps.Addf(podRange.path, "Overlaps the subnet %s, and Hetzner routes only what is in no subnet. %s", clash, advice)
	case pods.Contains(s.Network.Gateway()):
		ps.Addf(podRange.path, "This range holds %s, the network's gateway. %s", s.Network.Gateway(), advice)
	}
}

func (s *Spec) validateBalancers(ps *Problems) {
	chosen := s.Network.APIBalancers
	if chosen.Off() {
		const none = "The API's load balancers are switched off."
		ps.refuse(len(chosen.Locations) > 0, balancersPath+".locations", none)
		ps.refuse(chosen.Public != nil, balancersPath+".public", none)
		ps.refuse(chosen.Port != nil, balancersPath+".port", none)
		return
	}
	validateChoices(ps, balancersPath+".locations", chosen.Locations)
	if port := s.BalancerPort(); port < 1 || port > math.MaxUint16 {
		ps.Addf(balancersPath+".port", "Use a port from 1 to %d, not %d.", math.MaxUint16, port)
	}
}

// validateAPIAccess refuses a list that would say more, or less, than who reaches the API.
func (s *Spec) validateAPIAccess(ps *Problems) {
	allowed, private := s.Network.Allow.API, s.Network.NAT.On()
	switch {
	case !validateSources(ps, allowAPIPath, allowed):
	case s.HasPublicBalancer() && !Open(allowed):
		ps.Addf(allowAPIPath, "The API's load balancer is public, and Hetzner's firewalls do not cover those: it would answer everyone whatever this list says. "+
			"Use %s, or let the balancer be private.", anyIPv4)
	case len(allowed) == 0 && (s.HasBalancer() || s.APIClosedByDefault()):
	case private && !s.HasBalancer(), private && !s.HasPublicBalancer() && Open(allowed):
		ps.Addf(allowAPIPath, "Behind a NAT machine the servers have no public address, so this list would let nobody in. "+
			"Empty it and use k3yard's gateway, or give the API a public load balancer.")
	default:
		validateAllowList(ps, allowAPIPath, allowed, "kubeconfigs point at a public IPv4 address")
	}
}

func (s *Spec) validateNAT(ps *Problems) {
	nat := s.Network.NAT
	if !nat.On() {
		const none = "There is no NAT machine unless network.nat.enabled is true."
		ps.refuse(len(nat.ServerTypes) > 0, "network.nat.serverTypes", none)
		ps.refuse(len(nat.Locations) > 0, "network.nat.locations", none)
		return
	}
	validateChoices(ps, "network.nat.serverTypes", nat.ServerTypes)
	validateChoices(ps, "network.nat.locations", nat.Locations)
	ps.refuse(len(s.Network.Allow.NodePorts) > 0, "network.allow.nodePorts", "Behind a NAT machine the nodes have no public address on which to open ports.")
}
