package specform

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
)

// The paths of the lists that the form draws an entry at a time.
const (
	MirrorsPath   = "registries.mirrors"
	ChartsPath    = "addons.charts"
	ManifestsPath = "addons.manifests"
)

// RowPath is an entry's path in the spec.
func RowPath(list string, index int) string { return fmt.Sprintf("%s[%d]", list, index) }

// readRows reads entries for as long as they have the key.
func readRows[T any](values url.Values, list, key string, read func(get func(key string) string) T) []T {
	var rows []T
	for i := 0; values.Has(RowPath(list, i) + "." + key); i++ {
		rows = append(rows, read(func(key string) string { return plainLines(values.Get(RowPath(list, i) + "." + key)) }))
	}
	return rows
}

// converted is nil for no items.
func converted[From, To any](items []From, convert func(From) To) []To {
	var all []To
	for _, item := range items {
		all = append(all, convert(item))
	}
	return all
}

// Rows counts the entries of one of the lists.
func (f *Form) Rows(list string) int {
	return map[string]int{MirrorsPath: len(f.Mirrors), ChartsPath: len(f.Charts), ManifestsPath: len(f.Manifests)}[list]
}

func (f *Form) editRows(edit Edit) {
	switch edit.Path {
	case MirrorsPath:
		f.Mirrors = edited(f.Mirrors, edit)
	case ChartsPath:
		f.Charts = edited(f.Charts, edit)
	case ManifestsPath:
		f.Manifests = edited(f.Manifests, edit)
	}
}

func edited[T any](rows []T, edit Edit) []T {
	switch index, err := strconv.Atoi(edit.Item); {
	case edit.Verb == AddRow && len(rows) < maxRows:
		return append(rows, *new(T))
	case edit.Verb == RemoveRow && err == nil && index >= 0 && index < len(rows):
		return slices.Delete(rows, index, index+1)
	}
	return rows
}
