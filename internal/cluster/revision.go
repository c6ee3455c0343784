package cluster

import "time"

// Revision is one generation of a cluster's spec.
type Revision struct {
	Generation int64 `json:"generation"`
	Spec       Spec  `json:"spec"`
	// Version is the release that the cluster ran then, or was to be brought to.
	Version Version `json:"version"`
	// By and At are zero for an edit that was made before specs were kept.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
	// Diff leads from the generation before to this one, in unified form.
	Diff string `json:"diff,omitempty"`
}
