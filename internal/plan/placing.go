package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const alternativesShown = 4

// Chance supplies what the planner cannot make for a machine that is to be ordered.
type Chance struct {
	// Suffix ends its name.
	Suffix  func() string
	HostKey func(name string) string
}

// Staff adds a node for each that the spec lacks, and returns what cannot be had.
func Staff(c *cluster.Cluster, o *Observation, chance Chance) cluster.Problems {
	if c.Spec.Can().Inventory {
		return survey(c, o).staffWithHosts()
	}
	for survey(c, o).lacksNAT() {
		if name := cluster.NodeName(c.Name(), c.ID, cluster.NATPool, chance.Suffix()); unused(c, name) {
			c.NAT = newNAT(c, name, o.Catalogue)
			c.NAT.HostKeys = []string{chance.HostKey(name)}
		}
	}
	for _, group := range c.Spec.Groups() {
		for len(c.Members(group.Name)) < group.Size() {
			if end := chance.Suffix(); unused(c, cluster.NodeName(c.Name(), c.ID, group.Name, end)) {
				n := NewNode(c, group, end, o.Catalogue, o.Cloud)
				if n.HostKeys = []string{chance.HostKey(n.Name)}; !sharesComputerName(c, &n) {
					c.Nodes = append(c.Nodes, n)
				}
			}
		}
	}
	// An order finds its subnetwork by the zone, and after a restart it can come before any catalogue.
	situation{Cluster: c, Observation: o}.noteZone()
	return nil
}

func unused(c *cluster.Cluster, name string) bool {
	return c.Node(name) == nil && !slices.Contains(c.RetiredNames, name)
}

func blankNode(c *cluster.Cluster, group cluster.Group, name string) cluster.Node {
	return cluster.Node{
		Name: name, Pool: group.Name, Role: group.Role, Milestone: cluster.Planned, Phase: cluster.NodePending,
		// If the keys change before the order, they are written again, to no harm.
		KeysDigest: c.Spec.KeysDigest(), Release: oldestServerRelease(c),
	}
}

// NewNode is the record of one more node for a group, without its host key.
// It goes where the group has the fewest, unless it succeeds a node with cloud volumes.
func NewNode(c *cluster.Cluster, group cluster.Group, suffix string, catalogue *cluster.Catalogue, listing cloud.Listing) cluster.Node {
	n := blankNode(c, group, cluster.NodeName(c.Name(), c.ID, group.Name, suffix))
	n.PlacementGroup = FreePlacementGroup(c, group.Name, listing)
	succeed(c, &n, listing)
	Aim(c, &n, catalogue)
	return n
}

func newNAT(c *cluster.Cluster, name string, catalogue *cluster.Catalogue) *cluster.Node {
	nat := &cluster.Node{Name: name, Pool: cluster.NATPool, Role: cluster.RoleNAT, Milestone: cluster.Planned, Phase: cluster.NodePending, KeysDigest: c.Spec.KeysDigest()}
	Aim(c, nat, catalogue)
	return nat
}

// succeed gives a new node the place of one that is being replaced, if there is one.
func succeed(c *cluster.Cluster, n *cluster.Node, listing cloud.Listing) {
	i := slices.IndexFunc(c.Nodes, func(old cluster.Node) bool { return old.Pool == n.Pool && AwaitsSuccessor(old) })
	if i < 0 {
		return
	}
	old := &c.Nodes[i]
	if old.Succeeded, n.Anchor = true, old.Anchor; hasCloudVolumes(old, listing) {
		n.Anchor = old.Location
	}
	if old.Departure != nil && old.Departure.Cause == cluster.Broken {
		n.Replaces = old.Replaces + 1
	}
}

// AwaitsSuccessor is true of a node whose place a new one is to take.
func AwaitsSuccessor(n cluster.Node) bool {
	return n.Leaving() && !n.Succeeded && !n.Autoscaled && (n.Departure == nil || n.Departure.Cause != cluster.Surplus)
}

func hasCloudVolumes(n *cluster.Node, listing cloud.Listing) bool {
	machine := cloud.Ref{Kind: cloud.Machine, ID: n.MachineID}
	return slices.ContainsFunc(listing.Resources, func(r cloud.Resource) bool { return r.Kind == cloud.Volume && slices.Contains(r.Users, machine) })
}

// groupOf is a node's group, narrowed to the location that the node is anchored in.
func groupOf(c *cluster.Cluster, n *cluster.Node) (cluster.Group, bool) {
	group, ok := c.Spec.GroupOf(n)
	if ok && n.Anchor != "" {
		narrowed := *group.Machines
		narrowed.Locations, group.Machines = []string{n.Anchor}, &narrowed
	}
	return group, ok
}

// Aim sets a node's first choice from the spec as it stands, for a node that
// has no machine yet. The node keeps its location if that is still listed.
func Aim(c *cluster.Cluster, n *cluster.Node, catalogue *cluster.Catalogue) {
	group, ok := groupOf(c, n)
	if !ok || len(group.Locations) == 0 {
		return
	}
	location := n.Wanted.Location
	if !slices.Contains(group.Locations, location) {
		population := map[string]int{}
		for _, member := range c.Members(n.Pool) {
			population[member.Wanted.Location]++
		}
		location = slices.MinFunc(group.Locations, func(a, b string) int { return population[a] - population[b] })
	}
	n.Wanted = cluster.Choice{Location: location}
	if offered := preferences(group, location, catalogue); len(offered) > 0 {
		n.Wanted = offered[0]
	}
	n.Choice, n.Image, n.DiskGB = n.Wanted, group.Image, c.Spec.DiskOf(group)
}

// preferences lists every type in the node's own location, then in each next one.
func preferences(group cluster.Group, first string, catalogue *cluster.Catalogue) []cluster.Choice {
	start := max(0, slices.Index(group.Locations, first))
	var choices []cluster.Choice
	for _, location := range slices.Concat(group.Locations[start:], group.Locations[:start]) {
		for _, serverType := range group.ServerTypes {
			if _, offered := catalogue.Offer(serverType, location); offered {
				choices = append(choices, cluster.Choice{ServerType: serverType, Location: location})
			}
		}
	}
	return choices
}

// Choices is the order in which to try for a node. What the catalogue shows
// sold out comes last, and is still tried, since that is only advice.
func Choices(c *cluster.Cluster, n *cluster.Node, catalogue *cluster.Catalogue) []cluster.Choice {
	group, ok := groupOf(c, n)
	if !ok {
		return nil
	}
	var stocked, soldOut []cluster.Choice
	for _, choice := range preferences(group, n.Wanted.Location, catalogue) {
		if inStock(catalogue, choice) {
			stocked = append(stocked, choice)
		} else {
			soldOut = append(soldOut, choice)
		}
	}
	// An order that was accepted and then failed twice is tried with the next choice.
	skip := min(max(0, n.Replaces-1), len(stocked))
	return slices.Concat(stocked[skip:], stocked[:skip], soldOut)
}

func inStock(catalogue *cluster.Catalogue, choice cluster.Choice) bool {
	offer, _ := catalogue.Offer(choice.ServerType, choice.Location)
	return offer.InStock
}

// Alternatives names the cheapest types in stock in the cluster's zone that are
// at least as large as the group's first choice, and that it does not ask for already.
func Alternatives(spec *cluster.Spec, group cluster.Group, catalogue *cluster.Catalogue) []string {
	var first cluster.ServerType
	if len(group.ServerTypes) > 0 {
		first, _ = catalogue.ServerType(group.ServerTypes[0])
	}
	zone := catalogue.LocationsIn(spec.Zone(catalogue))
	var alternatives []string
	for _, t := range catalogue.ServerTypes {
		offers := slices.DeleteFunc(slices.Clone(t.Offers), func(o cluster.Offer) bool {
			asked := slices.Contains(group.ServerTypes, t.Name) && slices.Contains(group.Locations, o.Location)
			return asked || !o.InStock || !slices.Contains(zone, o.Location)
		})
		if len(offers) == 0 || t.Cores < first.Cores || t.MemoryGB < first.MemoryGB || len(alternatives) == alternativesShown {
			continue
		}
		var locations []string
		for _, offer := range offers {
			locations = append(locations, offer.Location)
		}
		facts := []string{"price unknown"}
		if price := offers[0].PriceFor(group.Image); !price.Unknown {
			facts[0] = cluster.Money(catalogue.Currency, price.Monthly) + " a month"
		}
		if t.Arch == cluster.ArchArm {
			facts = append(facts, "Arm")
		}
		alternatives = append(alternatives, fmt.Sprintf("%s in %s (%s)", t.Name, strings.Join(locations, "/"), strings.Join(facts, ", ")))
	}
	return alternatives
}

// FreePlacementGroup names the group that the spec does, or else the pool's first with room, counting both the
// nodes that are meant for it and whatever else has been put into it.
func FreePlacementGroup(c *cluster.Cluster, pool string, listing cloud.Listing) string {
	if group, ok := c.Spec.Group(pool); ok && group.PlacementGroup != "" {
		return group.PlacementGroup
	}
	if !c.Spec.Can().PlacementGroups {
		return ""
	}
	for number := 1; ; number++ {
		name := fmt.Sprintf("%s-%s-%d", c.Prefix(), pool, number)
		group, _ := Owned(c, listing).Named(cloud.PlacementGroup, name)
		members := len(group.Users)
		for _, n := range c.Nodes {
			if n.PlacementGroup == name && !slices.Contains(group.Users, cloud.Ref{Kind: cloud.Machine, ID: n.MachineID}) {
				members++
			}
		}
		if members < cluster.PlacementGroupSize {
			return name
		}
	}
}
