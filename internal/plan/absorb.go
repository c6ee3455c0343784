package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Absorb writes into the record what was observed and must outlast a restart.
// It comes before Next.
func Absorb(c *cluster.Cluster, o *Observation) {
	s := survey(c, o)
	if o.Cloud.Known {
		s.absorbCloud()
	}
	if o.Kube.Known {
		s.absorbKube()
	}
	c.Grants = slices.DeleteFunc(c.Grants, func(g cluster.Grant) bool { return !g.Expires.After(o.Now) })
	if c.Deletion == nil {
		s.discardSurplus()
		s.chooseFounder()
	}
}

func (s situation) absorbCloud() {
	network, _ := s.base(cloud.Network)
	for i := range s.Nodes {
		n := &s.Nodes[i]
		machine, ok := s.machine(n)
		if !ok {
			continue
		}
		Assign(s.Cluster, n, machine)
		if link := machine.Link(network.ID); link.IP.IsValid() && !n.Reached(cluster.Configured) {
			n.PrivateIP, n.PrivateMAC = link.IP, link.MAC
		}
	}
	if balancer, ok := s.balancer(); ok && !s.balancerInCertificates() {
		s.Balancer = cluster.Balancer{PublicIP: balancer.PublicIP, PublicIPv6: balancer.PublicIPv6, PrivateIP: balancer.Link(network.ID).IP}
		s.AddressIDs = union(s.AddressIDs, balancer.AddressIDs)
	}
}

// Assign records which machine is a node's.
func Assign(c *cluster.Cluster, n *cluster.Node, machine cloud.Resource) {
	if n.MachineID == "" {
		n.FellBack = machine.Choice() != n.Wanted
		// An address that someone assigns later is theirs.
		c.AddressIDs = union(c.AddressIDs, machine.AddressIDs)
	}
	n.MachineID, n.Choice, n.PublicIP = machine.ID, machine.Choice(), machine.PublicIP
}

func (s situation) absorbKube() {
	for i := range s.Nodes {
		n := &s.Nodes[i]
		seen, ok := s.Kube.Node(n.Name)
		if !ok || !n.Reached(cluster.Configured) {
			continue
		}
		n.Version = seen.Version
		// A start that outlasted its step, or k3yard itself, shows here.
		if s.ready(n) && s.Cloud.Known {
			n.Advance(cluster.Joined)
		}
	}
	if s.Cloud.Known && s.Deletion == nil {
		// A deleted Service's UID is kept for as long as its balancer outlives it.
		s.ServiceUIDs = slices.DeleteFunc(s.ServiceUIDs, func(uid string) bool {
			return !slices.Contains(s.Kube.ServiceUIDs, uid) &&
				!slices.ContainsFunc(s.Cloud.Resources, func(r cloud.Resource) bool { return r.ServiceUID == uid })
		})
	}
	s.ServiceUIDs = union(s.ServiceUIDs, s.Kube.ServiceUIDs)
}

// discardSurplus gives up nodes that an edit no longer asks for, but none that has run k3s.
func (s situation) discardSurplus() {
	for _, wantOrdered := range []bool{false, true} {
		for i := range slices.Backward(s.Nodes) {
			n := &s.Nodes[i]
			wanted := 0
			if group, ok := s.Spec.Group(n.Pool); ok {
				wanted = group.Size()
			}
			if (n.MachineID != "") == wantOrdered && !n.Reached(cluster.Configured) && len(s.Members(n.Pool)) > wanted {
				n.Discarded = true
			}
		}
	}
}

// chooseFounder gives the part to the first server that is ready for it. The
// choice is stored before the machine hears of it, and changes only if that
// machine is gone and its cluster never came up.
func (s situation) chooseFounder() {
	if s.Founded || s.Node(s.Founder) != nil {
		return
	}
	s.Founder = ""
	for _, n := range s.Members(cluster.ControlPool) {
		if n.Reached(cluster.Installed) {
			s.Founder = n.Name
			return
		}
	}
}

func union(have, more []string) []string {
	for _, value := range more {
		if !slices.Contains(have, value) {
			have = append(have, value)
		}
	}
	return have
}
