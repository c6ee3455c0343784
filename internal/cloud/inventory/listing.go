package inventory

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cloud"
)

// Listing implements cloud.Provider. Every pass of every cluster asks for it, so it is put together once for each change.
func (inv *Inventory) Listing() cloud.Listing {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.assembled == nil {
		inv.assembled = new(inv.assemble())
	}
	return *inv.assembled
}

func (inv *Inventory) assemble() cloud.Listing {
	listing := cloud.Listing{Known: true}
	var parts []cloud.Resources
	for _, kind := range inv.kinds() {
		s := inv.shelf(kind)
		parts = append(parts, s.resources)
		if slices.Contains(inv.source.Counted, kind) {
			continue
		}
		listing.Known = listing.Known && s.known()
		if s.err != nil {
			listing.Err = s.err
		}
	}
	listing.Resources = slices.Clip(slices.Concat(parts...))
	inv.vacate(listing.Resources)
	if inv.source.Relate != nil {
		inv.source.Relate(listing.Resources)
	}
	return listing
}

func (inv *Inventory) kinds() []cloud.Kind {
	return slices.Concat(inv.source.Counted, inv.source.Watched)
}

// vacate takes the machines that k3yard has seen deleted out of their placement groups, which are listed far less often.
func (inv *Inventory) vacate(resources cloud.Resources) {
	deleting := inv.shelf(cloud.Machine).deleting
	gone := func(member cloud.Ref) bool {
		if deleting[member.ID].IsZero() {
			return false
		}
		_, listed := resources.Find(member)
		return !listed
	}
	for i, r := range resources {
		if r.Kind == cloud.PlacementGroup {
			resources[i].Users = slices.DeleteFunc(slices.Clone(r.Users), gone)
		}
	}
}

// Refresh implements cloud.Provider.
func (inv *Inventory) Refresh(ctx context.Context) (time.Time, error) {
	inv.listing.Lock()
	defer inv.listing.Unlock()
	now := time.Now()
	due := slices.DeleteFunc(slices.Clone(inv.source.Watched), func(kind cloud.Kind) bool { return inv.due(kind).After(now) })
	err := inv.listKinds(ctx, due)

	next := now.Add(idleInterval)
	for _, kind := range inv.source.Watched {
		if at := inv.due(kind); at.Before(next) {
			next = at
		}
	}
	return next, err
}

// Recount implements cloud.Provider.
func (inv *Inventory) Recount(ctx context.Context) (cloud.Listing, error) {
	inv.listing.Lock()
	defer inv.listing.Unlock()
	err := inv.listKinds(ctx, inv.kinds())
	return inv.Listing(), err
}

// Expect implements cloud.Provider.
func (inv *Inventory) Expect(kind cloud.Kind) {
	inv.with(kind, func(s *shelf) { s.expectedAt = time.Now() })
}

// Exists implements cloud.Provider.
func (inv *Inventory) Exists(ctx context.Context, r cloud.Resource) (bool, error) {
	current, found, err := inv.source.Get(ctx, r)
	if found {
		inv.Put(current)
	} else if err == nil {
		inv.Remove(r)
	}
	return found, err
}

func (inv *Inventory) due(kind cloud.Kind) (at time.Time) {
	idle := idleInterval
	if kind == cloud.Volume {
		idle = volumeInterval
	}
	inv.read(kind, func(s *shelf) { at = s.due(idle) })
	return at
}

func (inv *Inventory) listKinds(ctx context.Context, kinds []cloud.Kind) error {
	var group errgroup.Group
	for _, kind := range kinds {
		group.Go(func() error {
			began := time.Now()
			listed, err := inv.list(ctx, kind)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			inv.with(kind, func(s *shelf) {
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
func (inv *Inventory) list(ctx context.Context, kind cloud.Kind) (cloud.Resources, error) {
	var expected cloud.Resources
	inv.read(kind, func(s *shelf) {
		expected = s.resources.Where(func(r cloud.Resource) bool { return r.Owner != "" && r.State != cloud.Deleting })
	})
	listed, err := inv.source.List(ctx, kind)
	if err != nil {
		return nil, err
	}
	for _, r := range expected {
		if _, ok := listed.Find(r.Ref()); ok {
			continue
		}
		current, found, err := inv.source.Get(ctx, r)
		if err != nil {
			return nil, err
		}
		if found {
			listed = append(listed, current)
		}
	}
	return listed, nil
}
