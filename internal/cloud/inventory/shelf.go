package inventory

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	// idleInterval keeps twenty resting clusters within a tenth of Hetzner's allowance of calls, which is the smallest.
	idleInterval = 3 * time.Minute
	// volumeInterval is shorter, because volumes follow pods, and decide where a machine's successor goes.
	volumeInterval = time.Minute
	fastestPoll    = time.Second
	// steadyPoll holds for as long as a server usually takes.
	steadyPoll = 2500 * time.Millisecond
	// deletingFor is how long an accepted delete is trusted before it is sent again.
	deletingFor = 5 * time.Minute
)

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
	// deletingFor outlasts the engine's wait for a delete, so that one which fails is shown before it is sent again.
	deletingFor time.Duration
}

func (s *shelf) known() bool { return s.err == nil && s.readAt.After(s.doubtedAt) }

func (s *shelf) without(id string) cloud.Resources {
	return slices.DeleteFunc(s.resources, func(r cloud.Resource) bool { return r.ID == id })
}

// replace takes in a listing that began at the given time.
func (s *shelf) replace(listed cloud.Resources, began time.Time) {
	maps.DeleteFunc(s.written, func(_ string, at time.Time) bool { return at.Before(began) })
	maps.DeleteFunc(s.deleting, func(_ string, at time.Time) bool { return began.Sub(at) > s.deletingFor })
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
