package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Absorb writes into the record what was observed and must outlast a restart, and then
// the decisions that must be stored before they are acted on. It comes before Next.
func Absorb(c *cluster.Cluster, o *Observation) {
	if c.Unreviewed {
		return
	}
	s := survey(c, o)
	c.Founded = c.Founded || c.Spec.External()
	if o.Cloud.Known {
		s.absorbCloud()
	}
	if o.Kube.Known {
		s.absorbKube()
		s.absorbTokens()
	}
	c.Grants = slices.DeleteFunc(c.Grants, func(g cluster.Grant) bool { return !g.Expires.After(o.Now) })
	if c.Deletion != nil {
		return
	}
	for _, n := range s.nodes(anyKind) {
		if n.Release == "" {
			s.backfill(n)
		}
		s.absorbAilment(n)
		s.absorbPreparation(n)
	}
	s.absorbSnapshots()
	s.absorbRancher()
	s.discardUnwanted()
	s.chooseFounder()
	if !c.Paused && c.Founded {
		s.decide()
	}
}

// backfill notes what a node in a record of format 1 was given, so that it is not restarted for it.
func (s situation) backfill(n *cluster.Node) {
	var join netip.Addr
	if balancers := s.WantedBalancers(); len(balancers) > 0 {
		join = balancers[0].PrivateIP
	} else if servers := s.RunningServers(); len(servers) > 0 {
		join = servers[0].PrivateIP
	}
	n.Release, n.Setup = s.Version, SetupFor(s.Cluster, n, join)
}

func (s situation) decide() {
	if s.advanceRestore(); s.Restore.Underway() {
		return
	}
	s.repair()
	s.advanceDepartures()
	s.advanceUpgrade()
	s.advanceVisits()
	s.skipDrains()
	s.keepSafeguard()
	s.scheduleSnapshot()
	s.prune(cluster.Scheduled, s.Spec.Backups.Kept())
	s.prune(cluster.Safety, safetyKept)
	if s.settled() && (s.workPending() || slices.ContainsFunc(s.members(), func(n *cluster.Node) bool { return n.Discarded })) {
		Begin(s.Cluster, cluster.Updating, s.Now)
	}
}

func (s situation) absorbCloud() {
	s.aimAtExistingGroups()
	network, _ := s.base(cloud.Network)
	s.absorbNetwork(network)
	if s.Deletion == nil {
		s.adoptAutoscaled()
	}
	for _, n := range s.members() {
		machine, ok := s.machine(n)
		if !ok {
			continue
		}
		Assign(s.Cluster, n, machine)
		if link := machine.Link(network.ID); link.IP.IsValid() && !n.Reached(cluster.Configured) {
			n.PrivateIP, n.PrivateMAC = link.IP, link.MAC
		}
		s.absorbAnchor(n)
	}
	s.absorbBalancers()
	s.absorbIngress()
	s.absorbNAT()
}

// absorbNetwork keeps what it knows through a listing that skips the network.
func (s situation) absorbNetwork(network cloud.Resource) {
	s.NetworkID = cmp.Or(network.ID, s.NetworkID)
	s.noteZone()
}

func (s situation) noteZone() {
	if s.Zone == "" && s.Catalogue != nil && len(s.Nodes) > 0 {
		location, _ := s.Catalogue.Location(s.Nodes[0].Location)
		s.Zone = location.Zone
	}
}

// absorbAnchor lets go of a location only while the node is in service: volumes that left
// it for a drain or a failure need a place to come back to.
func (s situation) absorbAnchor(n *cluster.Node) {
	switch {
	case n.Leaving():
	case hasCloudVolumes(n, s.Cloud):
		n.Anchor = n.Location
	case n.Reached(cluster.Joined) && s.healthy(n) && !n.Cordoned:
		n.Anchor = ""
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
	if lent(n) {
		assignHost(c, n, machine)
	}
}

func (s situation) absorbKube() {
	s.absorbUninstalls()
	for i := range s.Nodes {
		n := &s.Nodes[i]
		s.absorbVolumes(n)
		seen, ok := s.kubeNode(n.Name)
		if !ok || !n.Reached(cluster.Configured) || s.Restore.Underway() {
			continue
		}
		n.Version, n.Cordoned, n.PodRanges = seen.Version, seen.Cordoned, seen.PodRanges
		// Whoever upgraded it, a restart must not take it back.
		if running, ok := s.Spec.Distribution().ParseRelease(seen.Version); ok && n.Release != "" && running.Compare(n.Release) > 0 && n.Visit == nil && s.healthy(n) {
			n.Release = running
		}
		// A start that outlasted its step, or k3yard itself, shows here.
		if s.ready(n) && s.Cloud.Known && !n.Reached(cluster.Joined) {
			n.Milestone, n.JoinedAt = cluster.Joined, s.Now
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

func (s situation) absorbVolumes(n *cluster.Node) {
	n.LocalVolumes = nil
	for _, volume := range s.Kube.LocalVolumes {
		if volume.Node == n.Name {
			n.LocalVolumes = append(n.LocalVolumes, volume.Name)
		}
	}
	slices.Sort(n.LocalVolumes)
}

// discardUnwanted gives up nodes that have run nothing and that the spec does not ask for,
// such as one whose order crossed an edit.
func (s situation) discardUnwanted() {
	for _, wantOrdered := range []bool{false, true} {
		for _, n := range slices.Backward(s.nodes(func(n *cluster.Node) bool { return !n.HasRun() && (n.MachineID != "") == wantOrdered })) {
			group, ok := s.Spec.Group(n.Pool)
			seed := s.Restore.Underway() && s.Restore.Seed == n.Name
			n.Discarded = !seed && (!ok || s.headcount(n.Pool) > group.Size() || (wantOrdered || lent(n)) && !fits(n, group) || s.namedElsewhere(n))
		}
	}
}

// headcount is the number of a pool's Members, without copying them.
func (s situation) headcount(pool string) (count int) {
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Pool == pool && !n.Leaving() {
			count++
		}
	}
	return count
}

// chooseFounder gives the part to the first server that is ready for it. The
// choice is stored before the machine hears of it, and changes only if that
// machine is gone and its cluster never came up.
func (s situation) chooseFounder() {
	if servers := s.RunningServers(); s.Home == "" && len(servers) > 0 {
		s.Home = servers[0].Location
	}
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
