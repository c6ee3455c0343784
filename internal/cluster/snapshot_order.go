package cluster

import (
	"cmp"
	"slices"
)

// NewestFirst sorts a copy of the snapshots for people. It starts with those that are still to be taken.
func NewestFirst(snapshots []Snapshot) []Snapshot {
	return slices.SortedFunc(slices.Values(snapshots), func(a, b Snapshot) int {
		if a.Taken() != b.Taken() {
			return a.TakenAt.Compare(b.TakenAt)
		}
		return cmp.Or(b.TakenAt.Compare(a.TakenAt), cmp.Compare(a.ID, b.ID))
	})
}

// BeforeRestore is the note of a safety snapshot that holds the state that a restore rolled back.
const BeforeRestore = "before a restore"

// DefaultSnapshot is the newest usable one that fits. It is one from before a restore only if there is no other.
func DefaultSnapshot(snapshots []Snapshot, fits func(Snapshot) bool) (Snapshot, bool) {
	candidates := slices.DeleteFunc(NewestFirst(snapshots), func(s Snapshot) bool { return !s.Usable() || !fits(s) })
	if len(candidates) == 0 {
		return Snapshot{}, false
	}
	return candidates[max(0, slices.IndexFunc(candidates, func(s Snapshot) bool { return s.Note != BeforeRestore }))], true
}
