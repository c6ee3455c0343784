package service

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

// applyAttempts bounds how often a spec is checked again because another request came first.
const applyAttempts = 5

// Precondition guards against overwriting what someone else has done. The zero value asks nothing.
type Precondition struct {
	MustBeNew bool
	MustExist bool
	// Generation, unless zero, is the one that the edit was made from.
	Generation int64
	Confirm    Confirmation

	// release, unless empty, is where an edit takes the cluster, wherever its channel points now.
	release cluster.Version
	// applying says that the spec is more than a draft, and worth calls to the cloud.
	applying bool
	// companion is created together with the cluster. In the companion's own preview, follows names that cluster.
	companion *cluster.Spec
	follows   string
}

var errRaced = refuse(Conflict, "Someone else is changing this cluster. Try again.")

// ApplyCluster creates a cluster or changes its spec. The engine does the rest.
func (s *Service) ApplyCluster(ctx context.Context, actor Actor, doc cluster.Document, expect Precondition) (ClusterInfo, error) {
	for range applyAttempts {
		var c *cluster.Cluster
		p, err := s.vet(ctx, actor, doc, expect)
		if err == nil {
			c, err = s.saveWithinLimits(ctx, actor, &p, expect)
		}
		if err == nil {
			return s.describe(actor, c)
		} else if !errors.Is(err, errRaced) {
			return ClusterInfo{}, err
		}
	}
	return ClusterInfo{}, errRaced
}

// vet refuses a spec for anything but the team's limits.
func (s *Service) vet(ctx context.Context, actor Actor, doc cluster.Document, expect Precondition) (Preview, error) {
	name := doc.Spec.WithDefaults().Name
	if err := s.CheckPrecondition(ctx, actor, name, expect); err != nil {
		if kindOf(err) == NotFound {
			s.record(actor, audit.Entry{Action: "cluster.edit", Target: name, Refused: true, Detail: "Not in the cluster's team."})
		}
		return Preview{}, err
	}
	expect.applying = true
	p, err := s.previewToApply(ctx, actor, doc, expect)
	if err == nil && p.current.ID != "" {
		_, err = s.changeable(actor, name, "cluster.edit")
	}
	return p, cmp.Or(err, p.Problems.Err())
}

// saveWithinLimits checks the hosts and the limits once more, since another request may have used them up after the preview.
func (s *Service) saveWithinLimits(ctx context.Context, actor Actor, p *Preview, expect Precondition) (*cluster.Cluster, error) {
	s.books.limits.Lock()
	defer s.books.limits.Unlock()
	if c, err := s.store.Cluster(p.Spec.Name); err == nil && (c.ID != p.current.ID || c.Generation != p.current.Generation) {
		return nil, errRaced
	}
	if err := s.requireHosts(ctx, p.current, &p.Spec, p.Version); err != nil {
		return nil, err
	}
	if err := s.checkLimits(ctx, actor, p); err != nil {
		return nil, err
	}
	if len(p.Allowance.Overruns) == 0 {
		return s.save(actor, p, expect)
	}
	var problems cluster.Problems
	for _, overrun := range p.Allowance.Overruns {
		problems.Addf("team", "%s Ask for less, or request an admin's approval.", overrun)
	}
	refusal := audit.Entry{Action: "cluster.create", Team: p.team.Name, Target: p.Spec.Name, Refused: true, Detail: strings.Join(p.Allowance.Overruns, " ")}
	if p.current.ID != "" {
		refusal.Action = "cluster.edit"
	}
	s.record(actor, refusal)
	return nil, problems
}

func (s *Service) save(actor Actor, p *Preview, expect Precondition) (*cluster.Cluster, error) {
	if p.current.ID == "" {
		return s.create(actor, p, expect)
	}
	return s.edit(actor, p, expect)
}

// CheckPrecondition refuses a spec for a cluster that is not as its sender expects.
func (s *Service) CheckPrecondition(_ context.Context, actor Actor, name string, expect Precondition) error {
	if err := requireSignedIn(actor); err != nil {
		return err
	}
	c, err := s.store.Cluster(name)
	switch absent := errors.Is(err, store.ErrNotFound); {
	case absent && (expect.MustExist || expect.Generation != 0):
		return refuse(PreconditionFailed, "There is no cluster %s to change.", cluster.Quote(name))
	case absent:
		return nil
	case err != nil:
		return err
	case !rightsOver(actor, c).Role.Valid() && !expect.MustBeNew:
		return refuse(NotFound, "The name %s is not available.", name)
	case expect.MustBeNew:
		return refuse(PreconditionFailed, "A cluster is already named %s.", name)
	case c.Deletion != nil:
		return refuse(Conflict, "%s is being deleted. Its name is free again once nothing of it is left.", name)
	case expect.Generation != 0 && expect.Generation != c.Generation:
		return refuse(PreconditionFailed, "Someone has changed %s since this edit began. Start again from its present spec.", name)
	}
	return nil
}

// create stores the cluster and its companion together with their secrets, before anything exists in the cloud.
func (s *Service) create(actor Actor, p *Preview, expect Precondition) (*cluster.Cluster, error) {
	if expect.MustExist || expect.Generation != 0 {
		return nil, errRaced
	}
	var fresh []store.NewCluster
	for next := p; next != nil; next = next.Companion {
		made, err := newCluster(actor, next)
		if err != nil {
			return nil, err
		}
		fresh = append(fresh, made)
	}
	err := s.store.CreateClusters(fresh...)
	if errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrNotFound) {
		return nil, errRaced
	} else if err != nil {
		return nil, err
	}
	for _, made := range fresh {
		err = errors.Join(err, s.announce(actor, made.Record, deed{action: "cluster.create", text: "created the cluster, with " + made.Record.Version.Titled()}, nil))
	}
	return fresh[0].Record, err
}

func newCluster(actor Actor, p *Preview) (store.NewCluster, error) {
	secrets, err := pki.NewSecrets(p.Spec.Name)
	if err != nil {
		return store.NewCluster{}, err
	}
	c := &cluster.Cluster{
		ID: cluster.RandomName(cluster.IDLength), Spec: p.Spec, Generation: 1, Version: p.Version, CreatedBy: actor.Name, CreatedAt: now(),
		OwnerID: actor.ID, TokenID: actor.Holder.TokenID,
	}
	c.NoteKeyOwner(actor.ID)
	setExpiry(c, nil)
	c.Status.Billing.Currency = p.Estimate.Bill.Currency
	plan.Begin(c, cluster.Creating, now())
	if p.origin != nil {
		p.origin.bequeath(c, secrets)
	}
	return store.NewCluster{Record: c, Secrets: secrets}, nil
}

func (s *Service) edit(actor Actor, p *Preview, expect Precondition) (*cluster.Cluster, error) {
	if p.Unchanged() {
		return p.current, nil
	}
	d := p.deed()
	if err := s.requireConfirmation(actor, d.action, p, expect.Confirm); err != nil {
		return nil, err
	}
	return s.change(actor, p.Spec.Name, d, func(c *cluster.Cluster) error {
		if p.overtaken(c) || expect.Generation != 0 && expect.Generation != c.Generation {
			return errRaced
		}
		before := c.Spec
		plan.Commit(c, p.Spec.Clone(), p.Route, now())
		c.NoteKeyOwner(actor.ID)
		setExpiry(c, &before)
		return nil
	})
}

// overtaken reports whether the cluster has moved on, so that the preview no longer says what the edit does.
func (p *Preview) overtaken(c *cluster.Cluster) bool {
	return c.ID != p.current.ID || c.Generation != p.current.Generation || c.Deletion != nil ||
		p.Route != nil && (c.Version != p.current.Version || c.Target() != p.current.Target()) ||
		len(plan.CheckEdit(c, &p.Spec)) > 0 || lossOf(c, &p.Spec).Digest != p.Loss.Digest
}

func (p *Preview) deed() deed {
	d := deed{action: "cluster.edit", text: "changed the spec"}
	if p.Route != nil {
		d = deed{action: "cluster.upgrade", text: "changed the spec, with an upgrade to " + p.Version.Titled()}
	}
	if len(p.Loss.Changes) > 0 {
		d.text += ", and confirmed the loss of " + p.Loss.String()
	}
	return d
}
