package cluster

import (
	"fmt"
	"net/netip"
	"slices"
)

// Role is what a node does in its cluster.
type Role string

// The roles.
const (
	RoleControlPlane Role = "control-plane"
	RoleWorker       Role = "worker"
	// RoleNAT is that of the one machine that is no node.
	RoleNAT Role = "nat"
)

// Group is the control plane or one pool, for code that treats them alike.
// Machines points into the spec.
type Group struct {
	*Machines
	Name string
	Role Role
	// Path is where the group stands in the spec, such as "pools[1]".
	Path string
}

// Title names the group in a sentence.
func (g Group) Title() string {
	switch g.Role {
	case RoleControlPlane:
		return "the control plane"
	case RoleNAT:
		return "the NAT machine"
	default:
		return "pool " + g.Name
	}
}

// SizePath is where the spec says how many machines the group has.
func (g Group) SizePath() string {
	switch {
	case len(g.Hosts) > 0:
		return g.Path + ".hosts"
	case g.Autoscale.On() && g.Count == nil:
		return g.Path + ".autoscale.max"
	}
	return g.Path + ".count"
}

// Groups lists the control plane, unless that is external, and then each pool.
func (s *Spec) Groups() []Group {
	if s.External() {
		return s.PoolGroups()
	}
	return append([]Group{s.controlGroup()}, s.PoolGroups()...)
}

// PoolGroups lists each pool.
func (s *Spec) PoolGroups() []Group {
	groups := make([]Group, len(s.Pools))
	for i := range s.Pools {
		groups[i] = s.poolGroup(i)
	}
	return groups
}

func (s *Spec) controlGroup() Group {
	return Group{Machines: &s.ControlPlane.Machines, Name: ControlPool, Role: RoleControlPlane, Path: "controlPlane"}
}

func (s *Spec) poolGroup(i int) Group {
	return Group{Machines: &s.Pools[i].Machines, Name: s.Pools[i].Name, Role: RoleWorker, Path: item("pools", i)}
}

// Group finds a group by its pool name.
func (s *Spec) Group(name string) (Group, bool) {
	if name == ControlPool {
		return s.controlGroup(), !s.External()
	}
	if i := slices.IndexFunc(s.Pools, func(p Pool) bool { return p.Name == name }); i >= 0 {
		return s.poolGroup(i), true
	}
	return Group{}, false
}

// GroupOf is a node's group, with what the spec says of its host on top.
func (s *Spec) GroupOf(n *Node) (Group, bool) {
	if n.Role == RoleNAT {
		return s.NATGroup(), s.Network.NAT.On()
	}
	group, ok := s.Group(n.Pool)
	if ok && n.Host != "" {
		host, _ := group.Host(n.Host)
		group.Machines = group.with(host)
	}
	return group, ok
}

// NodeCount is the number of machines that the spec asks for.
func (s *Spec) NodeCount() int {
	count := s.ControlPlane.Size()
	for i := range s.Pools {
		count += s.Pools[i].Size()
	}
	return count
}

// ServersReserved reports whether the servers carry the CriticalAddonsOnly
// taint. Without a worker that takes any pod, add-ons would have nowhere to run.
func (s *Spec) ServersReserved() bool {
	return isTrue(s.ControlPlane.Dedicated) && slices.ContainsFunc(s.Pools, func(p Pool) bool { return p.TakesAnyPod() })
}

// TaintsOf lists every taint that the group's nodes carry.
func (s *Spec) TaintsOf(group Group) []Taint {
	taints := group.OwnTaints()
	if group.Role == RoleControlPlane && s.ServersReserved() && !slices.ContainsFunc(taints, criticalAddonsOnly.SameSlot) {
		taints = append(taints, criticalAddonsOnly)
	}
	if group.OnWindows() && !slices.ContainsFunc(taints, windowsOnly.SameSlot) {
		taints = append(taints, windowsOnly)
	}
	return taints
}

// TakesAnyPod reports whether there are machines here that turn no pod away. Autoscaled ones do not count:
// the autoscaler has to run before the first of them is made.
func (m *Machines) TakesAnyPod() bool {
	if len(m.Hosts) > 0 {
		return slices.ContainsFunc(m.Hosts, func(h Host) bool { return m.with(h).TakesAnyPod() })
	}
	return m.Size() > 0 && !m.OnWindows() && !slices.ContainsFunc(m.OwnTaints(), Taint.repels)
}

// OwnTaints lists the taints that the spec itself names.
func (m *Machines) OwnTaints() []Taint {
	var taints []Taint
	for _, text := range m.Taints {
		if taint, err := ParseTaint(text); err == nil {
			taints = append(taints, taint)
		}
	}
	return taints
}

// Subnet is the part of the network that nodes take their addresses from. It
// leaves room for further subnets, since a subnet cannot shrink later.
func (n Network) Subnet() netip.Prefix {
	whole, err := netip.ParsePrefix(n.Range)
	if err != nil {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(whole.Addr(), max(24, whole.Bits()+1))
}

// Open reports whether an allow-list lets in every IPv4 address.
func Open(allowed []string) bool { return slices.Contains(allowed, anyIPv4) }

func item(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
