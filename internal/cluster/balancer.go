package cluster

import (
	"net/netip"
	"slices"
)

// Balancer is the record of a load balancer.
type Balancer struct {
	Name     string `json:"name,omitempty"`
	Location string `json:"location,omitempty"`
	// Private says that its public addresses, if it has any, take no traffic.
	Private    bool       `json:"private,omitempty"`
	PublicIP   netip.Addr `json:"publicIP,omitzero"`
	PublicIPv6 netip.Addr `json:"publicIPv6,omitzero"`
	PrivateIP  netip.Addr `json:"privateIP,omitzero"`
}

// Addresses lists those that are known.
func (b Balancer) Addresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{b.PublicIP, b.PublicIPv6, b.PrivateIP}, func(a netip.Addr) bool { return !a.IsValid() })
}

// BalancerAddresses lists the addresses of the API's balancers, which the servers' certificates name.
func (c *Cluster) BalancerAddresses() []netip.Addr { return c.Balancer.Addresses() }

// JoinPort is the port that goes with an address through which a node joins.
func (c *Cluster) JoinPort(join netip.Addr) int {
	if slices.Contains(c.BalancerAddresses(), join) {
		return c.Spec.BalancerPort()
	}
	return APIPort
}
