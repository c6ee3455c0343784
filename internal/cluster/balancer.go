package cluster

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

// Balancer is the record of a load balancer.
type Balancer struct {
	// Name is the one that it was ordered under.
	Name     string `json:"name,omitempty"`
	ID       string `json:"id,omitempty"`
	Location string `json:"location,omitempty"`
	// Private says that its public addresses, if it has any, take no traffic.
	Private bool `json:"private,omitempty"`
	// Port is where one of the API's listens. It is zero for k3s's own.
	Port       int        `json:"port,omitempty"`
	PublicIP   netip.Addr `json:"publicIP,omitzero"`
	PublicIPv6 netip.Addr `json:"publicIPv6,omitzero"`
	PrivateIP  netip.Addr `json:"privateIP,omitzero"`
}

// Addresses lists those that are known.
func (b Balancer) Addresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{b.PublicIP, b.PublicIPv6, b.PrivateIP}, func(a netip.Addr) bool { return !a.IsValid() })
}

// ListenPort is where the API answers on it.
func (b Balancer) ListenPort() int { return cmp.Or(b.Port, APIPort) }

// BalancersFor lists the API's balancers under a spec. One that the cluster has stays if its location will do,
// and so keeps its addresses. Each other has only a name, and a location if the spec gives one.
func (c *Cluster) BalancersFor(spec *Spec) []Balancer {
	var wanted []Balancer
	for _, place := range spec.BalancerPlaces() {
		balancer := Balancer{Name: strings.TrimSuffix(c.Prefix()+"-api-"+place, "-"), Location: place}
		if had, ok := find(c.Balancers, func(b Balancer) bool { return place == "" || b.Location == place }); ok {
			balancer = had
		}
		wanted = append(wanted, balancer)
	}
	return wanted
}

// WantedBalancers leaves out those that are on their way out.
func (c *Cluster) WantedBalancers() []Balancer { return c.BalancersFor(&c.Spec) }

// BalancerAddresses lists the addresses of the API's balancers, which the servers' certificates name.
func (c *Cluster) BalancerAddresses() []netip.Addr {
	var addresses []netip.Addr
	for _, b := range c.Balancers {
		addresses = append(addresses, b.Addresses()...)
	}
	return addresses
}

// BalancerAt finds one of the API's balancers by its private address.
func (c *Cluster) BalancerAt(address netip.Addr) (Balancer, bool) {
	return find(c.Balancers, func(b Balancer) bool { return address.IsValid() && b.PrivateIP == address })
}

// JoinPort is the port that goes with an address through which a node joins.
func (c *Cluster) JoinPort(join netip.Addr) int {
	if balancer, ok := c.BalancerAt(join); ok {
		return balancer.ListenPort()
	}
	return c.Spec.Distribution().JoinPort()
}

// Certified reports whether every running server's certificate names the balancer.
func (c *Cluster) Certified(b Balancer) bool {
	for i := range c.Nodes { // This is asked for each worker, so it copies no node.
		if n := &c.Nodes[i]; n.isServer() && n.Reached(Started) && !n.Setup.Balancers.Covers(b) {
			return false
		}
	}
	return true
}

// AddressList is addresses with commas between them. As text, it keeps a Setup comparable.
type AddressList string

// ListAddresses writes an AddressList.
func ListAddresses(addresses []netip.Addr) AddressList {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return AddressList(strings.Join(texts, ","))
}

// Covers reports whether the list has each of a balancer's addresses.
func (l AddressList) Covers(b Balancer) bool {
	listed := strings.Split(string(l), ",")
	return !slices.ContainsFunc(b.Addresses(), func(a netip.Addr) bool { return !slices.Contains(listed, a.String()) })
}
