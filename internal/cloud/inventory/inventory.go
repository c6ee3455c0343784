// Package inventory keeps the one listing that all of a cloud project's clusters share.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
)

// Source is how a provider's resources are read. Its errors are already in the terms of package cloud.
type Source struct {
	// Watched kinds are kept listed. Counted kinds matter only to deleting: Recount alone lists them.
	Watched, Counted []cloud.Kind
	// List reads every page of a kind. It is called for several kinds at once.
	List func(ctx context.Context, kind cloud.Kind) (cloud.Resources, error)
	// Get reads afresh a resource that was listed.
	Get func(ctx context.Context, r cloud.Resource) (current cloud.Resource, found bool, err error)
	// Relate, if it is set, fills in what one kind says about another. It may assign
	// to the fields of the resources, but not write into the slices that they hold.
	Relate func(cloud.Resources)
	// ExtraDeleteTime is that of the provider's capabilities. An accepted delete is trusted for as much longer.
	ExtraDeleteTime time.Duration
}

// Inventory is the listing half of a cloud.Provider, which embeds it. It is polled instead of the provider's
// actions: one call covers many machines, and it still works after a restart has forgotten the actions' ids.
type Inventory struct {
	source Source
	// listing is held while the API is read, so that listings land in order.
	listing sync.Mutex

	mu      sync.Mutex
	shelves map[cloud.Kind]*shelf
	// assembled is the listing of the shelves, or nil if one has changed since.
	assembled *cloud.Listing
}

// New returns an inventory that has listed nothing yet.
func New(source Source) *Inventory {
	return &Inventory{source: source, shelves: map[cloud.Kind]*shelf{}}
}

// with is the way to change a shelf.
func (inv *Inventory) with(kind cloud.Kind, change func(*shelf)) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.assembled = nil
	change(inv.shelf(kind))
}

func (inv *Inventory) read(kind cloud.Kind, look func(*shelf)) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	look(inv.shelf(kind))
}

// shelf needs the lock.
func (inv *Inventory) shelf(kind cloud.Kind) *shelf {
	if inv.shelves[kind] == nil {
		inv.shelves[kind] = &shelf{written: map[string]time.Time{}, deleting: map[string]time.Time{}, deletingFor: deletingFor + inv.source.ExtraDeleteTime}
	}
	return inv.shelves[kind]
}

// Put records what a call has just made or changed. A resource that is Deleting stays so until it is no longer listed.
func (inv *Inventory) Put(r cloud.Resource) {
	inv.with(r.Kind, func(s *shelf) {
		now := time.Now()
		s.resources = append(s.without(r.ID), r)
		s.written[r.ID], s.stirredAt = now, now
		if r.State == cloud.Deleting {
			s.deleting[r.ID] = now
		}
	})
}

// Remove records that a resource is gone.
func (inv *Inventory) Remove(r cloud.Resource) {
	inv.with(r.Kind, func(s *shelf) { s.resources, s.written[r.ID] = s.without(r.ID), time.Now() })
}

// Doubt makes the listing unknown until the kind has been listed again.
func (inv *Inventory) Doubt(kind cloud.Kind) {
	inv.with(kind, func(s *shelf) { s.doubtedAt, s.stirredAt = time.Now(), time.Now() })
}

// Failed takes in the error of a call that changes something, and returns it. Unless the
// call was plainly refused, it may have been carried out, and the kind is listed again.
func (inv *Inventory) Failed(kind cloud.Kind, err error) error {
	_, throttled := errors.AsType[*cloud.ThrottledError](err)
	if errors.Is(err, cloud.ErrGroupFull) {
		inv.Doubt(cloud.PlacementGroup)
	} else if !throttled && !errors.Is(err, cloud.ErrSoldOut) && !errors.Is(err, cloud.ErrLimit) {
		inv.Doubt(kind)
	}
	return err
}

// Gone records that a resource which was to be changed no longer exists, and says so.
func (inv *Inventory) Gone(r cloud.Resource) error {
	inv.Remove(r)
	return fmt.Errorf("the %s %s is gone", r.Kind, r.Name)
}
