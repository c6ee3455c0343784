// Package plan decides and does nothing. From a cluster's record and what was
// observed it names the steps that are safe now, and works out status, prices
// and previews. There is no stored workflow: the engine asks again after every change.
package plan

import (
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Observation is everything known of the world outside the record.
type Observation struct {
	Now time.Time
	// Since is when k3yard began to observe. It may have another address than before that.
	Since time.Time
	Cloud cloud.Listing
	Kube  cluster.KubeState
	// Catalogue is nil until it has been read.
	Catalogue *cluster.Catalogue
	// Endpoint and Token are the account's, for add-ons that call the cloud.
	Endpoint, Token string
}

// Next names every step that can be taken now. They may run side by side.
func Next(c *cluster.Cluster, o *Observation) []Step {
	s := survey(c, o)
	switch {
	case c.Paused && c.Deletion != nil:
		return s.revokeSteps()
	case c.Paused:
		return slices.Concat(s.keySteps(), s.revokeSteps())
	case c.Deletion != nil:
		return s.deleteSteps()
	case c.Restore.Underway():
		return slices.Concat(s.cloudSteps(), s.nodeSteps(), s.restoreSteps(), s.revokeSteps())
	default:
		return slices.Concat(s.cloudSteps(), s.nodeSteps(), s.kubeSteps(), s.visitSteps(), s.repairSteps(), s.snapshotSteps(), s.checkUpSteps(), s.patchSteps())
	}
}

// situation is one cluster set against one observation.
type situation struct {
	*cluster.Cluster
	*Observation
	// owned carries the cluster's label.
	owned cloud.Resources
	// machines and kubeNodes index the observation, by id and by name.
	machines  map[string]*cloud.Resource
	kubeNodes map[string]*cluster.KubeNode
}

func survey(c *cluster.Cluster, o *Observation) situation {
	s := situation{Cluster: c, Observation: o, owned: Owned(c, o.Cloud), machines: map[string]*cloud.Resource{}, kubeNodes: map[string]*cluster.KubeNode{}}
	for i := range o.Cloud.Resources {
		if r := &o.Cloud.Resources[i]; r.Kind == cloud.Machine {
			s.machines[r.ID] = r
		}
	}
	for i := range o.Kube.Nodes {
		s.kubeNodes[o.Kube.Nodes[i].Name] = &o.Kube.Nodes[i]
	}
	return s
}

func (s situation) kubeNode(name string) (cluster.KubeNode, bool) { return deref(s.kubeNodes[name]) }

func deref[T any](pointer *T) (value T, ok bool) {
	if pointer == nil {
		return value, false
	}
	return *pointer, true
}

// Owned lists the resources that carry the cluster's label.
func Owned(c *cluster.Cluster, listing cloud.Listing) cloud.Resources {
	return listing.Resources.Where(func(r cloud.Resource) bool { return r.Owner != "" && r.Owner == c.ID })
}

// BalancerName is the name of the API load balancer. The network, firewall and
// SSH key are named by the cluster's prefix alone.
func BalancerName(c *cluster.Cluster) string { return c.Prefix() + "-api" }

func (s situation) base(kind cloud.Kind) (cloud.Resource, bool) {
	if kind == cloud.Network && s.Spec.Network.Existing != "" {
		return s.existingNetwork()
	}
	name := s.Prefix()
	if kind == cloud.Balancer {
		name = BalancerName(s.Cluster)
	}
	if r, ok := s.owned.Named(kind, name); ok || kind == cloud.Balancer {
		return r, ok
	}
	// Someone may have renamed it. The label is what counts.
	if others := s.owned.OfKind(kind); len(others) > 0 {
		return others[0], true
	}
	return cloud.Resource{}, false
}

func (s situation) machine(n *cluster.Node) (cloud.Resource, bool) {
	if n.MachineID != "" {
		return deref(s.machines[n.MachineID])
	}
	return s.owned.Named(cloud.Machine, n.Name)
}

func (s situation) settled() bool { return s.SettledGeneration == s.Generation && !s.Busy }

func (s situation) anyNode(match func(cluster.Node) bool) bool {
	return slices.ContainsFunc(s.Nodes, match)
}
