package cluster

import (
	"slices"
	"time"
)

// MetadataKind is one of the three things that k3yard can keep on nodes.
type MetadataKind string

// The kinds, as managedFields names them.
const (
	Labels      MetadataKind = "labels"
	Taints      MetadataKind = "taints"
	Annotations MetadataKind = "annotations"
)

// MetadataKinds is nil when left out.
type MetadataKinds []MetadataKind

// IsZero keeps a list that was written empty from being left out.
func (kinds MetadataKinds) IsZero() bool { return kinds == nil }

// Drain says how nodes are emptied.
type Drain struct {
	// Timeout is how long a drain may take before it asks for a person.
	Timeout string `json:"timeout,omitempty" yaml:"timeout,omitempty"`
}

// Repair says when a node counts as broken.
type Repair struct {
	// After is how long a node may be NotReady before it is rebooted, and then before it is replaced.
	After string `json:"after,omitempty" yaml:"after,omitempty"`
}

// Upgrades says how restarts roll through the workers, and what happens unasked.
type Upgrades struct {
	Concurrency *int   `json:"concurrency,omitempty" yaml:"concurrency,omitempty"`
	Patches     *bool  `json:"patches,omitempty" yaml:"patches,omitempty"`
	Reboots     *bool  `json:"reboots,omitempty" yaml:"reboots,omitempty"`
	Window      Window `json:"window,omitzero" yaml:"window,omitempty"`
}

// Backups schedules etcd snapshots.
type Backups struct {
	// Every is a length of time, or never.
	Every string `json:"every,omitempty" yaml:"every,omitempty"`
	Keep  *int   `json:"keep,omitempty" yaml:"keep,omitempty"`
	// Storage names the S3 storage that gets a copy of each snapshot.
	Storage string `json:"storage,omitempty" yaml:"storage,omitempty"`
}

const (
	defaultDrainTimeout = 10 * time.Minute
	defaultRepairAfter  = 5 * time.Minute
	defaultBackupEvery  = 6 * time.Hour
	defaultBackupsKept  = 8
)

// Manages reports whether k3yard keeps that kind as the spec says. Without a list it keeps all.
func (s *Spec) Manages(kind MetadataKind) bool {
	return s.ManagedFields == nil || slices.Contains(s.ManagedFields, kind)
}

// Limit is the drain's timeout.
func (d Drain) Limit() time.Duration { return durationOr(d.Timeout, defaultDrainTimeout) }

// Patience is how long repair waits at each of its stages.
func (r Repair) Patience() time.Duration { return durationOr(r.After, defaultRepairAfter) }

// Repaired reports whether broken machines of the group are rebooted and replaced.
func (m *Machines) Repaired() bool { return m.Repair == nil || *m.Repair }

// AtOnce is how many workers may be out of service together.
func (u Upgrades) AtOnce() int { return countOr(u.Concurrency, 1) }

// AppliesPatches reports whether patch releases are applied in the window.
func (u Upgrades) AppliesPatches() bool { return isTrue(u.Patches) }

// AppliesReboots reports whether nodes whose system asks for it are rebooted in the window.
func (u Upgrades) AppliesReboots() bool { return isTrue(u.Reboots) }

// Interval is the time between scheduled snapshots, or zero if there are none.
func (b Backups) Interval() time.Duration {
	if b.Every == Never {
		return 0
	}
	return durationOr(b.Every, defaultBackupEvery)
}

// Kept is how many scheduled snapshots are kept.
func (b Backups) Kept() int { return countOr(b.Keep, defaultBackupsKept) }

func durationOr(text string, fallback time.Duration) time.Duration {
	if length, err := ParseDuration(text); err == nil {
		return length
	}
	return fallback
}

func countOr(count *int, fallback int) int {
	if count == nil {
		return fallback
	}
	return *count
}
