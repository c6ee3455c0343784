package service

import (
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// Rights is what an actor may do with one cluster.
type Rights struct {
	// Role is empty for someone who must not learn that the cluster exists.
	Role team.Role
	// Creator is true for the person or token whose cluster it is.
	Creator bool
}

// Change reports whether the actor may edit, pause, extend and delete the cluster.
func (r Rights) Change() bool { return r.Role == team.Owner || r.Role == team.Member && r.Creator }

func rightsOver(actor Actor, c *cluster.Cluster) Rights {
	if actor.OnlyTemplate != "" && c.TokenID != actor.Holder.TokenID {
		return Rights{}
	}
	return Rights{Role: actor.Role(c.Spec.Team), Creator: c.OwnerID != "" && c.OwnerID == actor.ID}
}

// mayUse reports whether the actor can build in the account for some team of theirs.
func mayUse(actor Actor, account *cloud.Account) bool {
	return actor.Admin || account.AllTeams && actor.Anywhere(team.Member) ||
		slices.ContainsFunc(account.Teams, func(name string) bool { return actor.Role(name).AtLeast(team.Member) })
}

func requireSignedIn(actor Actor) error {
	if actor.ID == "" {
		return errUnauthenticated
	}
	return nil
}

// deny refuses a deed, and notes that in the audit trail.
func (s *Service) deny(actor Actor, deed audit.Entry, format string, args ...any) error {
	if err := requireSignedIn(actor); err != nil {
		return err
	}
	deed.Refused, deed.Detail = true, fmt.Sprintf(format, args...)
	s.record(actor, deed)
	return &Error{Kind: Forbidden, Message: deed.Detail}
}

func (s *Service) requireAdmin(actor Actor, action audit.Action, target string) error {
	if actor.Admin {
		return nil
	}
	return s.deny(actor, audit.Entry{Action: action, Target: target}, "Only an admin may do this.")
}

// team finds a team in which the actor has at least that role. To an outsider it does not exist.
func (s *Service) team(actor Actor, name string, role team.Role, action audit.Action) (*team.Team, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	t, err := s.store.Team(name)
	switch held := actor.Role(name); {
	case err != nil:
		return nil, missing(err, "team", name)
	case !held.Valid():
		s.record(actor, audit.Entry{Action: action, Target: name, Refused: true, Detail: "Not in this team."})
		return nil, missing(store.ErrNotFound, "team", name)
	case !held.AtLeast(role):
		return nil, s.deny(actor, audit.Entry{Action: action, Team: name, Target: name}, "This takes the role %s in team %s.", role, name)
	}
	return t, nil
}

// cluster finds a cluster that the actor may look at. Another team's does not exist.
func (s *Service) cluster(actor Actor, name string) (*cluster.Cluster, error) {
	return findVisible(actor, name, s.store.Cluster)
}

// sharedCluster is cluster for a caller that changes nothing in the record.
func (s *Service) sharedCluster(actor Actor, name string) (*cluster.Cluster, error) {
	return findVisible(actor, name, s.store.SharedCluster)
}

func findVisible(actor Actor, name string, read func(string) (*cluster.Cluster, error)) (*cluster.Cluster, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	c, err := read(name)
	if err == nil && !rightsOver(actor, c).Role.Valid() {
		return nil, missing(store.ErrNotFound, "cluster", name)
	}
	return c, missing(err, "cluster", name)
}

// changeable finds a cluster that the actor may change.
func (s *Service) changeable(actor Actor, name string, action audit.Action) (*cluster.Cluster, error) {
	c, err := s.clusterFor(actor, name, action)
	if err == nil && !rightsOver(actor, c).Change() {
		return nil, s.deny(actor, audit.Entry{Action: action, Team: c.Spec.Team, Target: name}, "Only the cluster's creator and the team's owners may change it.")
	}
	if err == nil {
		err = requireReviewed(c)
	}
	return c, err
}
