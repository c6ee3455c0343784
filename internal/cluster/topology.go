package cluster

import (
	"cmp"
	"net/netip"
)

// Subnets give each role its own range, from which addresses are handed out in order. All three are set, or none.
type Subnets struct {
	ControlPlane string `json:"controlPlane,omitempty" yaml:"controlPlane,omitempty"`
	Workers      string `json:"workers,omitempty" yaml:"workers,omitempty"`
	// Balancers also holds the NAT machine.
	Balancers string `json:"balancers,omitempty" yaml:"balancers,omitempty"`
}

// On reports whether the roles have ranges of their own.
func (s Subnets) On() bool { return s != Subnets{} }

// For is the range of a role's machines. It is invalid if the role has none of its own.
func (s Subnets) For(role Role) netip.Prefix {
	switch role {
	case RoleControlPlane:
		return rangeOrNone(s.ControlPlane)
	case RoleWorker:
		return rangeOrNone(s.Workers)
	default:
		return s.ForBalancers()
	}
}

// ForBalancers is invalid if they have no range of their own.
func (s Subnets) ForBalancers() netip.Prefix { return rangeOrNone(s.Balancers) }

func rangeOrNone(text string) netip.Prefix {
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

// AllSubnets lists the parts of the network that members take their addresses from.
func (n Network) AllSubnets() []netip.Prefix {
	if n.Subnets.On() {
		return []netip.Prefix{n.Subnets.For(RoleControlPlane), n.Subnets.For(RoleWorker), n.Subnets.ForBalancers()}
	}
	return []netip.Prefix{n.Subnet()}
}

// Gateway is the first address of the range, through which a Hetzner network routes.
func (n Network) Gateway() netip.Addr { return rangeOrNone(n.Range).Addr().Next() }

// APIBalancers says what stands in front of the Kubernetes API.
type APIBalancers struct {
	// Enabled is, when left out, true for several servers or if locations are named.
	Enabled *bool `json:"enabled,omitempty" yaml:"enabled,omitempty"`
	// Locations get one balancer each. Without any there is one, beside the control plane.
	Locations []string `json:"locations,omitempty" yaml:"locations,omitempty,flow"`
	// Public is, when left out, true unless allow.api restricts the API, which no balancer can do.
	Public *bool `json:"public,omitempty" yaml:"public,omitempty"`
	Port   *int  `json:"port,omitempty" yaml:"port,omitempty"`
}

// Off reports whether the balancers are switched off in so many words.
func (b APIBalancers) Off() bool { return b.Enabled != nil && !*b.Enabled }

// HasBalancer reports whether the API stands behind a load balancer.
func (s *Spec) HasBalancer() bool {
	chosen := s.Network.APIBalancers
	return s.Can().Balancer && *cmp.Or(chosen.Enabled, new(s.ControlPlane.Size() > 1 || len(chosen.Locations) > 0))
}

// HasPublicBalancer reports whether anyone on the internet reaches the API through one.
func (s *Spec) HasPublicBalancer() bool {
	return s.HasBalancer() && *cmp.Or(s.Network.APIBalancers.Public, new(s.Network.Allow.API == nil || Open(s.Network.Allow.API)))
}

// BalancerPort is where the API's balancers listen.
func (s *Spec) BalancerPort() int { return *cmp.Or(s.Network.APIBalancers.Port, new(APIPort)) }

// BalancerPlaces has a location for each of the API's balancers. It is empty for one that may stand anywhere.
func (s *Spec) BalancerPlaces() []string {
	return places(s.HasBalancer(), s.Network.APIBalancers.Locations)
}

func places(wanted bool, locations []string) []string {
	switch {
	case !wanted:
		return nil
	case len(locations) == 0:
		return []string{""}
	}
	return locations
}

// NAT takes the nodes' public addresses away, and adds a machine through which they reach the internet and k3yard reaches them.
type NAT struct {
	Enabled     *bool    `json:"enabled,omitempty" yaml:"enabled,omitempty"`
	ServerTypes []string `json:"serverTypes,omitempty" yaml:"serverTypes,omitempty,flow"`
	Locations   []string `json:"locations,omitempty" yaml:"locations,omitempty,flow"`
}

// On reports whether the nodes are private.
func (n NAT) On() bool { return isTrue(n.Enabled) }

// NATPool is the pool name that the NAT machine carries.
const NATPool = "nat"

// NATGroup describes the NAT machine as a group of one. What it leaves out, it takes from the control plane, or without one from the first pool.
func (s *Spec) NATGroup() Group {
	model := &s.ControlPlane.Machines
	if s.External() && len(s.Pools) > 0 {
		model = &s.Pools[0].Machines
	}
	machines := &Machines{Count: new(1), ServerTypes: s.Network.NAT.ServerTypes, Locations: s.Network.NAT.Locations, Image: model.Image}
	if len(machines.ServerTypes) == 0 {
		machines.ServerTypes = model.ServerTypes
	}
	if len(machines.Locations) == 0 {
		machines.Locations = model.Locations
	}
	return Group{Machines: machines, Name: NATPool, Role: RoleNAT, Path: "network.nat"}
}

// Members counts all that can be in the cluster's network at once, with every pool at its largest.
func (s *Spec) Members() int {
	members := s.MostNodes() + len(s.BalancerPlaces()) + len(s.IngressPlaces())
	if s.Network.NAT.On() {
		members++
	}
	return members
}
