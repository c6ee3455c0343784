package service

import (
	"errors"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

// deed is something done to a cluster.
type deed struct {
	action audit.Action
	// text follows the actor's name in the cluster's log.
	text string
	// takesAccess marks a deed that even a record which waits for its review has to note.
	takesAccess bool
}

// change updates a cluster that the actor may change.
func (s *Service) change(actor Actor, name string, d deed, apply func(*cluster.Cluster) error) (*cluster.Cluster, error) {
	allowed, err := s.changeable(actor, name, d.action)
	if err != nil {
		return nil, err
	}
	return s.update(actor, allowed, d, apply)
}

// update changes the record of a cluster whose permissions the caller has checked.
// Apply runs inside the transaction, so it must not call the store.
func (s *Service) update(actor Actor, checked *cluster.Cluster, d deed, apply func(*cluster.Cluster) error) (*cluster.Cluster, error) {
	var before cluster.Spec
	c, changed, err := s.store.UpdateClusterAs(actor.Name, checked.Name(), func(c *cluster.Cluster) error {
		if c.ID != checked.ID || c.Spec.Team != checked.Spec.Team {
			return errRaced
		}
		if err := requireReviewed(c); err != nil && !d.takesAccess {
			return err
		}
		before = c.Spec.Clone()
		return apply(c)
	})
	if err != nil || !changed {
		return c, missing(err, "cluster", checked.Name())
	}
	return c, s.announce(actor, c, d, &before)
}

// announce audits a deed, notes it in the cluster's log and wakes the engine. Before is nil for a new cluster.
func (s *Service) announce(actor Actor, c *cluster.Cluster, d deed, before *cluster.Spec) error {
	s.record(actor, audit.Entry{Action: d.action, Team: c.Spec.Team, Target: c.Name(), Detail: d.text, Diff: specDiff(before, &c.Spec)})
	logErr := s.store.AppendLog(c.ID, cluster.LogLine{Time: now(), Level: cluster.LogInfo, Text: actor.Name + " " + d.text})
	if err := errors.Join(logErr, s.engine.Wake(c.Name())); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil // The engine was quicker, and the cluster is gone.
}

// specDiff gives both specs their defaults, since a stored one lacks the keys that are newer than it.
func specDiff(before, after *cluster.Spec) string {
	var earlier []byte
	if before != nil {
		earlier, _ = new(before.WithDefaults()).YAML() // A stored spec holds only plain values.
	}
	later, _ := new(after.WithDefaults()).YAML()
	return audit.Diff(earlier, later)
}
