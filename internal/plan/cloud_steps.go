package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// cloudSteps builds what is absent. It needs a known listing, since unknown is not absent.
func (s situation) cloudSteps() []Step {
	if !s.Cloud.Known {
		if s.settled() {
			return nil
		}
		return []Step{step(AwaitCloud, "")}
	}
	var steps []Step
	if s.Spec.Can().Network {
		steps = slices.Concat(s.baseSteps(), s.balancerSteps(), s.placementSteps(), s.routeSteps(), s.strayPartSteps())
	}
	if s.lacksNAT() || slices.ContainsFunc(s.Spec.Groups(), func(g cluster.Group) bool { return s.lacks(g) && !s.awaitsOwnHost(g) }) {
		steps = append(steps, step(AddNodes, ""))
	}
	for _, n := range s.members() {
		if next, ok := s.machineStep(n); ok {
			steps = append(steps, next)
		}
	}
	return steps
}

func (s situation) lacks(g cluster.Group) bool { return len(s.Members(g.Name)) < g.Size() }

func (s situation) understaffed() bool { return slices.ContainsFunc(s.Spec.Groups(), s.lacks) }

func (s situation) baseSteps() []Step {
	var steps []Step
	// A second network would not hold the machines that the first one held.
	ordered := slices.ContainsFunc(s.members(), func(n *cluster.Node) bool { return n.MachineID != "" })
	network, hasNetwork := s.base(cloud.Network)
	_, hasSubnetwork := s.subnetwork()
	switch existing := s.Spec.Network; {
	case hasNetwork && hasSubnetwork:
	case existing.Existing != "" && hasNetwork:
		steps = append(steps, step(SeekExisting, "subnetwork "+existing.Subnetwork))
	case existing.Existing != "":
		steps = append(steps, step(SeekExisting, "network "+existing.Existing))
	case ordered:
		steps = append(steps, step(ReportMissing, string(cloud.Network)))
	default:
		steps = append(steps, step(CreateNetwork, ""))
	}
	switch firewall, exists := s.base(cloud.Firewall); {
	case exists && !sameRules(firewall.Rules, Rules(s.Cluster)):
		steps = append(steps, step(SetRules, "").on(firewall))
	case exists:
	case !s.Spec.Can().NetworkFirst:
		steps = append(steps, step(CreateFirewall, ""))
	case hasNetwork && network.State == cloud.Available:
		steps = append(steps, Step{Key: Key{Action: CreateFirewall}, Network: network})
	}
	if _, exists := s.base(cloud.SSHKey); !exists && s.Spec.Can().KeyResource {
		steps = append(steps, step(CreateSSHKey, ""))
	}
	return steps
}

// subnetwork is also true where the provider has none.
func (s situation) subnetwork() (cloud.Resource, bool) {
	if !s.Spec.Can().Subnetworks {
		return cloud.Resource{}, true
	}
	network, _ := s.base(cloud.Network)
	// Each region can have one of the same name.
	zone := s.Zone
	if zone == "" && s.Catalogue != nil {
		zone = s.Spec.Zone(s.Catalogue)
	}
	return first(s.Cloud.Resources, func(r cloud.Resource) bool {
		named := s.Spec.Network.Existing != "" && r.Name == s.Spec.Network.Subnetwork && (zone == "" || r.Location == zone)
		return r.Kind == cloud.Subnetwork && r.Link(network.ID).NetworkID != "" && (named || r.Owner != "" && r.Owner == s.ID)
	})
}

// strayPartSteps delete what was made for a machine that is gone, or that never came to be.
func (s situation) strayPartSteps() []Step {
	var steps []Step
	for _, r := range s.owned {
		if r.PartOf == "" || s.Node(r.PartOf) != nil || len(r.Users) > 0 {
			continue
		}
		if _, exists := s.owned.Named(cloud.Machine, r.PartOf); !exists {
			steps = append(steps, s.removal(r))
		}
	}
	return steps
}

func (s situation) placementSteps() []Step {
	var steps []Step
	for _, group := range s.owned.OfKind(cloud.PlacementGroup) {
		if len(group.Users) == 0 && !s.understaffed() && !s.anyNode(func(n cluster.Node) bool { return n.PlacementGroup == group.Name }) {
			steps = append(steps, s.removal(group))
		}
	}
	for _, n := range s.Nodes {
		next := step(CreatePlacementGroup, s.ShortName(n.PlacementGroup))
		if s.foreignGroup(&n) {
			next = step(SeekExisting, "placement group "+n.PlacementGroup)
		}
		planned := slices.ContainsFunc(steps, func(other Step) bool { return other.Key == next.Key })
		if _, ok := s.placementGroup(&n); !ok && n.MachineID == "" && !n.Discarded && !planned {
			steps = append(steps, next.on(cloud.Resource{Name: n.PlacementGroup}))
		}
	}
	return steps
}

// placementGroup is also true for a node that goes without one.
func (s situation) placementGroup(n *cluster.Node) (cloud.Resource, bool) {
	if s.foreignGroup(n) {
		return s.existing(cloud.PlacementGroup, n.PlacementGroup)
	}
	group, exists := s.owned.Named(cloud.PlacementGroup, n.PlacementGroup)
	return group, exists || n.PlacementGroup == ""
}

func (s situation) machineStep(n *cluster.Node) (Step, bool) {
	machine, exists := s.machine(n)
	switch {
	case n.Discarded && exists:
		next := s.removal(machine)
		next.Node = *n
		return next, true
	case n.Discarded:
		// Its successor has to learn from its record first, unless that waits for its host.
		return s.nodeStep(DropNode, n), lent(n) || isNAT(n) || !s.understaffed()
	case n.MachineID == "" && lent(n):
		return s.nodeStep(Claim, n), true
	case n.MachineID == "":
		_, possible := MachineOrder(s.Cluster, n, s.Cloud)
		return s.nodeStep(CreateMachine, n), possible && s.mayOrder(n)
	case !exists && n.Autoscaled:
		return s.nodeStep(DropNode, n), true
	case !exists && s.Replaceable(n) && !departing(n) && !lent(n):
		return s.nodeStep(ReplaceLost, n), true
	case !exists:
		return s.nodeStep(ConfirmLost, n), !n.Gone
	case machine.State == cloud.Available && !s.shielded(n):
		next := s.nodeStep(ApplyFirewall, n).on(machine)
		next.Firewall, exists = s.base(cloud.Firewall)
		return next, exists
	case n.Reached(cluster.Started) || n.Leaving() || n.Autoscaled:
		// From here on, a machine that is off is left to repair, which can be switched off.
		return Step{}, false
	case machine.Parked && s.Spec.Network.Subnets.On():
		return s.parkedStep(n, machine)
	case machine.State == cloud.Off:
		return s.nodeStep(PowerOn, n).on(machine), true
	}
	return s.nodeStep(AwaitMachine, n), !s.running(n)
}

// mayOrder holds a private node back until there is a way out, since it downloads k3s as it boots.
func (s situation) mayOrder(n *cluster.Node) bool {
	return isNAT(n) || s.connected() && (isServer(n) || s.Founded || s.serversOrdered())
}

// serversOrdered lets the workers' orders go. Under an account's limit, workers
// that came first would bill for nothing and leave no room for the control plane.
func (s situation) serversOrdered() bool {
	return !slices.ContainsFunc(s.Members(cluster.ControlPool), func(n cluster.Node) bool { return n.MachineID == "" })
}

// shielded reports whether the cluster's firewall is in force on the node's machine, where the provider has one and the machine a public side.
func (s situation) shielded(n *cluster.Node) bool {
	machine, _ := s.machine(n)
	firewall, _ := s.base(cloud.Firewall)
	return !s.Spec.Can().Network || s.private(n) || slices.Contains(machine.FirewallIDs, firewall.ID)
}

// MachineOrder is a node's order, less its choice of type and its user data.
// It is false while something that the machine goes into is missing.
func MachineOrder(c *cluster.Cluster, n *cluster.Node, listing cloud.Listing) (cloud.MachineOrder, bool) {
	s := survey(c, &Observation{Cloud: listing})
	if lent(n) {
		return s.hostOrder(n), true
	}
	network, hasNetwork := s.base(cloud.Network)
	firewall, hasFirewall := s.base(cloud.Firewall)
	key, hasKey := s.base(cloud.SSHKey)
	group, hasGroup := s.placementGroup(n)
	subnetwork, hasSubnetwork := s.subnetwork()
	return cloud.MachineOrder{
		Order: cloud.Order{Name: n.Name, Owner: c.ID}, Role: n.Role, Pool: n.Pool, Image: n.Image, DiskGB: n.DiskGB,
		Network: network, Subnetwork: subnetwork, Firewall: firewall, SSHKey: key, PlacementGroup: group,
		Private: s.private(n), Parked: c.Spec.Network.Subnets.On(),
	}, hasNetwork && hasSubnetwork && hasFirewall && (hasKey || !c.Spec.Can().KeyResource) && hasGroup
}
