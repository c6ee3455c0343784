package cluster

import (
	"net/netip"
	"slices"
)

// Reach says who can connect to the Kubernetes API without going through k3yard's gateway.
type Reach string

// The reaches.
const (
	ReachOpen Reach = "open"
	// ReachRestricted: the private network, and the ranges of network.allow.api.
	ReachRestricted Reach = "restricted"
	ReachPrivate    Reach = "private"
	// ReachUnconfirmed: the spec restricts it, and k3yard has not seen that the cloud does.
	ReachUnconfirmed Reach = "unconfirmed"
	// ReachUnmanaged: k3yard keeps no firewall here.
	ReachUnmanaged Reach = "unmanaged"
)

// APIReach errs towards open. Firewalls do not cover load balancers, so one with a public address outweighs every allow-list.
func (c *Cluster) APIReach() Reach {
	allowed, hidden := c.Spec.Network.Allow.API, c.Spec.Network.NAT.On()
	switch {
	case !c.Spec.Can().Network || c.Spec.External():
		return ReachUnmanaged
	case c.PubliclyBalanced(), !hidden && (Open(allowed) || slices.Contains(allowed, anyIPv6)):
		return ReachOpen
	case c.SettledGeneration != c.Generation, c.Deletion != nil,
		slices.ContainsFunc(c.Status.Drift, func(d Drift) bool { return d.MendedAt.IsZero() }),
		slices.ContainsFunc(c.Status.Warnings, func(w Warning) bool { return w.Topic == AboutAccess }):
		return ReachUnconfirmed
	case hidden || len(allowed) == 0:
		return ReachPrivate
	}
	return ReachRestricted
}

// PubliclyBalanced reports whether a balancer of the API is public, or is going to be.
func (c *Cluster) PubliclyBalanced() bool {
	return c.Spec.HasPublicBalancer() || slices.ContainsFunc(c.Balancers, func(b Balancer) bool { return len(b.PublicAddresses()) > 0 })
}

// PublicAddresses lists those that take traffic from the internet.
func (b Balancer) PublicAddresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{b.PublicIP, b.PublicIPv6}, func(a netip.Addr) bool { return b.Private || !a.IsValid() })
}

// IngressAddresses lists what DNS should point at: the ingress's balancers, or without any, the nodes that are here to stay.
func (c *Cluster) IngressAddresses() []string {
	addresses := []string{}
	switch {
	case c.Spec.IngressBalanced():
		for _, balancer := range c.Ingress {
			addresses = append(addresses, names(balancer.PublicAddresses(), netip.Addr.String)...)
		}
	case c.Spec.Ingress.On():
		for _, n := range c.Nodes {
			if n.Reached(Joined) && n.Reach() != "" && !n.Leaving() && !n.Gone && !n.BehindBastion && !n.Autoscaled && !n.OnWindows() {
				addresses = append(addresses, n.Reach())
			}
		}
	}
	return addresses
}
