package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

func copyOf(c *cluster.Cluster) *cluster.Cluster {
	clone := new(cluster.Cluster)
	encoded, err := json.Marshal(c)
	if err == nil {
		err = json.Unmarshal(encoded, clone)
	}
	if err != nil {
		panic(fmt.Sprintf("a record holds only plain values: %v", err))
	}
	return clone
}

// strangers are the machines with the cluster's label that its record lacks. The planner leaves them alone until the cluster is deleted.
func (s situation) strangers() cloud.Resources {
	return s.owned.Where(func(m cloud.Resource) bool {
		return m.Kind == cloud.Machine && m.State != cloud.Deleting && s.nodeOf(m) == nil && s.Node(m.Name) == nil
	})
}

func (s situation) strangerWarnings() []string {
	var names []string
	for _, machine := range s.strangers() {
		names = append(names, s.ShortName(machine.Name))
	}
	if len(names) == 0 || !s.Cloud.Known {
		return nil
	}
	return []string{"The record lacks " + subjects(names) + ", with the cluster's label. k3yard neither repairs nor upgrades such a machine, and deletes it with the cluster."}
}

// StrangerAt reports whether a machine that the record lacks has the private address.
func StrangerAt(c *cluster.Cluster, listing cloud.Listing, n cluster.Node) bool {
	return slices.ContainsFunc(survey(c, &Observation{Cloud: listing}).strangers(), func(m cloud.Resource) bool { return m.Link(c.NetworkID).IP == n.PrivateIP })
}

// candidate is the record that a stranger would have had when it was ordered. Its name tells its pool.
func (s situation) candidate(machine cloud.Resource) cluster.Node {
	short := s.ShortName(machine.Name)
	n := cluster.Node{
		Name: machine.Name, Pool: short[:max(0, strings.LastIndex(short, "-"))], Role: cluster.RoleWorker, Wanted: machine.Choice(),
		DiskGB: machine.SizeGB, HostKeys: []string{s.FirstHostKey(machine.Name)}, Milestone: cluster.Planned, Phase: cluster.NodeReady,
	}
	if pool, autoscaled := strings.CutPrefix(machine.NodeGroup, s.NodeGroup("")); autoscaled {
		n.Pool, n.Autoscaled, n.HostKeys = pool, true, []string{s.FirstHostKey(machine.NodeGroup)}
	}
	if n.Pool == cluster.NATPool && s.Spec.Network.NAT.On() {
		n.Role = cluster.RoleNAT
	}
	if group, ok := s.Spec.GroupOf(&n); ok {
		n.Role, n.Image, n.DiskGB = group.Role, group.Image, s.Spec.DiskOf(group)
	}
	if group, ok := first(s.owned, func(g cloud.Resource) bool {
		return g.Kind == cloud.PlacementGroup && slices.Contains(g.Users, machine.Ref())
	}); ok {
		n.PlacementGroup = group.Name
	}
	s.place(&n, machine)
	return n
}

// place gives a node its machine's id and addresses.
func (s situation) place(n *cluster.Node, machine cloud.Resource) {
	Assign(s.Cluster, n, machine)
	network, _ := s.base(cloud.Network)
	if link := machine.Link(network.ID); link.IP.IsValid() && !n.Reached(cluster.Configured) {
		n.PrivateIP, n.PrivateMAC = link.IP, link.MAC
	}
}

// Standing is a restored record with exactly the machines that exist, for finding the way into each of them.
func Standing(restored *cluster.Cluster, o *Observation) *cluster.Cluster {
	s := survey(copyOf(restored), o)
	var standing []cluster.Node
	for _, n := range s.members() {
		if machine, exists := s.machine(n); exists {
			s.place(n, machine)
			standing = append(standing, *n)
		}
	}
	for _, machine := range s.strangers() {
		standing = append(standing, s.candidate(machine))
	}
	s.NAT, s.Nodes = nil, nil
	for _, n := range standing {
		if n.Discarded = false; isNAT(&n) {
			s.NAT = &n
		} else {
			s.Nodes = append(s.Nodes, n)
		}
	}
	return s.Cluster
}

func (r *reviewer) followMachines() {
	if r.Spec.Can().Inventory {
		r.RetiredNames = nil // A host may be back under its name, and its Node must then stay.
	}
	var gone []cluster.Node
	for _, n := range r.members() {
		if machine, exists := r.machine(n); exists && machine.State != cloud.Deleting {
			r.place(n, machine)
			r.followHostKey(n)
		} else {
			gone = append(gone, *n)
		}
	}
	for _, n := range gone {
		r.followGone(n)
	}
	for _, machine := range r.strangers() {
		r.adopt(r.candidate(machine))
	}
	network, _ := r.base(cloud.Network)
	r.absorbNetwork(network)
	r.absorbBalancers()
}

func (r *reviewer) followHostKey(n *cluster.Node) {
	switch knock, name := r.knocks[n.Name], r.ShortName(n.Name); {
	case knock.Presented != "":
		r.note(HostKeyChanged, NeedsPause, "%s presents a host key that the backup lacks. k3yard cannot work on it unless you confirm that key.", name)
	case knock.Trusted != "" && !lent(n) && !slices.Contains(n.HostKeys, knock.Trusted):
		r.note(HostKeyChanged, Differs, "%s has got another host key, which is vouched for.", name)
		n.HostKeys = []string{knock.Trusted}
		n.Advance(cluster.Secured)
	}
	r.followProgress(n)
}

// followProgress has a node that Kubernetes knows count as joined, so that nothing is set up there again.
func (r *reviewer) followProgress(n *cluster.Node) {
	// Kubernetes never knows the NAT machine, but has been reached through it.
	if isNAT(n) && n.Reached(cluster.Secured) && r.Kube.Known {
		n.Advance(cluster.Installed)
	}
	seen, joined := r.kubeNode(n.Name)
	if !joined || n.Autoscaled && !n.Reached(cluster.Secured) {
		return
	}
	if running, ok := r.Spec.Distribution().ParseRelease(seen.Version); ok {
		n.Release = running
	} else if n.Release == "" {
		n.Release = r.Version
	}
	if n.Version = seen.Version; !n.Reached(cluster.Joined) {
		n.Milestone, n.JoinedAt, n.OwesAfter = cluster.Joined, r.Now, false
	}
}

func (r *reviewer) followGone(n cluster.Node) {
	what := "The machine of " + r.ShortName(n.Name) + " is gone"
	if lent(&n) {
		what = "The host " + n.Host + " has been released"
	}
	switch {
	case n.MachineID == "":
		r.note(MachineGone, Differs, "%s was still to get a machine, and has none. The record drops it.", r.ShortName(n.Name))
	case isServer(&n) && (r.etcd == nil || slices.Contains(r.etcd, n.Name)) && !lent(&n), !r.Kube.Known && !isNAT(&n):
		r.Node(n.Name).Gone = true
		r.note(MachineGone, NeedsPause, "%s, and the cluster may still count on it. Once the cluster is resumed, repair may replace it.", what)
		return
	default:
		r.note(MachineGone, Differs, "%s. The record drops it.", what)
	}
	if r.Forget(n.Name); lent(&n) {
		r.RetiredNames = nil
	}
}

// adopt takes a stranger into the record if it has joined and its host key is vouched for.
func (r *reviewer) adopt(n cluster.Node) {
	knock := r.knocks[n.Name]
	group, wanted := r.Spec.GroupOf(&n)
	_, joined := r.kubeNode(n.Name)
	secured := n.OnWindows() || knock.Trusted != "" && !slices.Contains(n.HostKeys, knock.Trusted)
	var obstacle string
	switch {
	case !wanted || group.Autoscale.On() != n.Autoscaled || isNAT(&n) && r.NAT != nil:
		obstacle = "the backup's spec has no such pool"
	case knock.Presented != "":
		obstacle = "nobody vouches for its host key, unless you confirm it"
	case n.Autoscaled && knock.Trusted != "" && !secured:
		return // It is new, and is taken in as any that the autoscaler makes.
	case !joined && !isNAT(&n):
		obstacle = "it is not known to have joined"
	case !secured:
		obstacle = "it does not answer with a host key of its own"
	}
	if obstacle != "" {
		fate := "It keeps running, and k3yard does not manage it."
		if n.Autoscaled {
			fate = "It is removed once the cluster is resumed, unless the spec by then has its pool with room for it."
		}
		r.note(MachineAdded, NeedsPause, "%s has been added since, and cannot be adopted: %s. %s", r.ShortName(n.Name), obstacle, fate)
		return
	}
	r.note(MachineAdded, Differs, "%s has been added since, and is adopted.", r.ShortName(n.Name))
	if n.Milestone = cluster.Installed; !n.OnWindows() {
		n.HostKeys = []string{knock.Trusted}
	}
	if isNAT(&n) {
		r.NAT = &n
		return
	}
	r.followProgress(&n)
	r.Nodes = append(r.Nodes, n)
}

// followSizes has the spec ask for the nodes that there are, so that none is ordered or given up.
func (r *reviewer) followSizes() {
	if !r.Kube.Known {
		return
	}
	for _, group := range r.Spec.Groups() {
		has, had := len(r.Members(group.Name)), group.Most()
		size := &group.Count
		if group.Autoscale.On() {
			size, has = &group.Autoscale.Max, max(has, had)
		}
		if has == had || len(group.Hosts) > 0 {
			continue
		}
		before, faults := *size, len(r.Spec.Validate())
		if *size = &has; len(r.Spec.Validate()) > faults {
			*size = before
			r.note(SizeChanged, NeedsPause, "There are %d in %s, which no spec can ask for. The backup's asks for %d.", has, group.Title(), had)
		} else {
			r.note(SizeChanged, Differs, "The spec's %s changes from %d to %d, as %s stands now.", group.SizePath(), had, has, group.Title())
		}
	}
	r.presumeSetups()
}

// presumeSetups takes a node that has joined since the backup to be set up as the spec says, so that it is not restarted. Servers come first.
func (r *reviewer) presumeSetups() {
	for _, n := range r.nodes(func(n *cluster.Node) bool { return n.Reached(cluster.Joined) }) {
		if before := r.restored.Node(n.Name); before == nil || !before.Reached(cluster.Configured) {
			n.Setup = SetupFor(r.Cluster, n, r.joinAddress(n))
		}
	}
}
