package cluster

import (
	"net/netip"
	"slices"
)

const (
	maxAllowed   = 100 // ranges in one Hetzner firewall rule
	podRangeBits = 24  // each node's share of the pod range
)

var (
	privateRanges = []netip.Prefix{
		netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16"),
	}
	// clusterRanges may also hold pods and services, which Hetzner never routes.
	clusterRanges = append(slices.Clone(privateRanges), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("198.18.0.0/15"))
	// publicGateway is how every Hetzner server reaches the internet.
	publicGateway = netip.MustParseAddr("172.31.1.1")
)

// addressRange is one of the three ranges with the rules that it must keep.
type addressRange struct {
	path, title, text string
	within            []netip.Prefix
	largest, smallest int // prefix lengths
}

func (s *Spec) validateNetwork(ps *Problems) {
	ranges := []addressRange{
		{"network.range", "node range", s.Network.Range, privateRanges, 8, 24},
		// The controller manager refuses a range that splits into more than 2^16 shares.
		{"network.pods", "pod range", s.Network.Pods, clusterRanges, 8, podRangeBits},
		{"network.services", "service range", s.Network.Services, clusterRanges, 12, 27},
	}
	prefixes := make([]netip.Prefix, len(ranges))
	for i, r := range ranges {
		prefixes[i] = r.parse(ps)
	}
	for i, prefix := range prefixes {
		if j := slices.IndexFunc(prefixes[:i], prefix.Overlaps); j >= 0 {
			ps.Addf(ranges[i].path, "Overlaps the %s %s. Try %s.", ranges[j].title, prefixes[j], freeRange(prefixes))
		}
	}
	if pods := prefixes[1]; pods.IsValid() {
		if room := 1 << (podRangeBits - pods.Bits()); room < s.NodeCount() && s.NodeCount() <= MaxNetworkMembers {
			ps.Addf("network.pods", "Each node takes a /%d, so this range has room for %s, not %d.", podRangeBits, Count(room, "node"), s.NodeCount())
		}
	}
	s.validateAllowLists(ps)
}

func (r addressRange) parse(ps *Problems) netip.Prefix {
	prefix, ok := parseRange(ps, r.path, r.text)
	switch {
	case !ok:
	case !slices.ContainsFunc(r.within, func(outer netip.Prefix) bool { return outer.Contains(prefix.Addr()) && outer.Bits() <= prefix.Bits() }):
		ps.Addf(r.path, "The %s must be private IPv4: inside 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16.", r.title)
	case prefix.Bits() < r.largest || prefix.Bits() > r.smallest:
		ps.Addf(r.path, "The %s must be between /%d and /%d, not /%d.", r.title, r.largest, r.smallest, prefix.Bits())
	case prefix.Contains(publicGateway):
		ps.Addf(r.path, "This range holds %s, which is every Hetzner server's gateway to the internet.", publicGateway)
	default:
		return prefix
	}
	return netip.Prefix{}
}

func parseRange(ps *Problems, path, text string) (netip.Prefix, bool) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || prefix.Addr().Is4In6():
		ps.Addf(path, "%s is not an address range such as 10.0.0.0/16.", Quote(text))
	case prefix != prefix.Masked():
		ps.Addf(path, "%s is not the start of its range. Try %s.", text, prefix.Masked())
	default:
		return prefix, true
	}
	return netip.Prefix{}, false
}

func freeRange(taken []netip.Prefix) string {
	for _, text := range []string{defaultPods, defaultServices, "10.44.0.0/16", "172.20.0.0/16", "172.21.0.0/16", "100.64.0.0/16"} {
		if !slices.ContainsFunc(taken, netip.MustParsePrefix(text).Overlaps) {
			return text
		}
	}
	return "198.18.0.0/16"
}

func (s *Spec) validateAllowLists(ps *Problems) {
	allow := s.Network.Allow
	validateAllowList(ps, "network.allow.ssh", allow.SSH, "k3yard itself reaches the nodes over SSH")
	if validateAllowList(ps, "network.allow.api", allow.API, "kubeconfigs point at a public IPv4 address") && s.HasBalancer() && !Open(allow.API) {
		ps.Addf("network.allow.api", "With several servers the API stands behind a load balancer, and Hetzner's firewalls do not cover those: "+
			"it would answer everyone whatever this list says. Use %s, or a single server.", anyIPv4)
	}
}

func validateAllowList(ps *Problems, path string, allowed []string, whyNeeded string) bool {
	before := len(*ps)
	if len(allowed) > maxAllowed {
		ps.Addf(path, "There are %d ranges, and a Hetzner firewall rule holds %d.", len(allowed), maxAllowed)
		return false
	}
	hasIPv4 := false
	for i, text := range allowed {
		prefix, ok := parseRange(ps, item(path, i), text)
		if ok && slices.Contains(allowed[:i], text) {
			ps.Addf(item(path, i), "%s is listed twice.", text)
		}
		hasIPv4 = hasIPv4 || prefix.Addr().Is4()
	}
	if len(*ps) == before && !hasIPv4 {
		ps.Addf(path, "List at least one IPv4 range: %s.", whyNeeded)
	}
	return len(*ps) == before
}
