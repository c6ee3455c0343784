package plan

import (
	"net/netip"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// everywhere is the destination of a default route.
var everywhere = netip.PrefixFrom(netip.IPv4Unspecified(), 0)

func isNAT(n *cluster.Node) bool { return n.Role == cluster.RoleNAT }

// members lists pointers to the record of every machine: the NAT machine's, and then the nodes'.
func (s situation) members() []*cluster.Node {
	members := make([]*cluster.Node, 0, len(s.Nodes)+1)
	if s.NAT != nil {
		members = append(members, s.NAT)
	}
	for i := range s.Nodes {
		members = append(members, &s.Nodes[i])
	}
	return members
}

// private is true of a node that has no public address.
func (s situation) private(n *cluster.Node) bool { return s.Spec.Network.NAT.On() && !isNAT(n) }

func (s situation) lacksNAT() bool { return s.Spec.Network.NAT.On() && s.NAT == nil }

func (s situation) defaultRoute() (cloud.Route, bool) {
	network, _ := s.base(cloud.Network)
	return first(network.Routes, func(r cloud.Route) bool { return r.Destination == everywhere })
}

// connected reports whether the nodes and the internet have their way to each other.
func (s situation) connected() bool {
	if !s.Spec.Network.NAT.On() {
		return true
	}
	route, _ := s.defaultRoute()
	return s.NAT != nil && !s.NAT.Discarded && s.NAT.Reached(cluster.Installed) && s.running(s.NAT) && route.Gateway == s.NAT.PrivateIP
}

// absorbNAT stores the route's gateway before the route is added, so that k3yard knows its own in a network that is not.
func (s situation) absorbNAT() {
	nat := s.NAT
	if nat == nil {
		return
	}
	if route, exists := s.defaultRoute(); nat.PrivateIP.IsValid() && (!exists || route.Gateway == nat.PrivateIP) {
		s.NATRoute = nat.PrivateIP
	}
	if nat.Ailment != nil && !nat.Ailment.ResetAt.IsZero() {
		nat.Ailment, nat.Checkup.At = nil, time.Time{}
	}
}

func (s situation) routeSteps() []Step {
	network, hasNetwork := s.base(cloud.Network)
	if !hasNetwork || s.NAT == nil || s.NAT.Discarded || !s.NAT.PrivateIP.IsValid() {
		return nil
	}
	switch route, exists := s.defaultRoute(); {
	case !exists:
		add := step(AddRoute, s.ShortName(s.NAT.Name)).on(network)
		add.Route = cloud.Route{Destination: everywhere, Gateway: s.NAT.PrivateIP}
		return []Step{add}
	case route.Gateway == s.NAT.PrivateIP:
		return nil
	case route.Gateway == s.NATRoute || network.Owner == s.ID:
		return []Step{routeRemoval(network, route)}
	default:
		return []Step{step(ReportRouteTaken, route.Gateway.String())}
	}
}

func routeRemoval(network cloud.Resource, route cloud.Route) Step {
	return Step{Key: Key{Action: DeleteRoute, Subject: route.Destination.String(), ID: route.Gateway.String()}, Resource: network, Route: route}
}

// leftRoutes are those that the cluster has added to a network that outlasts it.
func (s situation) leftRoutes() []Step {
	network, _ := s.base(cloud.Network)
	if s.Spec.Network.Existing == "" {
		return nil
	}
	var steps []Step
	for _, route := range network.Routes {
		forPods := s.Founded && s.Spec.Network.CNI.Routed() && route.Destination != everywhere && !s.othersAddress(route.Gateway) &&
			slices.ContainsFunc(s.Spec.Network.PodRanges(), func(pods netip.Prefix) bool { return pods.Contains(route.Destination.Addr()) })
		if forPods || route == (cloud.Route{Destination: everywhere, Gateway: s.NATRoute}) {
			// A network takes one change at a time.
			return append(steps, routeRemoval(network, route))
		}
	}
	return steps
}

// othersAddress is true of the private address of something that is not the cluster's.
func (s situation) othersAddress(address netip.Addr) bool {
	return slices.ContainsFunc(s.Cloud.Resources, func(r cloud.Resource) bool { return r.Link(s.NetworkID).IP == address && !s.owns(r) })
}

// natSteps are the work on the NAT machine itself.
func (s situation) natSteps() []Step {
	nat := s.NAT
	if nat == nil || nat.Discarded {
		return nil
	}
	switch machine, exists := s.machine(nat); {
	case exists && nat.Ailment != nil:
		return []Step{s.nodeStep(Reset, nat).on(machine)}
	case !s.running(nat):
		return nil
	case !nat.Reached(cluster.Secured):
		return []Step{s.nodeStep(Secure, nat)}
	case !nat.Reached(cluster.Installed):
		return []Step{s.nodeStep(PrepareNAT, nat)}
	case nat.Checkup.At.Before(s.Since) || s.Now.Sub(nat.Checkup.At) > checkUpEvery:
		return []Step{s.nodeStep(CheckUp, nat)}
	}
	return nil
}

func (s situation) natPhase(blocks []cluster.Block) cluster.NodePhase {
	switch phase := s.nodePhase(s.NAT, blocks); {
	case phase != cluster.NodeJoining:
		return phase
	case !s.Cloud.Known:
		return s.NAT.Phase
	case !s.connected():
		return cluster.NodeNotReady
	case s.Kube.Err != nil:
		return cluster.NodeUnknown
	}
	return cluster.NodeReady
}

// natOutdated is true of a NAT machine that a spec's own choices for it no longer allow.
func natOutdated(c *cluster.Cluster, next *cluster.Spec) bool {
	allows := func(choices []string, choice string) bool {
		return len(choices) == 0 || slices.Contains(choices, choice)
	}
	nat, chosen := c.NAT, next.Network.NAT
	return nat != nil && nat.MachineID != "" && !nat.Discarded && (!allows(chosen.ServerTypes, nat.ServerType) || !allows(chosen.Locations, nat.Location))
}
