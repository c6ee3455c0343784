package cluster

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	maxAllowed       = 100 // ranges in one Hetzner firewall rule
	podRangeBits     = 24  // each node's share of the pod range
	podRangeBitsIPv6 = 64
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

// addressRange is one of the spec's ranges with the rules that it must keep.
type addressRange struct {
	path, title string
	within      []netip.Prefix
	ipv4, ipv6  lengths
}

// lengths bounds a prefix length.
type lengths struct{ largest, smallest int }

var (
	nodeRange = addressRange{"network.range", "node range", privateRanges, lengths{8, 24}, lengths{}}
	// The controller manager refuses a range that splits into more than 2^16 shares.
	podRange     = addressRange{"network.pods", "pod range", clusterRanges, lengths{8, podRangeBits}, lengths{48, podRangeBitsIPv6}}
	serviceRange = addressRange{"network.services", "service range", clusterRanges, lengths{12, 27}, lengths{108, 123}}
)

// PodRanges has one range, or one of each family. The first one's family is that over which nodes talk.
func (n Network) PodRanges() []netip.Prefix { return parseRanges(n.Pods) }

// ServiceRanges has the families of PodRanges.
func (n Network) ServiceRanges() []netip.Prefix { return parseRanges(n.Services) }

func parseRanges(text string) []netip.Prefix {
	var prefixes []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		if prefix, err := netip.ParsePrefix(part); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

func (s *Spec) validateNetwork(ps *Problems) {
	can := s.Can()
	var nodes, subnets []netip.Prefix
	if can.Network {
		if nodes = nodeRange.parse(ps, s.Network.Range, can); nodes != nil {
			subnets = s.validateSubnets(ps, nodes[0])
		}
		s.validateAllowLists(ps)
	}
	if can.Routes {
		s.validateNAT(ps)
	}
	if s.External() {
		return // The other ranges are its control plane's.
	}
	if can.Balancer {
		s.validateBalancers(ps)
	}
	pods, services := podRange.parse(ps, s.Network.Pods, can), serviceRange.parse(ps, s.Network.Services, can)
	all := slices.Concat(nodes, pods, services)
	if !s.Network.CNI.Routed() {
		podRange.keepApart(ps, pods, nodeRange, nodes, all)
	} else if subnets != nil && pods != nil {
		s.validateRoutedPods(ps, pods[0], nodes[0], subnets)
	}
	if serviceRange.keepApart(ps, services, nodeRange, nodes, all) {
		serviceRange.keepApart(ps, services, podRange, pods, all)
	}
	if len(pods) > 0 && len(services) > 0 && !slices.EqualFunc(pods, services, sameFamily) {
		ps.Addf(serviceRange.path, "Give a range for each family that the pods have, in the same order, or leave this out.")
	}
	s.validatePodRoom(ps, pods)
	s.Network.validateNames(ps)
}

func (s *Spec) validatePodRoom(ps *Problems, pods []netip.Prefix) {
	nodes := s.MostNodes()
	for _, prefix := range pods {
		share := podRangeBits
		if prefix.Addr().Is6() {
			share = podRangeBitsIPv6
		}
		if room := 1 << (share - prefix.Bits()); room < nodes && (nodes <= MaxNetworkMembers || !s.Can().Network) {
			ps.Addf(podRange.path, "Each node takes a /%d, so this range has room for %s, not %d.", share, Count(room, "node"), nodes)
		}
	}
}

func sameFamily(a, b netip.Prefix) bool { return a.Addr().Is4() == b.Addr().Is4() }

func (r addressRange) keepApart(ps *Problems, own []netip.Prefix, other addressRange, theirs, all []netip.Prefix) bool {
	for _, prefix := range own {
		if clash, ok := find(theirs, prefix.Overlaps); ok {
			ps.Addf(r.path, "Overlaps the %s %s. Try %s.", other.title, clash, freeRange(all, prefix, r))
			return false
		}
	}
	return true
}

// parse returns nothing if any part is wrong.
func (r addressRange) parse(ps *Problems, text string, can Capabilities) []netip.Prefix {
	var prefixes []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		prefix, ok := parseRange(ps, r.path, part)
		if !ok || !r.check(ps, prefix, can) {
			return nil
		}
		if slices.ContainsFunc(prefixes, func(earlier netip.Prefix) bool { return sameFamily(earlier, prefix) }) {
			ps.Addf(r.path, "Give at most one %s of each family.", r.title)
			return nil
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes
}

func (r addressRange) check(ps *Problems, prefix netip.Prefix, can Capabilities) bool {
	allowed, ipv6 := r.ipv4, prefix.Addr().Is6()
	if ipv6 {
		allowed = r.ipv6
	}
	private := slices.ContainsFunc(r.within, func(outer netip.Prefix) bool { return within(outer, prefix) })
	switch {
	case ipv6 && !can.IPv6 && r.path != nodeRange.path:
		ps.Addf(r.path, "The %s must be private IPv4 on %s, whose networks carry no IPv6. For existing hosts, set provider to hosts.", r.title, can.Title)
	case ipv6 && can.IPv6 && !prefix.Addr().IsGlobalUnicast():
		ps.Addf(r.path, "%s cannot be routed. Use a range inside fd00::/8, or one of your own.", prefix)
	case !private && (!ipv6 || !can.IPv6):
		ps.Addf(r.path, "The %s must be private IPv4: inside 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16.", r.title)
	case prefix.Bits() < allowed.largest || prefix.Bits() > allowed.smallest:
		ps.Addf(r.path, "The %s must be between /%d and /%d, not /%d.", r.title, allowed.largest, allowed.smallest, prefix.Bits())
	case can.Routes && prefix.Contains(publicGateway):
		ps.Addf(r.path, "This range holds %s, which is every Hetzner server's gateway to the internet.", publicGateway)
	default:
		return true
	}
	return false
}

func (n Network) validateNames(ps *Problems) {
	if n.Domain != "" && len(validation.IsDNS1123Subdomain(n.Domain)) > 0 {
		ps.Addf("network.domain", "%s is not a domain such as cluster.local.", Quote(n.Domain))
	}
	name, port := n.API()
	address, err := netip.ParseAddr(name)
	number, _ := strconv.ParseUint(port, 10, 16)
	named := len(validation.IsDNS1123Subdomain(name)) == 0 && strings.Trim(name, "0123456789.") != ""
	if n.APIAddress != "" && (!named && (err != nil || address.Zone() != "") || number == 0 || strconv.FormatUint(number, 10) != port) {
		ps.Addf("network.apiAddress", "%s is not a name or an address such as k8s.example.com, 192.0.2.10:6443 or [2001:db8::10]:6443.", Quote(n.APIAddress))
	}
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

func freeRange(taken []netip.Prefix, like netip.Prefix, r addressRange) string {
	choices := []string{defaultPods, defaultServices, "10.44.0.0/16", "172.20.0.0/16", "172.21.0.0/16", "100.64.0.0/16", "198.18.0.0/16"}
	if like.Addr().Is6() && r.path == serviceRange.path {
		choices = []string{defaultServicesIPv6, "fd00:44::/112"}
	}
	free, _ := find(choices, func(text string) bool { return !slices.ContainsFunc(taken, netip.MustParsePrefix(text).Overlaps) })
	return cmp.Or(free, choices[len(choices)-1])
}
