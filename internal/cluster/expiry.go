package cluster

import "time"

const (
	day = 24 * time.Hour
	// LongestLifetime bounds a lifetime and its extensions where the team sets no maximum.
	LongestLifetime = 3650 * day

	longestNotice = day
	longestGrace  = time.Hour
)

// Expiry is when a cluster is deleted unasked. It is zero for one without a lifetime.
type Expiry struct {
	At time.Time `json:"at,omitzero"`
	// WarnAt is when the warning is due, and WarnedAt when it was given for this end.
	WarnAt   time.Time `json:"warnAt,omitzero"`
	WarnedAt time.Time `json:"warnedAt,omitzero"`
}

// ExpiryStep is what a cluster's expiry calls for.
type ExpiryStep int

// The steps.
const (
	ExpiryWait ExpiryStep = iota
	// ExpiryWithdraw forgets the warning of a cluster that is held, so that another comes once it no longer is.
	ExpiryWithdraw
	ExpiryWarn
	ExpiryDelete
)

func (s *Spec) validateExpiry(ps *Problems) {
	if s.ExpiresAfter != "" {
		if lifetime, err := ParseDuration(s.ExpiresAfter); err != nil {
			ps.Addf("expiresAfter", "%v", err)
		} else if lifetime > LongestLifetime {
			ps.Addf("expiresAfter", "The most is %s. Leave it out for a cluster that does not expire.", FormatDuration(LongestLifetime))
		}
	}
	if s.ExpiryVolumes != "" && s.ExpiryVolumes != KeepVolumes && s.ExpiryVolumes != DeleteVolumes {
		ps.Addf("expiryVolumes", "Use keep or delete, not %s.", Quote(string(s.ExpiryVolumes)))
	}
}

// Lifetime is zero if the spec has none, or none that can be read.
func (s *Spec) Lifetime() time.Duration {
	lifetime, _ := ParseDuration(s.ExpiresAfter)
	return lifetime
}

// ExpiryGrace is the least time between a warning and the deletion.
func (s *Spec) ExpiryGrace() time.Duration {
	if lifetime := s.Lifetime(); lifetime > 0 {
		return min(lifetime/8, longestGrace)
	}
	return longestGrace
}

// VolumesAtExpiry fills in the default.
func (s *Spec) VolumesAtExpiry() VolumeChoice {
	if s.ExpiryVolumes == DeleteVolumes {
		return DeleteVolumes
	}
	return KeepVolumes
}

// Expires is zero for a cluster that has no lifetime or is protected.
func (c *Cluster) Expires() time.Time {
	if c.Spec.Protected() {
		return time.Time{}
	}
	return c.Expiry.At
}

// ExpireAt sets an end of which nobody has been warned yet.
func (c *Cluster) ExpireAt(end time.Time) {
	c.Expiry = Expiry{At: end, WarnAt: end.Add(-min(c.Spec.Lifetime()/4, longestNotice))}
}

// FollowLifetime moves the end after a change of the spec. Before is nil for a new cluster.
func (c *Cluster) FollowLifetime(before *Spec, now time.Time) {
	lifetime := c.Spec.Lifetime()
	switch {
	case lifetime == 0:
		c.Expiry = Expiry{}
	case before == nil:
		c.ExpireAt(now.Add(lifetime))
	case before.Lifetime() != lifetime:
		// A slip such as 1m for a month must leave time to undo it.
		earliest := now.Add(before.ExpiryGrace())
		if end := c.Expiry.At; !end.IsZero() && end.Before(earliest) && !before.Protected() && !c.PausedByOwner {
			earliest = end
		}
		if c.ExpireAt(now.Add(lifetime)); c.Expiry.At.Before(earliest) {
			c.Expiry = Expiry{At: earliest, WarnAt: now}
		}
	case before.Protected() && !c.Spec.Protected() && !now.Before(c.Expiry.WarnAt):
		c.ExpireAt(now.Add(lifetime))
	case before.Protected() != c.Spec.Protected():
		c.Expiry.WarnedAt = time.Time{}
	}
}

// NextExpiryStep decides what is due. K3yard has run without a break since upSince.
func (c *Cluster) NextExpiryStep(now, upSince time.Time) ExpiryStep {
	e := c.Expiry
	held, warned := c.Spec.Protected() || c.PausedByOwner, !e.WarnedAt.IsZero()
	switch {
	case e.At.IsZero() || c.Unreviewed:
		return ExpiryWait
	case c.Deletion != nil && c.Paused && !held && !now.Before(e.At):
		return ExpiryDelete // A deletion that a member halted must not outlast the lifetime.
	case c.Deletion != nil:
		return ExpiryWait
	case held && warned:
		return ExpiryWithdraw
	case held || now.Before(e.WarnAt):
		return ExpiryWait
	case !warned:
		return ExpiryWarn
	case e.WarnedAt.Before(upSince) && e.At.Before(upSince.Add(c.Spec.ExpiryGrace())):
		return ExpiryWarn // Nobody could extend it while k3yard was down.
	case now.Before(e.At):
		return ExpiryWait
	}
	return ExpiryDelete
}

// WarnOfExpiry notes the warning, and puts the end off if it is nearer than the grace.
func (c *Cluster) WarnOfExpiry(now time.Time) {
	c.Expiry.WarnedAt = now
	if earliest := now.Add(c.Spec.ExpiryGrace()); c.Expiry.At.Before(earliest) {
		c.Expiry.At = earliest
	}
}
