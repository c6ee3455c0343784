package k3sconfig

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

const sameVersion = "must share the same IP version (IPv4, IPv6 or dual-stack)"

// defaultRanges follow the family of the node's first address.
func (c *Config) defaultRanges() (pods, services string) {
	if len(c.NodeIPs) > 0 && c.NodeIPs[0].Is6() {
		return "fd00:42::/56", "fd00:43::/112"
	}
	return "10.42.0.0/16", "10.43.0.0/16"
}

func addresses(ranges []netip.Prefix) []netip.Addr {
	var addrs []netip.Addr
	for _, r := range ranges {
		addrs = append(addrs, r.Addr())
	}
	return addrs
}

func checkOnePerFamily(key string, addrs []netip.Addr) error {
	if len(addrs) > 2 || len(addrs) == 2 && addrs[0].Is4() == addrs[1].Is4() {
		return fmt.Errorf("invalid %s: must contain either a single value or a dual-stack pair", key)
	}
	return nil
}

// AdmitNode returns an error unless a node's addresses cover the families of
// the pod ranges. Load asks this for a server; an agent learns the ranges only
// when it joins.
func (c Critical) AdmitNode(nodeIPs []netip.Addr) error {
	for _, pods := range c.ClusterCIDRs {
		if !slices.ContainsFunc(nodeIPs, func(ip netip.Addr) bool { return ip.Is4() == pods.Addr().Is4() }) {
			return fmt.Errorf("cluster-cidr: %v and node-ip: %v, %s", c.ClusterCIDRs, nodeIPs, sameVersion)
		}
	}
	return nil
}

// checkFamilies makes the checks of k3s, and of the components that it starts.
func (c *Config) checkFamilies() error {
	pods, services := c.Critical.ClusterCIDRs, c.Critical.ServiceCIDRs
	err := errors.Join(checkOnePerFamily("node-ip", c.NodeIPs),
		checkOnePerFamily("cluster-cidr", addresses(pods)), checkOnePerFamily("service-cidr", addresses(services)))
	switch advertised := c.AdvertiseAddress; {
	case err != nil || c.Role == Agent:
		return err
	case len(pods) != len(services) || pods[0].Addr().Is4() != services[0].Addr().Is4():
		return fmt.Errorf("cluster-cidr: %v and service-cidr: %v, %s", pods, services, sameVersion)
	case len(c.NodeIPs) > 0 && c.Critical.AdmitNode(c.NodeIPs) != nil:
		return c.Critical.AdmitNode(c.NodeIPs)
	case advertised.IsValid() && advertised.Is4() != services[0].Addr().Is4():
		return fmt.Errorf("service IP family %q must match public address family %q", services[0], advertised)
	}
	return c.checkRangeSizes()
}

func (c *Config) checkRangeSizes() error {
	for _, r := range c.Critical.ServiceCIDRs {
		if bits := r.Addr().BitLen(); bits-r.Bits() > 20 {
			return fmt.Errorf("specified --service-cluster-ip-range is too large; for %d-bit addresses, the mask must be >= %d", bits, bits-20)
		}
	}
	if slices.ContainsFunc(c.Values("kube-controller-manager-arg"), func(arg string) bool { return strings.Contains(arg, "node-cidr-mask-size") }) {
		return nil
	}
	for _, r := range c.Critical.ClusterCIDRs {
		nodeBits := 24
		if r.Addr().Is6() {
			nodeBits = 64
		}
		if r.Bits() > nodeBits {
			return fmt.Errorf("invalid cluster-cidr %s: its mask size must be less than or equal to a node's, %d", r, nodeBits)
		}
		if r.Addr().Is6() && nodeBits-r.Bits() > 16 {
			return fmt.Errorf("invalid cluster-cidr %s: New CIDR set failed; the node CIDR size is too big", r)
		}
	}
	return nil
}
