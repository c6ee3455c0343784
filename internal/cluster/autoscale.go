package cluster

import "slices"

// Autoscale hands a pool to the cluster-autoscaler, which makes and deletes its machines.
type Autoscale struct {
	Min *int `json:"min,omitempty" yaml:"min,omitempty"`
	Max *int `json:"max,omitempty" yaml:"max,omitempty"`
}

// On reports whether either bound is given.
func (a Autoscale) On() bool { return a.Min != nil || a.Max != nil }

// Bounds are zero where they are left out.
func (a Autoscale) Bounds() (least, most int) {
	if a.Min != nil {
		least = *a.Min
	}
	if a.Max != nil {
		most = *a.Max
	}
	return least, most
}

// AutoscaledGroups lists the pools that the autoscaler runs. Their Size is zero, since k3yard orders nothing for them.
func (s *Spec) AutoscaledGroups() []Group {
	var groups []Group
	for i := range s.Pools {
		if s.Pools[i].Autoscale.On() {
			groups = append(groups, s.poolGroup(i))
		}
	}
	return groups
}

// MostNodes is the number of nodes with every autoscaled pool at its largest.
func (s *Spec) MostNodes() int {
	count := s.NodeCount()
	for _, group := range s.AutoscaledGroups() {
		_, most := group.Autoscale.Bounds()
		count += most
	}
	return count
}

// NodeGroup is a pool's name for the autoscaler, which matches it across the whole project.
func (c *Cluster) NodeGroup(pool string) string { return c.Prefix() + "-" + pool }

// Most is the number of machines, or as many as the autoscaler may make.
func (m *Machines) Most() int {
	_, most := m.Autoscale.Bounds()
	return m.Size() + most
}

// Narrow keeps the first of some choices if the machines autoscale, since the autoscaler takes only one.
func (m *Machines) Narrow(choices []string) []string {
	if m.Autoscale.On() && len(choices) > 1 {
		choices = choices[:1]
	}
	return slices.Clone(choices)
}
