package kubeapi

import (
	"math/big"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// The controller manager's default sizes of a node's range.
const nodeBitsIPv4, nodeBitsIPv6 = 24, 64

// allocatePodRanges gives a node a free part of each of the cluster's pod ranges, or nothing if one is used up.
func (c *Cluster) allocatePodRanges(node *corev1.Node) {
	first, err := netip.ParsePrefix(c.config.ClusterCIDR)
	if err != nil || len(node.Spec.PodCIDRs) > 0 {
		return
	}
	taken := map[string]bool{}
	for _, other := range list[*corev1.Node](c.store, nodes) {
		for _, part := range other.Spec.PodCIDRs {
			taken[part] = true
		}
	}
	var parts []string
	for _, whole := range append([]netip.Prefix{first}, c.config.MoreCIDRs...) {
		part, ok := freePart(whole, taken)
		if !ok {
			return
		}
		parts = append(parts, part.String())
	}
	node.Spec.PodCIDR, node.Spec.PodCIDRs = parts[0], parts
}

func freePart(whole netip.Prefix, taken map[string]bool) (netip.Prefix, bool) {
	bits := nodeBitsIPv4
	if whole.Addr().Is6() {
		bits = nodeBitsIPv6
	}
	bits = max(bits, whole.Bits())
	width := whole.Addr().BitLen()
	size := new(big.Int).Lsh(big.NewInt(1), uint(width-bits))
	for at := new(big.Int).SetBytes(whole.Masked().Addr().AsSlice()); at.BitLen() <= width; at.Add(at, size) {
		start, _ := netip.AddrFromSlice(at.FillBytes(make([]byte, width/8)))
		if part := netip.PrefixFrom(start, bits); !taken[part.String()] {
			return part, whole.Contains(start)
		}
	}
	return netip.Prefix{}, false
}
