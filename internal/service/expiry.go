package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/internal/template"
)

const (
	// expiryBreak between two looks counts as downtime: the machine slept, or its clock jumped.
	expiryBreak  = 10 * watchIdle
	expiryLayout = "2 Jan 2006, 15:04:05 MST"
)

func (s *Service) keepExpiry(ctx context.Context) {
	var upSince, lastLook time.Time
	s.watchClusters(ctx, func(clusters []*cluster.Cluster) time.Duration {
		at, within := now(), watchIdle
		if at.Sub(lastLook) > expiryBreak {
			upSince = at
		}
		lastLook = at
		for _, c := range clusters {
			if err := s.stepExpiry(c, at, upSince); err != nil && !errors.Is(err, store.ErrNotFound) {
				s.log.Error("cannot act on an expiry", "cluster", c.Name(), "error", err)
			}
			for _, due := range []time.Time{c.Expiry.WarnAt, c.Expiry.At} {
				if due.After(at) {
					within = min(within, due.Sub(at))
				}
			}
		}
		return within
	})
}

// stepExpiry decides again inside the transaction, so that an extension or a
// protection that came after the cluster was read wins.
func (s *Service) stepExpiry(seen *cluster.Cluster, at, upSince time.Time) error {
	step := seen.NextExpiryStep(at, upSince)
	if step == cluster.ExpiryWait {
		return nil
	}
	c, changed, err := s.store.UpdateCluster(seen.Name(), func(c *cluster.Cluster) error {
		switch step = c.NextExpiryStep(at, upSince); step {
		case cluster.ExpiryWait:
		case cluster.ExpiryWithdraw:
			c.Expiry.WarnedAt = time.Time{}
		case cluster.ExpiryWarn:
			c.WarnOfExpiry(at)
		case cluster.ExpiryDelete:
			c.Deletion = cmp.Or(c.Deletion, &cluster.Deletion{Volumes: c.Spec.VolumesAtExpiry(), By: itself.Name})
			c.Deletion.Expired = true
			plan.Begin(c, cluster.Deleting, now())
			plan.Resume(c, now())
		}
		return nil
	})
	switch {
	case !changed:
		return err
	case step == cluster.ExpiryWarn:
		return s.warnOfExpiry(c)
	case step == cluster.ExpiryDelete:
		text := fmt.Sprintf("began to delete the cluster, which has expired, and will %s its volumes", c.Deletion.Volumes)
		return s.announce(itself, c, deed{action: "cluster.expire", text: text}, &c.Spec)
	}
	return nil
}

func (s *Service) warnOfExpiry(c *cluster.Cluster) error {
	defer s.broker.Publish(c.Name())
	volumes := "Its volumes will be kept, but data on the nodes' own disks will be lost."
	switch {
	case c.Spec.VolumesAtExpiry() == cluster.DeleteVolumes:
		volumes = "Its volumes will be deleted too."
	case c.Spec.Can().Inventory && !c.Spec.Distribution().HasLocalVolumes():
		volumes = "Its hosts will be released, and keep their local volumes."
	case c.Spec.Can().Inventory:
		volumes = "Its hosts will be released, and keep their local volumes in " + node.KeptVolumesDir + "."
	}
	left := c.Expiry.At.Sub(c.Expiry.WarnedAt)
	if left > 10*time.Minute {
		left = left.Round(time.Minute)
	}
	text := fmt.Sprintf("%s will be deleted in %s, on %s, unless someone extends it. %s",
		c.Name(), cluster.FormatDuration(left), c.Expiry.At.Format(expiryLayout), volumes)
	s.notify(itself, notify.Event{Kind: notify.Expiring, Team: c.Spec.Team, Cluster: c.Name(), Text: text})
	return s.store.AppendLog(c.ID, cluster.LogLine{Time: now(), Level: cluster.LogWarning, Text: text})
}

// checkLifetime holds the spec to the longest lifetime of its team, and may fill that in.
func (s *Service) checkLifetime(_ Actor, p *Preview) {
	if p.current.ID != "" {
		p.Spec.ExpiryVolumes = cmp.Or(p.Spec.ExpiryVolumes, p.current.Spec.ExpiryVolumes)
		if p.Spec.ExpiryVolumes == cluster.DeleteVolumes && p.current.Spec.ExpiryVolumes != cluster.DeleteVolumes {
			p.fail("expiryVolumes", "This must stay keep: deleting the volumes at expiry can be chosen only when a cluster is created.")
		}
	}
	if p.team == nil || p.team.MaxLifetime <= 0 {
		return
	}
	longest := cluster.FormatDuration(min(p.team.MaxLifetime, cluster.LongestLifetime))
	switch permanent := p.current.ID != "" && p.current.Spec.ExpiresAfter == ""; {
	case p.Spec.Lifetime() > p.team.MaxLifetime:
		p.fail("expiresAfter", "Team %s allows a lifetime of at most %s.", p.team.Name, longest)
	case p.Spec.ExpiresAfter != "":
	case !permanent:
		p.Spec.ExpiresAfter = longest
	case !p.Spec.Protected():
		p.fail("expiresAfter", "Team %s now needs a lifetime of at most %s, after which the cluster is deleted. Give it one, or have an owner protect it.", p.team.Name, longest)
	}
}

// setExpiry follows a change of the spec, inside its transaction. Before is nil for a new cluster.
func setExpiry(c *cluster.Cluster, before *cluster.Spec) { c.FollowLifetime(before, now()) }

// ExtendCluster puts the end off by a length of time. If that is empty, it is
// the cluster's lifetime, or as much of that as the team and the template allow.
func (s *Service) ExtendCluster(_ context.Context, actor Actor, name, by string) (ClusterInfo, error) {
	const action audit.Action = "cluster.extend"
	allowed, err := s.changeable(actor, name, action)
	if err != nil {
		return ClusterInfo{}, err
	}
	var length time.Duration
	if by != "" {
		if length, err = cluster.ParseDuration(by); err != nil {
			return ClusterInfo{}, problem("by", "%v", err)
		}
	}
	owning, err := s.store.Team(allowed.Spec.Team)
	if err != nil {
		return ClusterInfo{}, missing(err, "cluster", name)
	}
	longest, err := s.longestExtension(actor, allowed, owning)
	if err != nil {
		return ClusterInfo{}, err
	}
	c, _, err := s.store.UpdateCluster(name, func(c *cluster.Cluster) error {
		if c.ID != allowed.ID || c.Generation != allowed.Generation {
			return errRaced
		}
		end, err := extendedEnd(c, length, longest, now())
		if err == nil {
			c.ExpireAt(end)
		}
		return err
	})
	if err != nil {
		return ClusterInfo{}, missing(err, "cluster", name)
	}
	if err := s.announce(actor, c, deed{action: action, text: "extended the cluster until " + c.Expiry.At.Format(expiryLayout)}, &c.Spec); err != nil {
		return ClusterInfo{}, err
	}
	return s.describe(actor, c)
}

// longestExtension is how far from now the actor may put the end: no further than an edit of theirs could.
func (s *Service) longestExtension(actor Actor, c *cluster.Cluster, owning *team.Team) (time.Duration, error) {
	p := Preview{Spec: c.Spec.Clone(), current: c, team: owning, Rules: template.Rules{Current: &c.Spec}}
	err := s.findTemplate(actor, &p, &p.Spec)
	bound, _ := cluster.ParseDuration(p.Rules.Bound(template.Lifetime).Max) // Zero if there is none.
	if p.Rules.Lock(template.Lifetime) != "" {
		bound = c.Spec.Lifetime()
	}
	return min(cmp.Or(owning.MaxLifetime, cluster.LongestLifetime), cmp.Or(bound, cluster.LongestLifetime)), err
}

func extendedEnd(c *cluster.Cluster, by, longest time.Duration, at time.Time) (time.Time, error) {
	from, latest := c.Expiry.At, at.Add(longest)
	if from.Before(at) {
		from = at
	}
	end := from.Add(cmp.Or(by, c.Spec.Lifetime()))
	switch {
	case c.Deletion != nil:
		return end, refuse(Conflict, "%s is already being deleted.", c.Name())
	case c.Expires().IsZero():
		return end, refuse(Conflict, "%s does not expire.", c.Name())
	case !end.After(latest):
		return end, nil
	case !latest.After(from):
		return end, refuse(Conflict, "The end can be at most %s from now, and already is.", cluster.FormatDuration(longest))
	case by != 0:
		return end, problem("by", "The end can be at most %s from now, which leaves %s.", cluster.FormatDuration(longest), cluster.FormatDuration(latest.Sub(from)))
	}
	return latest, nil
}
