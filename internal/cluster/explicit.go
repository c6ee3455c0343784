package cluster

import (
	"cmp"
	"reflect"
)

// Explicit returns a spec that is complete as it stands: what it does not have
// is written as empty, so that no template fills it in.
func (s *Spec) Explicit() Spec {
	spec := s.Clone()
	spec.ExpiresAfter = cmp.Or(spec.ExpiresAfter, Never)
	spec.Backups.Storage = cmp.Or(spec.Backups.Storage, NoStorage)
	spec.defaultCommonAddons()
	if window := &spec.Upgrades.Window; reflect.ValueOf(*window).IsZero() {
		window.Start = Never
	}
	for _, place := range spec.settingsPlaces() {
		if *place.settings == nil && !place.oneHost {
			*place.settings = Settings{}
		}
	}
	lists := []*[]string{&spec.SSHKeys, &spec.Namespaces, &spec.Upgrades.Window.Days}
	if spec.Can().Network {
		lists = append(lists, &spec.Network.Allow.NodePorts)
		spec.Network.Existing = cmp.Or(spec.Network.Existing, NoneExisting)
		for _, group := range spec.Groups() {
			group.PlacementGroup = cmp.Or(group.PlacementGroup, NoneExisting)
		}
		spec.Network.Rules = append([]FirewallRule{}, spec.Network.Rules...)
	}
	for _, group := range spec.Groups() {
		lists = append(lists, &group.Taints)
		for _, pairs := range []*map[string]string{&group.Labels, &group.Annotations} {
			if *pairs == nil {
				*pairs = map[string]string{}
			}
		}
	}
	for _, list := range lists {
		*list = append([]string{}, *list...)
	}
	return spec
}
