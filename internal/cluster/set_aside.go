package cluster

import (
	"cmp"
	"reflect"
	"strings"
)

// noValues sets aside the values that a template would fill in.
const noValues Values = "{}"

// AddonKeys points at what a spec says of one of the catalogue's add-ons.
type AddonKeys struct {
	Name string
	// Enabled is nil for one that follows other fields.
	Enabled   **bool
	Overrides *Overrides
}

// Keys goes by reflection, so that no add-on can be forgotten.
func (a *Addons) Keys() []AddonKeys {
	var all []AddonKeys
	for declared, field := range reflect.ValueOf(a).Elem().Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
		switch own := field.Addr().Interface().(type) {
		case *Addon:
			all = append(all, AddonKeys{name, &own.Enabled, &own.Overrides})
		case *LetsEncrypt:
			all = append(all, AddonKeys{name, &own.Enabled, &own.Overrides})
		case *VersionedAddon:
			all = append(all, AddonKeys{name, &own.Enabled, &own.Overrides})
		case *RancherSettings:
			all = append(all, AddonKeys{name, &own.Enabled, &own.Overrides})
		case *Overrides:
			all = append(all, AddonKeys{name, nil, own})
		}
	}
	return all
}

// spellOutAddons writes what the add-ons do not have in words that a template leaves alone.
func (s *Spec) spellOutAddons() {
	a, usual := &s.Addons, s.WithDefaults().Addons
	defaults := usual.Keys()
	for i, own := range a.Keys() {
		if hetzners := own.Enabled == &a.CloudController.Enabled || own.Enabled == &a.CSI.Enabled; own.Enabled != nil && !hetzners {
			*own.Enabled = cmp.Or(*defaults[i].Enabled, new(false))
		}
		if own.Name != MetricsServer && own.Name != CephClient {
			*own.Overrides = Overrides{Values: cmp.Or(own.Overrides.Values, noValues), ValuesSecret: cmp.Or(own.Overrides.ValuesSecret, NoneExisting)}
		}
	}
	a.LetsEncrypt.Email, a.LetsEncrypt.Staging = cmp.Or(a.LetsEncrypt.Email, NoneExisting), cmp.Or(a.LetsEncrypt.Staging, new(false))
	a.Charts, a.Manifests = append([]OwnChart{}, a.Charts...), append([]OwnManifest{}, a.Manifests...)
}

// dropSetAside takes out the words that spellOutAddons puts in.
func (a *Addons) dropSetAside() {
	for _, own := range a.Keys() {
		if Values(strings.TrimSpace(string(own.Overrides.Values))) == noValues {
			own.Overrides.Values = ""
		}
		own.Overrides.ValuesSecret = SecretName(tidyExisting(string(own.Overrides.ValuesSecret)))
	}
	for _, enabled := range []**bool{&a.LetsEncrypt.Enabled, &a.UpgradeController.Enabled, &a.Longhorn.Enabled, &a.CephClient.Enabled, &a.CephRBD.Enabled, &a.CephFS.Enabled} {
		*enabled = onlyTrue(*enabled)
	}
	a.LetsEncrypt.Email, a.LetsEncrypt.Staging = tidyExisting(a.LetsEncrypt.Email), onlyTrue(a.LetsEncrypt.Staging)
}
