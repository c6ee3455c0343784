package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// An existing network or placement group has no label of the cluster's, so nothing here or elsewhere changes or deletes it.

// existing finds a resource by name, or else by id.
func (s situation) existing(kind cloud.Kind, nameOrID string) (cloud.Resource, bool) {
	if r, ok := s.Cloud.Resources.Named(kind, nameOrID); ok {
		return r, true
	}
	return s.Cloud.Resources.Find(cloud.Ref{Kind: kind, ID: nameOrID})
}

// existingNetwork goes by its id once that is known, since someone may rename it.
func (s situation) existingNetwork() (cloud.Resource, bool) {
	if s.ExistingNetworkID != "" {
		return s.Cloud.Resources.Find(cloud.Ref{Kind: cloud.Network, ID: s.ExistingNetworkID})
	}
	return s.existing(cloud.Network, s.Spec.Network.Existing)
}

func (s situation) absorbExisting() {
	if network, ok := s.existingNetwork(); ok && s.Spec.Network.Existing != "" {
		s.ExistingNetworkID = network.ID
	}
	for _, n := range s.nodes(func(n *cluster.Node) bool { return n.MachineID == "" }) {
		if group, ok := s.Spec.Group(n.Pool); ok && (group.PlacementGroup != "" || s.foreignGroup(n)) {
			n.PlacementGroup = ""
			n.PlacementGroup = FreePlacementGroup(s.Cluster, n.Pool, s.Cloud)
		}
	}
}

// foreignGroup is true of a node that goes into a placement group that k3yard does not make.
func (s situation) foreignGroup(n *cluster.Node) bool {
	group, ok := s.Spec.Group(n.Pool)
	return n.PlacementGroup != "" && (ok && group.PlacementGroup == n.PlacementGroup || !strings.HasPrefix(n.PlacementGroup, s.Prefix()+"-"))
}

// NamesExisting reports whether checking the spec takes a listing of the project.
func NamesExisting(spec *cluster.Spec) bool {
	return spec.Can().Network && (spec.Network.Existing != "" || slices.ContainsFunc(spec.Groups(), func(g cluster.Group) bool { return g.PlacementGroup != "" }))
}

// CheckExisting finds what is wrong with the network and the placement groups that a spec names.
// The cluster is the current one, or the zero value for a new one.
func CheckExisting(c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue, listing cloud.Listing) cluster.Problems {
	future := *c
	future.Spec = *next
	s := survey(&future, &Observation{Cloud: listing, Catalogue: catalogue})
	var ps cluster.Problems
	if next.Network.Existing != "" && (c.ID == "" || next.NodeCount() > c.Spec.NodeCount()) {
		s.checkExistingNetwork(&ps)
	}
	wanted := map[string]int{}
	for _, group := range next.Groups() {
		if group.PlacementGroup == "" {
			continue
		}
		path := group.Path + ".placementGroup"
		found, ok := s.existing(cloud.PlacementGroup, group.PlacementGroup)
		wanted[found.ID] += max(0, group.Size()-len(slices.DeleteFunc(c.Members(group.Name), func(n cluster.Node) bool { return !ordered(n) })))
		before, had := c.Spec.Group(group.Name)
		switch {
		case had && before.PlacementGroup == group.PlacementGroup && Built(c, group):
		case !s.usable(&ps, path, cloud.PlacementGroup, group.PlacementGroup, found, ok):
		case len(found.Users)+wanted[found.ID] > cluster.PlacementGroupSize:
			ps.Addf(path, "%s holds %d servers and has %d, so there is no room for %d more.", found.Name, cluster.PlacementGroupSize, len(found.Users), wanted[found.ID])
		}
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

func (s situation) checkExistingNetwork(ps *cluster.Problems) {
	const path = "network.existing"
	network, ok := s.existingNetwork()
	if !s.usable(ps, path, cloud.Network, s.Spec.Network.Existing, network, ok) {
		return
	}
	members := s.Spec.NodeCount()
	if s.Spec.HasBalancer() {
		members++
	}
	others := len(slices.DeleteFunc(slices.Clone(network.Users), func(user cloud.Ref) bool { _, own := s.owned.Find(user); return own }))
	switch zone := s.Spec.Zone(s.Catalogue); {
	case network.Range.String() != s.Spec.Network.Range:
		ps.Addf("network.range", "The network %s has the range %s. Give that here.", network.Name, network.Range)
	case len(network.Zones) == 0:
		ps.Addf(path, "The network %s has no subnet for servers, and k3yard does not change it. Add one of the type cloud.", network.Name)
	case !slices.Contains(network.Zones, zone):
		ps.Addf(path, "The network %s is in the zone %s. Use the locations %s.", network.Name, network.Zones[0], cluster.Either(s.Catalogue.LocationsIn(network.Zones[0])))
	case others+members > cluster.MaxNetworkMembers:
		ps.Addf(path, "The network %s has %s besides the cluster's %d, and a Hetzner network holds %d.",
			network.Name, cluster.Count(others, "member"), members, cluster.MaxNetworkMembers)
	}
}

func (f *forecaster) warnOfExisting(current *cluster.Cluster) {
	if current.ID == "" && f.Spec.Network.Existing != "" {
		f.warn("No firewall covers a private network, so whatever else is in " + f.Spec.Network.Existing + " can reach every port of the nodes, and their pods.")
	}
	for _, group := range f.Spec.Groups() {
		if before, had := current.Spec.Group(group.Name); had && current.ID != "" && before.PlacementGroup != group.PlacementGroup {
			f.warn(fmt.Sprintf("The machines that %s has stay in their placement group, since joining another takes a power-off. Replace them to move them.", group.Title()))
		}
	}
}
