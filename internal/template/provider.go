package template

import (
	"maps"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Suits reports whether the template can be used with a provider. One that names none suits all.
func (t *Template) Suits(provider cluster.ProviderName) bool {
	own := t.Spec.WithDefaults().Provider
	return own == "" || own.Can() == provider.Can()
}

// For is the template without the values and bounds that a provider cannot take.
func (t *Template) For(provider cluster.ProviderName) *Template {
	fitted := *t
	fitted.Spec, fitted.Allow = t.Spec.Clone(), maps.Clone(t.Allow)
	fitted.Spec.Provider = provider
	fitted.Spec.DropUnfit()
	for field := range fitted.Allow {
		if provider.Can().Inventory && field.listed() && field != Version {
			fitted.Allow[field] = Bound{}
		}
	}
	return &fitted
}

// yields reports whether a field is a count beside named hosts, or hosts beside a count. A group
// has one or the other. Only a count that repeats the size of a locked list leaves that list in place.
func (p pair) yields(spec *cluster.Spec, locked bool) bool {
	path, key, _ := strings.Cut(p.path, ".")
	if key != "count" && key != "hosts" {
		return false
	}
	for _, group := range spec.Groups() {
		switch {
		case group.Path != path:
		case key == "count":
			return len(group.Hosts) > 0
		default:
			return group.Count != nil && (!locked || *group.Count != p.theirs.Len())
		}
	}
	return false
}
