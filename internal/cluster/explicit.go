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
	spec.spellOutAddons()
	spec.spellOutRancher()
	if window := &spec.Upgrades.Window; reflect.ValueOf(*window).IsZero() {
		window.Start = Never
	}
	for _, place := range spec.settingsPlaces() {
		if *place.settings == nil && !place.oneHost {
			*place.settings = Settings{}
		}
	}
	lists := []*[]string{&spec.SSHKeys, &spec.Namespaces, &spec.Upgrades.Window.Days}
	lists = append(lists, spec.Preparation.lists()...)
	spec.spellOutTraffic()
	if spec.Can().Network {
		nat := &spec.Network.NAT
		lists = append(lists, &spec.Network.Allow.NodePorts, &spec.Network.Allow.Peers, &spec.Network.APIBalancers.Locations, &spec.Ingress.Locations, &nat.ServerTypes, &nat.Locations)
		nat.Enabled = cmp.Or(nat.Enabled, new(false))
		for _, subnet := range spec.Network.Subnets.places() {
			*subnet.text = cmp.Or(*subnet.text, NoneExisting)
		}
		spec.Network.Existing, spec.Network.Subnetwork = cmp.Or(spec.Network.Existing, NoneExisting), cmp.Or(spec.Network.Subnetwork, NoneExisting)
		for _, group := range spec.Groups() {
			group.PlacementGroup = cmp.Or(group.PlacementGroup, NoneExisting)
		}
		spec.Network.Rules = append([]FirewallRule{}, spec.Network.Rules...)
	}
	for _, group := range spec.Groups() {
		lists = append(append(lists, &group.Taints), group.Preparation.lists()...)
		if spec.Can().Windows && group.Role == RoleWorker {
			group.OS = cmp.Or(group.OS, Linux)
		}
		if group.Autoscale.On() {
			group.Autoscale.Min = cmp.Or(group.Autoscale.Min, new(0))
		}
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

func (s *Spec) spellOutTraffic() {
	cni := &s.Network.CNI
	cni.Plugin, cni.Routing = s.Plugin(), cmp.Or(cni.Routing, Tunnel)
	s.Ingress.Controller = cmp.Or(s.Ingress.Controller, NoController)
	s.Registries.Mirrors = append([]Mirror{}, s.Registries.Mirrors...)
	for _, own := range s.settingSwitches() {
		if !own.onBySetting {
			*own.field = cmp.Or(*own.field, new(false))
		}
	}
}

func (p *Preparation) lists() []*[]string { return []*[]string{&p.Packages, &p.Before, &p.After} }
