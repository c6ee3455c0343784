package template

import (
	"maps"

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
