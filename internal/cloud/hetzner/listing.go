package hetzner

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cloud"
)

// Listing implements cloud.Provider.
func (p *Provider) Listing() cloud.Listing { return p.inventory.snapshot() }

// Refresh implements cloud.Provider.
func (p *Provider) Refresh(ctx context.Context) (time.Time, error) {
	p.inventory.listing.Lock()
	defer p.inventory.listing.Unlock()
	now := time.Now()
	due := slices.DeleteFunc(slices.Clone(watchedKinds), func(kind cloud.Kind) bool { return p.due(kind).After(now) })
	err := p.listKinds(ctx, due)

	next := now.Add(idleInterval)
	for _, kind := range watchedKinds {
		if at := p.due(kind); at.Before(next) {
			next = at
		}
	}
	return next, err
}

// Recount implements cloud.Provider.
func (p *Provider) Recount(ctx context.Context) (cloud.Listing, error) {
	p.inventory.listing.Lock()
	defer p.inventory.listing.Unlock()
	err := p.listKinds(ctx, allKinds)
	return p.Listing(), err
}

// Expect implements cloud.Provider.
func (p *Provider) Expect(kind cloud.Kind) {
	p.inventory.with(kind, func(s *shelf) { s.expectedAt = time.Now() })
}

// Exists implements cloud.Provider.
func (p *Provider) Exists(ctx context.Context, r cloud.Resource) (bool, error) {
	current, found, err := p.collection(r.Kind).get(ctx, r.ID)
	if found {
		p.inventory.put(current)
	} else if err == nil {
		p.inventory.remove(r)
	}
	return found, err
}

func (p *Provider) due(kind cloud.Kind) (at time.Time) {
	idle := idleInterval
	if kind == cloud.Volume {
		idle = volumeInterval
	}
	p.inventory.with(kind, func(s *shelf) { at = s.due(idle) })
	return at
}

func (p *Provider) listKinds(ctx context.Context, kinds []cloud.Kind) error {
	var group errgroup.Group
	for _, kind := range kinds {
		group.Go(func() error {
			began := time.Now()
			listed, err := p.list(ctx, kind)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			p.inventory.with(kind, func(s *shelf) {
				s.triedAt = time.Now()
				if err == nil {
					s.replace(listed, began)
					return
				}
				if s.err == nil {
					s.stirredAt = began
				}
				s.err = err
			})
			return err
		})
	}
	return group.Wait()
}

// list reads every page, and then asks about each of k3yard's resources that has
// gone unexpectedly: when something is deleted between two pages, another is skipped.
func (p *Provider) list(ctx context.Context, kind cloud.Kind) (cloud.Resources, error) {
	var expected cloud.Resources
	p.inventory.with(kind, func(s *shelf) {
		expected = s.resources.Where(func(r cloud.Resource) bool { return r.Owner != "" && r.State != cloud.Deleting })
	})
	listed, err := p.collection(kind).list(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range expected {
		if _, ok := listed.Find(r.Ref()); ok {
			continue
		}
		current, found, err := p.collection(kind).get(ctx, r.ID)
		if err != nil {
			return nil, err
		}
		if found {
			listed = append(listed, current)
		}
	}
	return listed, nil
}
