package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// noCgroupV1From is the minor from which the kubelet refuses cgroup v1.
	noCgroupV1From = 35
	// workersAsPeers bounds the paths that are tried from one host.
	workersAsPeers = 3
)

func lent(n *cluster.Node) bool { return n.Host != "" }

func (s situation) nodeOn(host string) *cluster.Node {
	if i := slices.IndexFunc(s.Nodes, func(n cluster.Node) bool { return n.Host == host }); i >= 0 {
		return &s.Nodes[i]
	}
	return nil
}

// staffWithHosts gives each group the hosts that it lacks, and returns what cannot be had.
// Named hosts come first, so that no other takes their nodes' names.
func (s situation) staffWithHosts() (ps cluster.Problems) {
	for _, group := range s.Spec.Groups() {
		for i, host := range group.Hosts {
			if len(s.Members(group.Name)) >= group.Size() || s.nodeOn(host.Name) != nil {
				continue
			}
			offer, fault := s.offer(host.Name)
			if name := offer.NodeName(host); fault != "" {
				ps.Addf(hostPath(group, i), "%s", fault)
			} else if other := s.Node(name); other != nil && !other.Discarded {
				ps.Addf(hostPath(group, i), "%s has the same host name as %s, %s. Give one of them a nodeName.", host.Name, other.Host, name)
			} else if s.nameFree(name) {
				s.enlist(group, offer, name)
			}
		}
	}
	for _, group := range s.Spec.Groups() {
		if len(group.Hosts) == 0 {
			s.takeFreeHosts(&ps, group)
		}
	}
	return ps
}

func hostPath(group cluster.Group, index int) string {
	return fmt.Sprintf("%s.hosts[%d]", group.Path, index)
}

// offer finds a host, or says why this cluster cannot have it at all.
func (s situation) offer(name string) (offer cluster.HostOffer, fault string) {
	offer, listed := s.Catalogue.Host(name)
	switch {
	case len(s.Catalogue.Hosts) == 0:
		return offer, "The account lists no host yet. An admin has to add some first."
	case !listed:
		var known []string
		for _, other := range s.Catalogue.Hosts {
			known = append(known, other.Name)
		}
		return offer, fmt.Sprintf("The account has no host %s. The nearest is %q.", cluster.Quote(name), cluster.Nearest(name, known))
	case offer.Holder != "" && offer.Holder != s.ID:
		return offer, "Another cluster holds " + name + ". Release it there first, or name another host."
	}
	return offer, ""
}

func (s situation) takeFreeHosts(ps *cluster.Problems, group cluster.Group) {
	var reasons []string
	for _, offer := range s.Catalogue.Hosts {
		_, named := s.Spec.GroupNaming(offer.Name)
		name := offer.NodeName(cluster.Host{})
		if len(s.Members(group.Name)) >= group.Size() || named || s.nodeOn(offer.Name) != nil || offer.Holder != "" && offer.Holder != s.ID {
			continue
		}
		switch reason := s.misfit(offer, group.Role); {
		case reason != "":
			reasons = append(reasons, reason)
		case s.Node(name) != nil:
			reasons = append(reasons, offer.Name+" has the same host name as "+s.Node(name).Host+".")
		case s.nameFree(name):
			s.enlist(group, offer, name)
		}
	}
	if lacking := group.Size() - len(s.Members(group.Name)); lacking > 0 {
		text := fmt.Sprintf("The account's free hosts are too few: %s lacks %d of %d.", group.Title(), lacking, group.Size())
		for _, reason := range reasons[:min(2, len(reasons))] {
			text += " " + reason
		}
		ps.Addf(group.SizePath(), "%s", text)
	}
}

// misfit says why a host cannot be a node of this cluster, if it cannot.
func (s situation) misfit(offer cluster.HostOffer, role cluster.Role) string {
	if offer.Unfit != "" {
		return offer.Unfit
	}
	if d := s.Spec.Distribution(); role == cluster.RoleControlPlane && offer.MemoryGB < cluster.ShownMemoryShare*float64(d.ServerMemoryGB()) {
		return fmt.Sprintf(d.Reword("%s has %.1f GB of memory, and a k3s server needs %d GB."), offer.Name, offer.MemoryGB, d.ServerMemoryGB())
	}
	for _, prefix := range slices.Concat(s.Spec.Network.PodRanges(), s.Spec.Network.ServiceRanges()) {
		switch address := ofFamily(prefix, offer.IPv4, offer.IPv6); {
		case !address.IsValid():
			return fmt.Sprintf("%s has no %s address for its node, which the range %s needs.", offer.Name, ofFamily(prefix, "IPv4", "IPv6"), prefix)
		case prefix.Contains(address):
			return fmt.Sprintf("The address %s of %s is inside the cluster's range %s. Choose other ranges.", address, offer.Name, prefix)
		}
	}
	return cgroupFault(offer, s.Target())
}

func cgroupFault(offer cluster.HostOffer, version cluster.Version) string {
	if !offer.CgroupV1 || version.Minor() < noCgroupV1From {
		return ""
	}
	return fmt.Sprintf("%s has cgroup v1, which %s refuses from v1.%d on. Boot it with systemd.unified_cgroup_hierarchy=1, and check it again.",
		offer.Name, version.Distribution().Title(), noCgroupV1From)
}

func ofFamily[T any](prefix netip.Prefix, ipv4, ipv6 T) T {
	if prefix.Addr().Is4() {
		return ipv4
	}
	return ipv6
}

// nameFree waits for a former node of that name to have left Kubernetes. A restore cannot wait, and brings old Nodes back anyway.
func (s situation) nameFree(name string) bool {
	_, lingers := s.kubeNode(name)
	return s.Node(name) == nil && (!slices.Contains(s.RetiredNames, name) || !s.Founded || s.Restore.Underway() || s.Kube.Known && !lingers)
}

func (s situation) enlist(group cluster.Group, offer cluster.HostOffer, name string) {
	n := blankNode(s.Cluster, group, name)
	n.Host = offer.Name
	succeed(s.Cluster, &n, s.Cloud)
	s.Nodes = append(s.Nodes, n)
	s.RetiredNames = slices.DeleteFunc(slices.Clone(s.RetiredNames), func(retired string) bool { return retired == name })
}

// awaitsOwnHost is true while a named host can come back only after its former node has gone.
func (s situation) awaitsOwnHost(group cluster.Group) bool {
	lacking := group.Size() - len(s.Members(group.Name))
	for _, host := range group.Hosts {
		if n := s.nodeOn(host.Name); n != nil && n.Leaving() {
			lacking--
		}
	}
	return lacking <= 0
}

// TakeAnotherHost drops a node whose host was not named and has turned out to be taken or unfit, if another can be had.
func TakeAnotherHost(c *cluster.Cluster, name string, o *Observation) bool {
	n := c.Node(name)
	if n == nil || n.MachineID != "" {
		return false
	}
	trial := *c
	trial.Nodes = slices.DeleteFunc(slices.Clone(c.Nodes), func(other cluster.Node) bool { return other.Name == name })
	s := survey(&trial, o)
	if namedInSpec(c, n) || len(s.staffWithHosts()) > 0 || s.nodeOn(n.Host) != nil {
		return false
	}
	*c = trial
	return true
}

// assignHost takes over what the inventory knows. A host's key is trusted there, and never replaced.
func assignHost(c *cluster.Cluster, n *cluster.Node, machine cloud.Resource) {
	n.Address, n.Arch, n.BehindBastion = machine.Address, machine.Arch, machine.BehindBastion
	n.Advance(cluster.Secured)
	for i, prefix := range c.Spec.NodeFamilies() {
		if address := ofFamily(prefix, machine.NodeIPv4, machine.NodeIPv6); i == 0 {
			n.PrivateIP = address
		} else {
			n.SecondIP = address
		}
	}
}

// mayChangeHosts holds back every installation of a new cluster until all of its hosts have passed their checks.
func (s situation) mayChangeHosts() bool {
	return s.some((*cluster.Node).HasRun) || s.complete(cluster.RoleControlPlane, cluster.Secured) && s.complete(cluster.RoleWorker, cluster.Secured)
}

// hostOrder names every server that stays, and a few workers, as the peers to try a path to.
func (s situation) hostOrder(n *cluster.Node) cloud.MachineOrder {
	order := cloud.MachineOrder{Order: cloud.Order{Name: n.Name, Owner: s.ID}, Role: n.Role, Pool: n.Pool, Host: n.Host, Ranges: s.Spec.NodeFamilies()}
	order.Distribution = s.Spec.Distribution()
	peers := s.nodes(func(other *cluster.Node) bool { return other.Name != n.Name && !other.Leaving() && !other.Gone })
	for _, peer := range peers[:min(len(peers), len(s.Servers())+workersAsPeers)] {
		order.Peers = append(order.Peers, cloud.Peer{Host: peer.Host, Role: peer.Role})
	}
	return order
}

// MayForget refuses to give up on a host that is not to be released, or that can still be drained.
func MayForget(c *cluster.Cluster, name string) error {
	switch n := c.Node(name); {
	case n == nil:
		return refusef("The cluster has no node %s.", cluster.Quote(name))
	case !lent(n):
		return refusef("%s is not an existing host. Its machine is deleted whether or not it answers.", c.ShortName(name))
	case n.MachineID == "" || n.Gone:
		return refusef("The cluster does not hold the host of %s.", name)
	case c.Deletion != nil || n.Discarded || c.Restore.Underway() && slices.Contains(c.Restore.Abandoned, name):
		return nil
	case !departing(n):
		return refusef("%s is still wanted. Take its host out of the spec, or replace the node, first.", name)
	case answers(n):
		return refusef("%s answers, and is being released in good order.", name)
	}
	return nil
}

func namedInSpec(c *cluster.Cluster, n *cluster.Node) bool {
	_, named := c.Spec.GroupNaming(n.Host)
	return named
}

// succeedsItself is true of a leaving node whose successor needs the same host, and so cannot come first.
func (s situation) succeedsItself(n *cluster.Node) bool {
	return !byEdit(n) && namedInSpec(s.Cluster, n)
}

// namedElsewhere is true of a node whose host a count had chosen just before an edit named it for another group.
func (s situation) namedElsewhere(n *cluster.Node) bool {
	group, named := s.Spec.GroupNaming(n.Host)
	return named && group.Name != n.Pool
}

// hasToStay is true of a server that was to succeed itself, has recovered, and is now the only one that the spec names.
func (s situation) hasToStay(n *cluster.Node) bool {
	return isServer(n) && s.succeedsItself(n) && s.healthy(n) && s.Spec.ControlPlane.Size() == 1 && (!at(n, cluster.Parting) || len(s.nodes(isVoter)) == 1)
}
