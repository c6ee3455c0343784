// Package plan decides and does nothing. From a cluster's record and what was
// observed it names the steps that are safe now, and works out status, prices
// and previews. There is no stored workflow: the engine asks again after every change.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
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
	// Mirror is where the account's machines get k3s.
	Mirror string
	// FirstHostKey is the public key that the user data for a name holds.
	FirstHostKey func(name string) string
}

// Next names every step that can be taken now. They may run side by side.
func Next(c *cluster.Cluster, o *Observation) []Step {
	steps := safeSteps(c, o)
	for i := range steps {
		steps[i].distribution, steps[i].provider = c.Spec.Distribution(), c.Spec.Provider
	}
	return steps
}

func safeSteps(c *cluster.Cluster, o *Observation) []Step {
	s := survey(c, o)
	switch {
	case c.Unreviewed:
		return nil // Even SSH keys and role bindings would be those of the backup.
	case c.Paused && c.Deletion != nil:
		return s.revokeSteps()
	case c.Paused:
		return slices.Concat(s.keySteps(), s.revokeSteps(), s.tokenSteps())
	case c.Deletion != nil:
		return s.withDeregistration(s.deleteSteps())
	case c.Restore.Underway():
		return slices.Concat(s.cloudSteps(), s.nodeSteps(), s.restoreSteps(), s.revokeSteps())
	default:
		return slices.Concat(s.cloudSteps(), s.nodeSteps(), s.kubeSteps(), s.visitSteps(), s.repairSteps(), s.snapshotSteps(), s.checkUpSteps(), s.patchSteps(),
			s.ingressSteps(), s.autoscalerSteps(), s.rancherSteps())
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

// base finds the network, the firewall or the SSH key, which are named by the cluster's prefix alone.
func (s situation) base(kind cloud.Kind) (cloud.Resource, bool) {
	if kind == cloud.Network && s.Spec.Network.Existing != "" {
		return s.existingNetwork()
	}
	if r, ok := s.owned.Named(kind, s.Prefix()); ok {
		return r, true
	}
	// Someone may have renamed it. The label is what counts.
	return first(s.owned, func(r cloud.Resource) bool { return r.Kind == kind })
}

func first[List ~[]T, T any](list List, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}

// digest stands for a value that JSON can hold.
func digest[T any](value T) string {
	text, _ := json.Marshal(value)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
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
