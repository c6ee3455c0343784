package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

// Template is what each machine of an autoscaled pool is set up from.
type Template struct {
	Group cluster.Group
	Join  netip.Addr
	Given node.Given
	Needs cluster.HostNeeds
}

// TemplateFor has the pool's label among the group's, so that pods find its nodes while k3yard is down.
func TemplateFor(c *cluster.Cluster, pool string, join netip.Addr) Template {
	group, _ := c.Spec.Group(pool)
	machines := *group.Machines
	machines.Labels = map[string]string{PoolLabel: pool}
	maps.Copy(machines.Labels, group.Labels)
	group.Machines = &machines

	setup := SetupFor(c, &cluster.Node{Pool: pool, Role: cluster.RoleWorker}, join)
	// Pods can read user data, so the mirrors' passwords follow once k3yard has adopted the machine.
	setup.Registries = registriesDigest(c.Spec.Registries, nil)
	return Template{Group: group, Join: join, Given: node.Given{Release: oldestServerRelease(c), Setup: setup}, Needs: NeedsOf(&c.Spec, group)}
}

// autoscaling is false until all exists that the autoscaler's machines go into, and join through.
func (s situation) autoscaling() (addon.Autoscaling, bool) {
	firewall, hasFirewall := s.base(cloud.Firewall)
	key, hasKey := s.base(cloud.SSHKey)
	a := addon.Autoscaling{SSHKeyID: key.ID, Private: s.Spec.Network.NAT.On(), Subnet: s.Spec.Network.Subnets.For(cluster.RoleWorker)}
	if !a.Private {
		a.FirewallID = firewall.ID
	}
	serving := len(s.servingBalancers())
	complete := hasFirewall && hasKey && serving == len(s.WantedBalancers()) && (serving < 2 || s.Catalogue != nil)
	for _, group := range s.Spec.AutoscaledGroups() {
		choice := autoscaledChoice(group)
		t := TemplateFor(s.Cluster, group.Name, s.joinAddress(&cluster.Node{Choice: choice}))
		least, most := group.Autoscale.Bounds()
		g := addon.NodeGroup{
			Name: s.NodeGroup(group.Name), Pool: group.Name, Min: least, Max: most, Choice: choice, Image: group.Image,
			Labels: t.Group.Labels, Taints: s.Spec.TaintsOf(group), Join: t.Join,
			ServerLabels: map[string]string{cloud.OwnerLabel: s.ID, cloud.RoleLabel: string(cluster.RoleWorker), cloud.PoolLabel: group.Name},
		}
		g.Revision = digest([]string{digest(t.Given), digest(t.Needs), digest(s.Spec.PreparationOf(group)), digest(g), s.Spec.KeysDigest(), s.Mirror})
		a.Groups, complete = append(a.Groups, g), complete && t.Join.IsValid()
	}
	return a, complete
}

// autoscaledChoice is the one type and location that such a pool has.
func autoscaledChoice(group cluster.Group) (choice cluster.Choice) {
	if len(group.ServerTypes) > 0 && len(group.Locations) > 0 {
		choice = cluster.Choice{ServerType: group.ServerTypes[0], Location: group.Locations[0]}
	}
	return choice
}

// adoptAutoscaled records the machines that the autoscaler has made. One that crossed an edit is marked as that edit would have.
func (s situation) adoptAutoscaled() {
	for _, machine := range s.owned.OfKind(cloud.Machine) {
		pool, ours := strings.CutPrefix(machine.NodeGroup, s.NodeGroup(""))
		if !ours || machine.State == cloud.Deleting || s.nodeOf(machine) != nil || s.Node(machine.Name) != nil {
			continue
		}
		n := cluster.Node{
			Name: machine.Name, Pool: pool, Role: cluster.RoleWorker, Autoscaled: true, MachineID: machine.ID, Wanted: machine.Choice(), Choice: machine.Choice(),
			HostKeys: []string{s.FirstHostKey(machine.NodeGroup)}, Milestone: cluster.Planned, Release: oldestServerRelease(s.Cluster),
		}
		if group, ok := s.Spec.Group(pool); !ok || !group.Autoscale.On() || s.full(group) {
			n.Departure = &cluster.Departure{Cause: cluster.Surplus, Stage: cluster.Yielding}
		} else if n.Image = group.Image; !fits(&n, group) {
			n.Departure = &cluster.Departure{Cause: cluster.Outdated, Stage: cluster.Queued}
		}
		s.Nodes = append(s.Nodes, n)
	}
}

func (s situation) full(g cluster.Group) bool {
	return len(s.nodes(func(n *cluster.Node) bool {
		machine, exists := s.machine(n)
		return n.Autoscaled && n.Pool == g.Name && !n.Leaving() && exists && machine.State != cloud.Deleting
	})) >= g.Most()
}

// Adopted records what an autoscaled machine has set itself up with.
func Adopted(n *cluster.Node, given node.Given) {
	n.Release, n.Setup = given.Release, given.Setup
	n.Advance(cluster.Started)
}

// inFlux is true of an autoscaled node that is coming or going. Nothing waits for it, and it is no fault while its pool has its least.
func (s situation) inFlux(n *cluster.Node) bool {
	return n.Autoscaled && n.Visit == nil && (!s.healthy(n) || !n.Reached(cluster.Started))
}

// shortPools lists the autoscaled pools that have fewer Ready nodes than their least.
func (s situation) shortPools() []cluster.Group {
	return slices.DeleteFunc(s.Spec.AutoscaledGroups(), func(g cluster.Group) bool {
		least, _ := g.Autoscale.Bounds()
		return s.autoscaledReady(g) >= least
	})
}

func (s situation) autoscaledReady(g cluster.Group) int {
	return len(s.nodes(func(n *cluster.Node) bool { return servesIn(g, n) && s.healthy(n) }))
}

func servesIn(g cluster.Group, n *cluster.Node) bool {
	return n.Autoscaled && n.Pool == g.Name && !at(n, cluster.Draining, cluster.Parting)
}

// unfilled counts a node that has broken since it joined, because the autoscaler does too, and orders none for it.
func (s situation) unfilled(g cluster.Group) bool {
	least, _ := g.Autoscale.Bounds()
	return len(s.nodes(func(n *cluster.Node) bool { return servesIn(g, n) && (s.healthy(n) || ailing(n)) })) < least
}

// handsOver is true of a node that an edit leaves the autoscaler to replace.
func (s situation) handsOver(n *cluster.Node) bool {
	group, ok := s.Spec.Group(n.Pool)
	return ok && group.Autoscale.On() && byEdit(n) && (!n.Autoscaled || n.Departure.Cause == cluster.Outdated)
}

// awaitsAutoscaler keeps a node until the autoscaler would not make another like it, and has filled its pool.
func (s situation) awaitsAutoscaler(n *cluster.Node) bool {
	if group, _ := s.Spec.Group(n.Pool); s.handsOver(n) && s.healthy(n) {
		return !s.chartCurrent(cluster.Autoscaler) || s.unfilled(group)
	}
	return n.Autoscaled && byEdit(n) && !s.chartCurrent(cluster.Autoscaler)
}

func (s situation) autoscalerSteps() []Step {
	if s.settled() || !s.sighted() {
		return nil
	}
	var steps []Step
	for _, group := range s.Spec.AutoscaledGroups() {
		if s.unfilled(group) && s.chartCurrent(cluster.Autoscaler) {
			steps = append(steps, step(AwaitAutoscaler, group.Name))
		}
	}
	return steps
}

// chartCurrent reports whether an add-on is as the spec has it: installed with the present values, or gone.
func (s situation) chartCurrent(name string) bool {
	a, _ := addon.Named(addon.Of(&s.Spec), name)
	chart := s.standingOf(a)
	return s.Kube.Known && (chart.state == "" || chart.state == cluster.AddonInstalled && chart.wanted && chart.complete)
}

// AutoscaledTrace changes when Kubernetes shows that the autoscaler has been at work, which an idle project's listing shows late.
func AutoscaledTrace(c *cluster.Cluster, kube cluster.KubeState) string {
	var trace []string
	for _, seen := range kube.Nodes {
		if n := c.Node(seen.Name); n != nil && n.Autoscaled || n == nil && strings.HasPrefix(seen.Name, c.NodeGroup("")) && !slices.Contains(c.RetiredNames, seen.Name) {
			trace = append(trace, fmt.Sprint(seen.Name, seen.Ready))
		}
	}
	slices.Sort(trace)
	return strings.Join(trace, " ")
}
