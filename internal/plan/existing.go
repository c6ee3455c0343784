package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// An existing network or placement group has no label of the cluster's, so nothing here or elsewhere deletes it.
// Only routes are added to such a network, and they go with the cluster.

// existing finds a resource by name, or else by id.
func (s situation) existing(kind cloud.Kind, nameOrID string) (cloud.Resource, bool) {
	if r, ok := s.Cloud.Resources.Named(kind, nameOrID); ok {
		return r, true
	}
	return s.Cloud.Resources.Find(cloud.Ref{Kind: kind, ID: nameOrID})
}

// existingNetwork goes by its id once that is known, since someone may rename it.
func (s situation) existingNetwork() (cloud.Resource, bool) {
	if s.NetworkID != "" {
		return s.Cloud.Resources.Find(cloud.Ref{Kind: cloud.Network, ID: s.NetworkID})
	}
	return s.existing(cloud.Network, s.Spec.Network.Existing)
}

// aimAtExistingGroups lets a node that is still to be ordered follow an edit of its placement group.
func (s situation) aimAtExistingGroups() {
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.MachineID == "" }) {
		if group, ok := s.Spec.Group(n.Pool); ok && (group.PlacementGroup != "" || s.foreignGroup(n)) {
			n.PlacementGroup = ""
			n.PlacementGroup = FreePlacementGroup(s.Cluster, n.Pool, s.Cloud)
		}
	}
}

// foreignGroup is true of a node that goes into a placement group that k3yard does not make.
func (s situation) foreignGroup(n *cluster.Node) bool {
	group, ok := s.Spec.GroupOf(n)
	return n.PlacementGroup != "" && (ok && group.PlacementGroup == n.PlacementGroup || !strings.HasPrefix(n.PlacementGroup, s.Prefix()+"-"))
}

// newcomers counts, for each pool, the machines that a spec adds beside those that there are. Replacements come a few at a time.
func newcomers(c *cluster.Cluster, next *cluster.Spec) map[string]int {
	counts := map[string]int{}
	after := marked(c, next)
	for _, group := range next.Groups() {
		have, replaced := 0, 0
		for i, n := range after {
			if n.Pool == group.Name && ordered(n) && !n.Leaving() {
				if have++; departing(&n) && !doomed(&c.Nodes[i]) {
					replaced++
				}
			}
		}
		counts[group.Name] = max(0, group.Most()-have) + min(replaced, survey(&cluster.Cluster{Spec: *next}, &Observation{}).lane(group.Role))
	}
	return counts
}

// NeedsExisting reports whether a spec puts machines into a network or a placement group that it names, so that checking it takes a listing.
func NeedsExisting(c *cluster.Cluster, next *cluster.Spec) bool {
	coming := newcomers(c, next)
	if next.Network.Existing != "" && otherMembers(next) > otherMembers(&c.Spec) {
		return true
	}
	return next.Can().Network && !sameEverywhere(c, next) && slices.ContainsFunc(next.Groups(), func(g cluster.Group) bool {
		before, had := c.Spec.Group(g.Name)
		return coming[g.Name] > 0 && next.Network.Existing+g.PlacementGroup != "" || g.PlacementGroup != "" && (!had || before.PlacementGroup != g.PlacementGroup)
	})
}

// otherMembers counts the balancers and the NAT machine.
func otherMembers(spec *cluster.Spec) int { return spec.Members() - spec.MostNodes() }

// sameEverywhere is true of an edit that asks for no other machines than the cluster is waiting for already.
func sameEverywhere(c *cluster.Cluster, next *cluster.Spec) bool {
	return c.ID != "" && !slices.ContainsFunc(next.Groups(), func(g cluster.Group) bool {
		before, had := c.Spec.Group(g.Name)
		return !had || g.Most() > before.Most() || !sameChoices(before, g) || before.PlacementGroup != g.PlacementGroup
	})
}

// CheckExisting finds what is wrong with the network and the placement groups that a spec names.
// The cluster is the current one, or the zero value for a new one.
func CheckExisting(c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue, listing cloud.Listing) cluster.Problems {
	future := *c
	future.Spec = *next
	s := survey(&future, &Observation{Cloud: listing, Catalogue: catalogue})
	var ps cluster.Problems
	coming, total := newcomers(c, next), 0
	wanted := map[string]int{}
	for _, group := range next.Groups() {
		total += coming[group.Name]
		if before, had := c.Spec.Group(group.Name); group.PlacementGroup == "" || had && before.PlacementGroup == group.PlacementGroup && coming[group.Name] == 0 {
			continue
		}
		path := group.Path + ".placementGroup"
		found, ok := s.existing(cloud.PlacementGroup, group.PlacementGroup)
		if wanted[found.ID] += coming[group.Name]; s.usable(&ps, path, cloud.PlacementGroup, group.PlacementGroup, found, ok) && len(found.Users)+wanted[found.ID] > cluster.PlacementGroupSize {
			ps.Addf(path, "%s holds %d servers and has %d, so there is no room for %d more.", found.Name, cluster.PlacementGroupSize, len(found.Users), wanted[found.ID])
		}
	}
	others := otherMembers(next) - len(c.Balancers) - len(c.Ingress)
	if c.NAT != nil {
		others--
	}
	total += max(0, others)
	if next.Network.Existing != "" && total > 0 {
		s.checkExistingNetwork(&ps, total)
	}
	return ps
}

func (s situation) usable(ps *cluster.Problems, path string, kind cloud.Kind, asked string, found cloud.Resource, exists bool) bool {
	switch {
	case !exists:
		ps.Addf(path, "The project has no %s %s. Give its name or its id.", kind, cluster.Quote(asked))
	case found.Owner != "":
		ps.Addf(path, "k3yard made this %s for a cluster, and deletes it with that cluster. Name one of your own.", kind)
	}
	return exists && found.Owner == ""
}

func (s situation) checkExistingNetwork(ps *cluster.Problems, coming int) {
	const path = "network.existing"
	network, ok := s.existingNetwork()
	if !s.usable(ps, path, cloud.Network, s.Spec.Network.Existing, network, ok) {
		return
	}
	if least := s.Spec.Can().MTU; network.MTU != 0 && network.MTU < least {
		ps.Addf(path, "The network %s has an MTU of %d, and the nodes need at least %d. Raise it, or name another.", network.Name, network.MTU, least)
		return
	}
	if s.Spec.Can().Subnetworks {
		s.checkExistingSubnetwork(ps, network, coming)
		return
	}
	room := min(cluster.MaxNetworkMembers, network.Addresses)
	switch zone := s.Spec.Zone(s.Catalogue); {
	case network.Range.String() != s.Spec.Network.Range:
		ps.Addf("network.range", "The network %s has the range %s. Give that here.", network.Name, network.Range)
	case len(network.Zones) == 0:
		ps.Addf(path, "The network %s has no subnet for servers, and k3yard does not change it. Add one of the type cloud.", network.Name)
	case !slices.Contains(network.Zones, zone):
		ps.Addf(path, "The network %s is in the zone %s. Use the locations %s.", network.Name, network.Zones[0], cluster.Either(s.Catalogue.LocationsIn(network.Zones[0])))
	case len(network.Users)+coming > room:
		ps.Addf(path, "The network %s holds %d members and has %d, so there is no room for %d more.", network.Name, room, len(network.Users), coming)
	case s.ID == "":
		s.checkExistingRanges(ps, network)
	}
}

func (s situation) checkExistingSubnetwork(ps *cluster.Problems, network cloud.Resource, coming int) {
	const path = "network.subnetwork"
	switch subnetwork, exists := s.subnetwork(); {
	case !exists:
		ps.Addf(path, "The network %s has no subnetwork %s in %s, where the locations are.", network.Name, cluster.Quote(s.Spec.Network.Subnetwork), s.Spec.Zone(s.Catalogue))
	case subnetwork.Range.String() != s.Spec.Network.Range:
		ps.Addf("network.range", "The subnetwork %s has the range %s. Give that here.", subnetwork.Name, subnetwork.Range)
	case len(subnetwork.Users)+coming > subnetwork.Addresses:
		ps.Addf(path, "The subnetwork %s holds %d machines and has %d, so there is no room for %d more.", subnetwork.Name, subnetwork.Addresses, len(subnetwork.Users), coming)
	}
}

// checkExistingRanges sees that the network has the subnets that the spec names, and room for the routes that the cluster adds.
func (s situation) checkExistingRanges(ps *cluster.Problems, network cloud.Resource) {
	ranges := s.Spec.Network
	for _, subnet := range ranges.AllSubnets() {
		if ranges.Subnets.On() && !slices.Contains(network.Subnets, subnet) {
			ps.Addf("network.subnets", "The network %s has no subnet %s, and k3yard adds none to it. Add that one, or name those that it has.", network.Name, subnet)
		}
	}
	if route, routed := s.defaultRoute(); routed && ranges.NAT.On() {
		ps.Addf("network.nat.enabled", "The network %s sends all traffic for the internet to %s already, and can have only one such route.", network.Name, route.Gateway)
	}
	used := slices.Concat(network.Subnets, network.Reserved)
	for _, route := range network.Routes {
		if route.Destination != everywhere {
			used = append(used, route.Destination)
		}
	}
	for _, pods := range ranges.PodRanges() {
		if clash, overlaps := first(used, pods.Overlaps); overlaps && ranges.CNI.Routed() {
			ps.Addf("network.pods", "The network %s uses %s, which overlaps this range. Native routes need one that is free.", network.Name, clash)
		}
	}
}

func (f *forecaster) warnOfExisting(current *cluster.Cluster) {
	if current.ID == "" && f.Spec.Network.Existing != "" && f.Spec.Can().Subnetworks {
		f.warn("The rules that " + f.Spec.Network.Existing + " has already apply to the nodes too, and may let in more than the allow-lists say.")
	} else if current.ID == "" && f.Spec.Network.Existing != "" {
		f.warn("No firewall covers a private network, so whatever else is in " + f.Spec.Network.Existing + " can reach every port of the nodes, and their pods.")
	}
	for _, group := range f.Spec.Groups() {
		if group.PlacementGroup != "" && group.Size() == cluster.PlacementGroupSize {
			f.warn(fmt.Sprintf("%s will be full, so no node of %s can be replaced or repaired until it has room.", group.PlacementGroup, group.Title()))
		}
		if before, had := current.Spec.Group(group.Name); had && current.ID != "" && before.PlacementGroup != group.PlacementGroup {
			f.warn(fmt.Sprintf("The machines that %s has stay in their placement group, since joining another takes a power-off. Replace them to move them.", group.Title()))
		}
	}
}
