package hetzner

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// Topology is what a backend with a real network needs in order to enforce
// firewalls and run load balancers. It spans all projects and is sorted by id.
type Topology struct {
	Servers   []ServerFilter
	Balancers []Balancer
	Routes    []Route
}

// Route is one of a network's routes.
type Route struct {
	NetworkID   int64
	Destination netip.Prefix
	Gateway     netip.Addr
}

// ServerFilter is the firewall in force on one server's public interface.
type ServerFilter struct {
	ID       int64
	PublicIP netip.Addr
	Filter
}

// Balancer is a load balancer whose creation has finished.
type Balancer struct {
	ID int64
	// PublicIP is the zero value without a public interface.
	PublicIP netip.Addr
	// Link is nil without a private network.
	Link     *compute.Link
	Services []Service
	Targets  []Target
}

// Service is a TCP port that a load balancer forwards.
type Service struct {
	ListenPort      uint16
	DestinationPort uint16
	HealthPort      uint16
	ProxyProtocol   bool
}

// Topology describes the cloud as it is now.
func (c *Cloud) Topology() Topology {
	c.mu.Lock()
	defer c.mu.Unlock()
	var t Topology
	for _, p := range c.projects {
		for _, s := range p.Servers {
			t.Servers = append(t.Servers, ServerFilter{s.ID, s.PublicIP, p.filter(s)})
		}
		for _, n := range p.Networks {
			for _, rt := range n.Routes {
				t.Routes = append(t.Routes, Route{n.ID, rt.Destination, rt.Gateway})
			}
		}
		for _, b := range p.Balancers {
			if b.Ready {
				t.Balancers = append(t.Balancers, p.describe(b))
			}
		}
	}
	slices.SortFunc(t.Servers, func(a, b ServerFilter) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(t.Balancers, func(a, b Balancer) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortStableFunc(t.Routes, func(a, b Route) int { return cmp.Compare(a.NetworkID, b.NetworkID) })
	return t
}

func (p *project) describe(b *balancer) Balancer {
	out := Balancer{ID: b.ID, PublicIP: b.reachableAt(), Targets: p.allTargets(b)}
	for _, l := range b.Links.ready() {
		out.Link = new(l.Link)
	}
	for _, s := range b.Services {
		out.Services = append(out.Services, Service{s.ListenPort, s.DestinationPort, s.HealthCheck.Port, s.ProxyProtocol})
	}
	return out
}

// publish tells the observer of the topology if that has changed.
func (c *Cloud) publish() {
	if c.observe == nil {
		return
	}
	c.observeMu.Lock()
	defer c.observeMu.Unlock()
	if now := c.Topology(); !reflect.DeepEqual(now, c.observed) {
		c.observed = now
		c.observe(now)
	}
}
