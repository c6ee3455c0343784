package service

import (
	"context"
	"errors"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

const revealToken audit.Action = "snapshot.reveal-token"

// Snapshots lists a cluster's snapshots, newest first.
func (s *Service) Snapshots(_ context.Context, actor Actor, name string) ([]cluster.Snapshot, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return nil, err
	}
	return cluster.NewestFirst(c.Snapshots), nil
}

// TakeSnapshot asks for a snapshot that stays until a person deletes it. The engine takes it.
func (s *Service) TakeSnapshot(_ context.Context, actor Actor, name string) (cluster.Snapshot, error) {
	var id string
	c, err := s.change(actor, name, deed{action: "snapshot.take", text: "asked for a snapshot"}, func(c *cluster.Cluster) (err error) {
		id, err = plan.AskForSnapshot(c, "asked for by "+actor.Name)
		return conflictIfRefused(err)
	})
	if err != nil {
		return cluster.Snapshot{}, err
	}
	return *c.Snapshot(id), nil
}

// DeleteSnapshot has the engine delete every copy of a snapshot.
func (s *Service) DeleteSnapshot(_ context.Context, actor Actor, name, id string) error {
	const action = "snapshot.delete"
	c, err := s.ownersCluster(actor, name, action)
	if err != nil {
		return err
	}
	_, err = s.update(actor, c, deed{action: action, text: "asked to delete snapshot " + id}, func(c *cluster.Cluster) error {
		if c.Snapshot(id) == nil {
			return missing(store.ErrNotFound, "snapshot", id)
		}
		return conflictIfRefused(plan.DropSnapshot(c, id))
	})
	return err
}

func conflictIfRefused(err error) error {
	if refusal, ok := errors.AsType[plan.Refusal](err); ok {
		return refuse(Conflict, "%s", refusal.Error())
	}
	return err
}

// SnapshotToken reveals the server token, without which no snapshot of the cluster can be restored.
func (s *Service) SnapshotToken(_ context.Context, actor Actor, name string) (string, error) {
	c, err := s.ownersCluster(actor, name, revealToken)
	if err != nil {
		return "", err
	}
	secrets, err := s.store.ClusterSecrets(c.ID)
	if err != nil {
		return "", missing(err, "cluster", name)
	}
	s.record(actor, audit.Entry{Action: revealToken, Team: c.Spec.Team, Target: name})
	return secrets.ServerToken(), nil
}

// ownersCluster finds a cluster of a team that the actor owns.
func (s *Service) ownersCluster(actor Actor, name string, action audit.Action) (*cluster.Cluster, error) {
	c, err := s.clusterFor(actor, name, action)
	if err == nil && rightsOver(actor, c).Role != team.Owner {
		return nil, s.deny(actor, audit.Entry{Action: action, Team: c.Spec.Team, Target: name}, "Only the team's owners may do this.")
	}
	return c, err
}
