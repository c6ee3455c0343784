package cluster

import "time"

// Expiry is when a cluster is deleted unasked.
type Expiry struct {
	// At is zero for a cluster that does not expire.
	At time.Time `json:"at,omitzero"`
}

func (s *Spec) validateExpiry(*Problems) {}
