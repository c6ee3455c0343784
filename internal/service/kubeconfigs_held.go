package service

import (
	"context"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// HeldKubeconfig is a kubeconfig that someone holds.
type HeldKubeconfig struct {
	ID, Cluster     string
	Type            KubeconfigType
	Holder          auth.Holder
	HolderName      string
	Issued, Expires time.Time
	// LastUsed is zero if it has not been used, and for a direct one, whose use k3yard never sees.
	LastUsed time.Time
}

func grantHolder(grant cluster.Grant) auth.Holder {
	return auth.Holder{UserID: grant.UserID, TokenID: grant.TokenID}
}

// heldBy counts what a person's tokens asked for as the person's. A limited token has only its own.
func (k HeldKubeconfig) heldBy(actor Actor) bool {
	if actor.OnlyTemplate != "" || actor.Holder.UserID == "" {
		return k.Holder == actor.Holder
	}
	return k.Holder.UserID == actor.Holder.UserID
}

// levelIn is what the actor may do inside a cluster of one of their teams.
func (s *Service) levelIn(actor Actor, c *cluster.Cluster) (cluster.Level, error) {
	switch rights := rightsOver(actor, c); {
	case rights.Role == team.Owner:
		return cluster.AdminLevel, nil
	case rights.Role != team.Member:
		return cluster.ReadLevel, nil
	case !rights.Creator:
		return cluster.EditLevel, nil
	}
	account, err := s.store.Account(c.Spec.Account)
	if err != nil {
		return "", err
	}
	holdsToken := slices.ContainsFunc(addon.Enabled(&c.Spec), func(a addon.Addon) bool { return a.NeedsToken })
	if holdsToken && !account.CreatorsAdminister {
		return cluster.EditLevel, nil
	}
	return cluster.AdminLevel, nil
}

// heldFor lists the clusters' kubeconfigs that have not expired, newest first.
func (s *Service) heldFor(clusters ...*cluster.Cluster) ([]HeldKubeconfig, error) {
	unsaved := s.access.unsavedUse()
	personal, err := s.store.Kubeconfigs()
	if err != nil {
		return nil, err
	}
	var held []HeldKubeconfig
	for _, c := range clusters {
		for _, k := range personal {
			if k.ClusterID == c.ID {
				held = append(held, HeldKubeconfig{
					ID: k.ID, Cluster: k.Cluster, Type: Personal, Holder: k.Holder, HolderName: k.HolderName, Issued: k.Issued, Expires: k.Expires,
					LastUsed: slices.MaxFunc([]time.Time{k.LastUsed, unsaved[k.ID]}, time.Time.Compare),
				})
			}
		}
		for _, g := range c.Grants {
			held = append(held, HeldKubeconfig{
				ID: g.ID, Cluster: c.Name(), Type: Direct, Holder: grantHolder(g), HolderName: g.HolderName, Issued: g.Issued, Expires: g.Expires,
			})
		}
	}
	slices.SortStableFunc(held, func(a, b HeldKubeconfig) int { return b.Issued.Compare(a.Issued) })
	return slices.DeleteFunc(held, func(k HeldKubeconfig) bool { return !k.Expires.After(now()) }), nil
}

// ClusterAccess is who can reach a cluster, as far as the actor may know.
type ClusterAccess struct {
	// Level is what the actor's personal kubeconfigs can do.
	Level cluster.Level
	// Held has everyone's kubeconfigs for an owner, and otherwise the actor's own.
	Held []HeldKubeconfig
}

// ClusterAccess lists a cluster's kubeconfigs.
func (s *Service) ClusterAccess(_ context.Context, actor Actor, name string) (ClusterAccess, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return ClusterAccess{}, err
	}
	level, err := s.levelIn(actor, c)
	if err != nil {
		return ClusterAccess{}, missing(err, "cluster", name)
	}
	held, err := s.heldFor(c)
	owner := rightsOver(actor, c).Role == team.Owner
	return ClusterAccess{Level: level, Held: slices.DeleteFunc(held, func(k HeldKubeconfig) bool { return !owner && !k.heldBy(actor) })}, err
}

// OwnKubeconfigs lists the actor's kubeconfigs for all clusters.
func (s *Service) OwnKubeconfigs(_ context.Context, actor Actor) ([]HeldKubeconfig, error) {
	if err := requireSignedIn(actor); err != nil {
		return nil, err
	}
	clusters, err := s.store.Clusters()
	if err != nil {
		return nil, err
	}
	held, err := s.heldFor(visible(actor, clusters)...)
	return slices.DeleteFunc(held, func(k HeldKubeconfig) bool { return !k.heldBy(actor) }), err
}

// RevokeKubeconfig ends a personal kubeconfig and its open streams. Owners may revoke anyone's.
func (s *Service) RevokeKubeconfig(_ context.Context, actor Actor, name, id string) error {
	c, err := s.clusterFor(actor, name, revokeKubeconfig)
	if err != nil {
		return err
	}
	held, err := s.heldFor(c)
	if err != nil {
		return err
	}
	entry := audit.Entry{Action: revokeKubeconfig, Team: c.Spec.Team, Target: name}
	i := slices.IndexFunc(held, func(k HeldKubeconfig) bool { return k.ID == id })
	switch {
	case i < 0:
		return missing(store.ErrNotFound, "kubeconfig", id)
	case rightsOver(actor, c).Role != team.Owner && !held[i].heldBy(actor):
		return s.deny(actor, entry, "Only its holder and the team's owners may revoke a kubeconfig.")
	case held[i].Type == Direct:
		return refuse(Conflict, "A direct kubeconfig cannot be revoked. It ends when it expires, or when its holder is no longer an owner.")
	}
	if err := s.store.DeleteKubeconfigs(id); err != nil {
		return err
	}
	s.accessChanged()
	s.broker.Publish(name)
	entry.Detail = "revoked the personal kubeconfig " + id + " of " + held[i].HolderName
	s.record(actor, entry)
	return nil
}
