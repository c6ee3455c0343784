package template

import (
	"maps"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Within is the template without the types, locations and images that a catalogue lacks, and lists those.
// A field whose bound is left with no value is closed, since without the bound it would allow everything.
func (t *Template) Within(c *cluster.Catalogue) (fitted *Template, lacking []string) {
	keep := func(names []string, has func(string) bool) (kept []string) {
		for _, name := range names {
			if has(strings.ToLower(strings.TrimSpace(name))) {
				kept = append(kept, name)
			} else if name != "" && !slices.Contains(lacking, name) {
				lacking = append(lacking, name)
			}
		}
		return kept
	}
	hasType := func(name string) bool { _, ok := c.ServerType(name); return ok }
	hasLocation := func(name string) bool { _, ok := c.Location(name); return ok }
	hasImage := func(name string) bool { return slices.Contains(c.ImageNames(), name) }

	fitted = new(*t)
	fitted.Spec, fitted.Allow = t.Spec.Clone(), maps.Clone(t.Allow)
	for _, group := range fitted.Spec.Groups() {
		group.ServerTypes, group.Locations = keep(group.ServerTypes, hasType), keep(group.Locations, hasLocation)
		group.Image = strings.Join(keep([]string{group.Image}, hasImage), "")
	}
	for _, field := range slices.Sorted(maps.Keys(t.Allow)) {
		values, has := t.Allow[field].Values, hasLocation
		if field == Version || len(values) == 0 {
			continue
		}
		if strings.HasSuffix(string(field), ".serverTypes") {
			has = hasType
		}
		if fitted.Allow[field] = (Bound{Values: keep(values, has)}); fitted.Allow[field].Values == nil {
			delete(fitted.Allow, field)
		}
	}
	return fitted, lacking
}
