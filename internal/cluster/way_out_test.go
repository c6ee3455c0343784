package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func settledCluster() *Cluster {
	const release = "v1.36.5+k3s1"
	return &Cluster{Spec: Spec{Name: "shop"}, Version: release, Generation: 1, SettledGeneration: 1, Nodes: []Node{{Name: "one", Milestone: Joined, Release: release}}}
}

func TestAClusterIsNotDetachedInTheMiddleOfRiskyWork(t *testing.T) {
	assert.Empty(t, settledCluster().DetachObstacle())
	for _, test := range []struct {
		obstacle string
		change   func(*Cluster)
	}{
		{"being deleted", func(c *Cluster) { c.Deletion = &Deletion{} }},
		{"protected", func(c *Cluster) { c.Spec.Protect = new(true) }},
		{"never been Ready", func(c *Cluster) { c.SettledGeneration = 0 }},
		{"being restored", func(c *Cluster) { c.Restore = &Restore{Stage: Rejoining} }},
		{"being upgraded", func(c *Cluster) { c.Version = "v1.36.6+k3s1" }},
		{"NAT machine", func(c *Cluster) { c.NAT = &Node{Milestone: Planned} }},
		{"repairing one", func(c *Cluster) { c.Nodes[0].Milestone = Configured }},
		{"repairing one", func(c *Cluster) { c.Nodes[0].Departure = &Departure{Stage: Parting} }},
		{"repairing one", func(c *Cluster) { c.Nodes[0].Visit = &Visit{Stage: Working} }},
	} {
		c := settledCluster()
		c.Paused = true
		test.change(c)
		assert.Contains(t, c.DetachObstacle(), test.obstacle)
	}

	c := settledCluster()
	c.Generation++
	assert.Contains(t, c.DetachObstacle(), "at work")
	c.Paused = true
	assert.Empty(t, c.DetachObstacle(), "cancelled work that has touched no node")
}

func TestAnExportCountsUntilTheMachinesChange(t *testing.T) {
	c := settledCluster()
	assert.False(t, c.Exported())
	c.Export = &Export{Machines: c.MachinesDigest()}
	c.Nodes = append(c.Nodes, Node{Name: "batch", Autoscaled: true})
	assert.True(t, c.Exported())
	c.Nodes = append(c.Nodes, Node{Name: "two"})
	assert.False(t, c.Exported())
}
