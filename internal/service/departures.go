package service

import (
	"context"
	"errors"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// Departure says what someone's leaving changed, and what should be rotated.
type Departure = auth.Departure

// depart follows someone's removal from teams, whose roles the caller has taken
// away. The user may be the record from before or after that.
func (s *Service) depart(actor Actor, user *auth.User, teams []string) (Departure, error) {
	d, err := s.settle(actor, user, Departure{Teams: teams})
	if err != nil {
		return d, err
	}
	// Should they come back, what they saw until now is on this list already.
	_, err = s.store.UpdateUser(user.ID, func(user *auth.User) error {
		for _, name := range teams {
			delete(user.Held, name)
		}
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return d, nil
	}
	return d, err
}

func leaves(d *Departure, teamName string) bool {
	return d.Altogether || slices.Contains(d.Teams, teamName)
}

// settle lists what the person saw, hands their clusters over, and keeps the record.
func (s *Service) settle(actor Actor, user *auth.User, d Departure) (Departure, error) {
	defer s.accessChanged()
	d.ID, d.Email, d.By, d.At, d.SSO = cluster.RandomName(cluster.IDLength), user.Email, actor.Name, now(), user.SSO != nil
	clusters, err := s.store.Clusters()
	if err != nil {
		return d, err
	}
	clusters = slices.DeleteFunc(clusters, func(c *cluster.Cluster) bool { return !leaves(&d, c.Spec.Team) })
	// A fault in one part must not leave keys on the nodes of another.
	d.Rotate, err = s.exposures(user, &d, clusters)
	for _, c := range clusters {
		handover, failure := s.handOver(actor, user, c, true)
		if err = errors.Join(err, failure); handover.Passed || handover.SSHKeys > 0 {
			d.Clusters = append(d.Clusters, handover)
		}
	}
	return d, errors.Join(err, s.store.AddDeparture(&d))
}

// dropKeys takes someone's SSH keys off the clusters of some teams, and leaves the clusters theirs.
func (s *Service) dropKeys(actor Actor, user *auth.User, from func(teamName string) bool) error {
	clusters, err := s.store.Clusters()
	if err != nil {
		return err
	}
	for _, c := range clusters {
		if from(c.Spec.Team) && hasKeyOn(c, user) {
			_, failure := s.handOver(actor, user, c, false)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) handOver(actor Actor, user *auth.User, c *cluster.Cluster, leaving bool) (auth.Handover, error) {
	handover := auth.Handover{Cluster: c.Name(), Team: c.Spec.Team}
	d := deed{action: "cluster.drop-keys", text: "removed the SSH keys of " + user.Email}
	if leaving && c.OwnerID == user.ID {
		d = deed{action: "cluster.hand-over", text: "passed the cluster from " + user.Email + " to the team"}
	}
	d.takesAccess = true
	_, err := s.update(actor, c, d, func(c *cluster.Cluster) error {
		if handover.Passed = leaving && c.OwnerID == user.ID; handover.Passed {
			c.OwnerID = ""
		}
		if !hasKeyOn(c, user) {
			return nil
		}
		handover.SSHKeys, handover.Paused = c.DropKeysOf(user.ID), c.Paused && c.Deletion != nil
		c.Generation++
		if c.Deletion == nil {
			plan.Begin(c, cluster.Updating, now())
		}
		return nil
	})
	if errors.Is(err, errRaced) || kindOf(err) == NotFound {
		return handover, nil // The cluster has been deleted meanwhile.
	}
	return handover, err
}

// Departures lists, newest first, all departures for an admin and those from their teams for an owner.
func (s *Service) Departures(_ context.Context, actor Actor) ([]Departure, error) {
	if !actor.Anywhere(team.Owner) {
		return nil, s.deny(actor, audit.Entry{Action: "departure.list"}, "Only admins and teams' owners see who has left.")
	}
	all, err := s.store.Departures()
	if err != nil {
		return nil, err
	}
	hidden := func(teamName string) bool { return actor.Role(teamName) != team.Owner }
	var visible []Departure
	for _, d := range all {
		d.Teams = slices.DeleteFunc(d.Teams, hidden)
		d.Clusters = slices.DeleteFunc(d.Clusters, func(h auth.Handover) bool { return hidden(h.Team) })
		d.Rotate = slices.DeleteFunc(d.Rotate, func(e auth.Exposure) bool { return hidden(e.Team) })
		if actor.Admin || len(d.Teams) > 0 {
			visible = append(visible, *d)
		}
	}
	return visible, nil
}

// Departure finds one of the actor's Departures.
func (s *Service) Departure(ctx context.Context, actor Actor, id string) (Departure, error) {
	visible, err := s.Departures(ctx, actor)
	if err != nil {
		return Departure{}, err
	}
	if i := slices.IndexFunc(visible, func(d Departure) bool { return d.ID == id }); i >= 0 {
		return visible[i], nil
	}
	return Departure{}, missing(store.ErrNotFound, "departure", id)
}
