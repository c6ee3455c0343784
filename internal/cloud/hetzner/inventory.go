package hetzner

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	// idleInterval keeps twenty resting clusters within a tenth of the allowance.
	idleInterval = 3 * time.Minute
	// volumeInterval is shorter, because volumes follow pods, and decide where a machine's successor goes.
	volumeInterval = time.Minute
	fastestPoll    = time.Second
	// steadyPoll holds for as long as a server usually takes.
	steadyPoll = 2500 * time.Millisecond
	// deletingFor is how long an accepted delete is trusted before it is sent again.
	deletingFor = 5 * time.Minute
)

// inventory is the one listing that all of a project's clusters share. It is
// polled instead of actions: one call covers fifty servers, and it still works
// after a restart has forgotten the actions' ids.
type inventory struct {
	// listing is held while the API is read, so that listings land in order.
	listing sync.Mutex

	mu      sync.Mutex
	shelves map[cloud.Kind]*shelf
}

// shelf is what is known of one kind.
type shelf struct {
	resources cloud.Resources
	// readAt is when the last successful listing began, and triedAt when the last one ended.
	readAt, triedAt time.Time
	err             error
	// doubtedAt is when a call last failed in a way that may have changed something.
	doubtedAt time.Time
	// stirredAt is when something last began that takes time.
	stirredAt time.Time
	// expectedAt is when something else was last said to be changing this kind.
	expectedAt time.Time
	// written holds, by id, when k3yard last changed each resource. That
	// outranks a listing which began earlier.
	written  map[string]time.Time
	deleting map[string]time.Time
}

func (inv *inventory) with(kind cloud.Kind, use func(*shelf)) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.shelves == nil {
		inv.shelves = map[cloud.Kind]*shelf{}
	}
	if inv.shelves[kind] == nil {
		inv.shelves[kind] = &shelf{written: map[string]time.Time{}, deleting: map[string]time.Time{}}
	}
	use(inv.shelves[kind])
}

func (inv *inventory) snapshot() cloud.Listing {
	listing := cloud.Listing{Known: true}
	for _, kind := range allKinds {
		inv.with(kind, func(s *shelf) {
			listing.Resources = append(listing.Resources, s.resources...)
			if kind == cloud.Address {
				return
			}
			listing.Known = listing.Known && s.known()
			if s.err != nil {
				listing.Err = s.err
			}
		})
	}
	inv.vacate(listing.Resources)
	markMovedBalancers(listing.Resources)
	return listing
}

// vacate takes the machines that k3yard has seen deleted out of their placement groups, which are listed far less often.
func (inv *inventory) vacate(resources cloud.Resources) {
	inv.with(cloud.Machine, func(machines *shelf) {
		gone := func(member cloud.Ref) bool {
			_, listed := resources.Find(member)
			return !listed && !machines.deleting[member.ID].IsZero()
		}
		for i, r := range resources {
			if r.Kind == cloud.PlacementGroup {
				resources[i].Users = slices.DeleteFunc(slices.Clone(r.Users), gone)
			}
		}
	})
}

func (inv *inventory) put(r cloud.Resource) {
	inv.with(r.Kind, func(s *shelf) {
		now := time.Now()
		s.resources = append(s.without(r.ID), r)
		s.written[r.ID], s.stirredAt = now, now
		if r.State == cloud.Deleting {
			s.deleting[r.ID] = now
		}
	})
}

func (inv *inventory) remove(r cloud.Resource) {
	inv.with(r.Kind, func(s *shelf) { s.resources, s.written[r.ID] = s.without(r.ID), time.Now() })
}

func (inv *inventory) doubt(kind cloud.Kind) {
	inv.with(kind, func(s *shelf) { s.doubtedAt, s.stirredAt = time.Now(), time.Now() })
}

func (s *shelf) known() bool { return s.err == nil && s.readAt.After(s.doubtedAt) }

func (s *shelf) without(id string) cloud.Resources {
	return slices.DeleteFunc(s.resources, func(r cloud.Resource) bool { return r.ID == id })
}

// replace takes in a listing that began at the given time.
func (s *shelf) replace(listed cloud.Resources, began time.Time) {
	maps.DeleteFunc(s.written, func(_ string, at time.Time) bool { return at.Before(began) })
	maps.DeleteFunc(s.deleting, func(_ string, at time.Time) bool { return began.Sub(at) > deletingFor })
	newer := func(r cloud.Resource) bool { return !s.written[r.ID].IsZero() }

	s.resources = append(slices.DeleteFunc(listed, newer), s.resources.Where(newer)...)
	for i, r := range s.resources {
		if !s.deleting[r.ID].IsZero() {
			s.resources[i].State = cloud.Deleting
		}
	}
	if s.stirredAt.IsZero() {
		s.stirredAt = began
	}
	s.readAt, s.err = began, nil
}

// due is when the kind should be listed again: soon while something of k3yard's
// is changing, and ever less often if that does not end.
func (s *shelf) due(idle time.Duration) time.Time {
	if throttled, ok := errors.AsType[*cloud.ThrottledError](s.err); ok {
		return throttled.Until
	}
	if s.err == nil && !s.known() {
		return time.Time{}
	}
	if s.err == nil && s.expectedAt.After(s.readAt) {
		return s.triedAt.Add(fastestPoll)
	}
	changing := slices.ContainsFunc(s.resources, func(r cloud.Resource) bool {
		return r.State == cloud.Deleting || r.Owner != "" && r.State != cloud.Available
	})
	if s.err == nil && !changing {
		return s.triedAt.Add(idle)
	}
	if s.stirredAt.After(s.triedAt) {
		// However many orders follow one another, none puts the next look off for long.
		return s.stirredAt.Truncate(fastestPoll).Add(fastestPoll)
	}
	waited := s.triedAt.Sub(s.stirredAt)
	return s.triedAt.Add(min(max(min(waited/3, steadyPoll), waited/20, fastestPoll), idleInterval))
}
