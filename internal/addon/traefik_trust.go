package addon

import (
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// balancerRanges is where a balancer's address can be. Native routes put the pods within the network, and they must not be trusted.
func balancerRanges(network cluster.Network) []string {
	if subnet := network.Subnets.ForBalancers(); subnet.IsValid() {
		return []string{subnet.String()}
	}
	whole, err := netip.ParsePrefix(network.Range)
	if err != nil {
		return nil
	}
	return without(whole.Masked(), network.PodRanges())
}

// without halves a range until each part is clear of the holes, or lies within one.
func without(whole netip.Prefix, holes []netip.Prefix) []string {
	hit := slices.IndexFunc(holes, whole.Overlaps)
	if hit < 0 {
		return []string{whole.String()}
	}
	bits := whole.Bits()
	if holes[hit].Bits() <= bits {
		return nil
	}
	raw := whole.Addr().AsSlice()
	raw[bits/8] |= 0x80 >> (bits % 8)
	upper, _ := netip.AddrFromSlice(raw)
	return append(without(netip.PrefixFrom(whole.Addr(), bits+1), holes), without(netip.PrefixFrom(upper, bits+1), holes)...)
}
