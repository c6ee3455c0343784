package plan

import (
	"cmp"
	"net/netip"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// addressFor is the lowest free address of its own range for a machine or balancer that has yet to join the network. Each
// comes after those that were named before it, whichever is ready first. It is invalid if there is no range, or that is full.
func (s situation) addressFor(name string) netip.Addr {
	subnets := s.Spec.Network.Subnets
	if !subnets.On() {
		return netip.Addr{}
	}
	taken := s.takenAddresses()
	for _, member := range s.unaddressed() {
		address := member.subnet.Addr().Next()
		for taken[address] {
			address = address.Next()
		}
		if !member.subnet.Contains(address.Next()) { // The last is the broadcast address.
			address = netip.Addr{}
		}
		if member.name == name {
			return address
		}
		taken[address] = address.IsValid()
	}
	return netip.Addr{}
}

// takenAddresses includes those of lost machines, which etcd or a route may still know.
func (s situation) takenAddresses() map[netip.Addr]bool {
	taken := map[netip.Addr]bool{s.Spec.Network.Gateway(): true}
	for _, r := range s.Cloud.Resources {
		taken[r.Link(s.NetworkID).IP] = true
	}
	for _, n := range s.members() {
		taken[n.PrivateIP] = true
	}
	for _, b := range s.Balancers {
		taken[b.PrivateIP] = true
	}
	delete(taken, netip.Addr{})
	return taken
}

type newMember struct {
	name   string
	subnet netip.Prefix
}

func (s situation) unaddressed() []newMember {
	subnets := s.Spec.Network.Subnets
	var waiting []newMember
	for _, b := range s.WantedBalancers() {
		if !b.PrivateIP.IsValid() {
			waiting = append(waiting, newMember{b.Name, subnets.ForBalancers()})
		}
	}
	for _, n := range s.members() {
		if !n.PrivateIP.IsValid() && !n.Discarded && !n.Autoscaled {
			waiting = append(waiting, newMember{n.Name, subnets.For(n.Role)})
		}
	}
	return waiting
}

// parkedStep takes a machine that was ordered switched off into the network, and then starts it.
func (s situation) parkedStep(n *cluster.Node, machine cloud.Resource) (Step, bool) {
	network, exists := s.base(cloud.Network)
	if machine.Link(network.ID).IP.IsValid() {
		return s.nodeStep(PowerOn, n).on(machine), true
	}
	attach := s.nodeStep(Attach, n).on(machine)
	attach.Network, attach.Address = network, cmp.Or(n.PrivateIP, s.addressFor(n.Name))
	attach.ID = attach.Address.String()
	return attach, exists
}
