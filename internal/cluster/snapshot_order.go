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
