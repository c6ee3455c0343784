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
	fitted, can := *t, provider.Can()
	fitted.Spec, fitted.Allow = t.Spec.Clone(), maps.Clone(t.Allow)
	spec := &fitted.Spec
	spec.Provider = provider
	if can.Inventory {
		spec.SSHKeys = nil
		for _, group := range spec.Groups() {
			group.ServerTypes, group.Locations, group.Image = nil, nil, ""
		}
		for field := range fitted.Allow {
			if field.listed() && field != Version {
				fitted.Allow[field] = Bound{}
			}
		}
	}
	if !can.Network {
		spec.Network.Range, spec.Network.Allow = "", cluster.Allow{}
	}
	if !can.Controllers {
		spec.Addons.CloudController, spec.Addons.CSI = cluster.Addon{}, cluster.Addon{}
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
