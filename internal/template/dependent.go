package template

import (
	"reflect"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Some fields make sense only beside others. Filling them in blindly would give a spec that contradicts itself.

// group is the one that holds the field, which is an empty one for a field outside any. Key is the rest of the field's path.
func (p pair) group(spec *cluster.Spec) (group cluster.Group, key string) {
	path, key, _ := strings.Cut(p.path, ".")
	for _, group := range spec.Groups() {
		if group.Path == path {
			return group, key
		}
	}
	return cluster.Group{Machines: &cluster.Machines{}}, ""
}

// yields reports whether a field sizes a group that is sized in another way: it has a count, named hosts or autoscaling.
// Only a count that repeats the size of a locked list leaves that list in place.
func (p pair) yields(spec *cluster.Spec, locked bool) bool {
	switch group, key := p.group(spec); key {
	case "count":
		return len(group.Hosts) > 0 || group.Autoscale.On()
	case "hosts":
		return group.Count != nil && (!locked || *group.Count != p.theirs.Len())
	case "autoscale.min", "autoscale.max":
		return group.Count != nil
	}
	return false
}

// idle reports whether a field depends on a switch that the spec has off. Each switch comes before its fields.
func (p pair) idle(spec *cluster.Spec) bool {
	switch p.field {
	case "network.apiBalancers.locations", "network.apiBalancers.public", "network.apiBalancers.port":
		return spec.Network.APIBalancers.Off()
	case "network.nat.serverTypes", "network.nat.locations":
		return !spec.Network.NAT.On()
	case ingressPlaces:
		return spec.Ingress.Off()
	case "pools.placementGroup":
		group, _ := p.group(spec)
		return group.Autoscale.On()
	}
	return false
}

// narrow leaves an autoscaled pool the first of the types or locations that were filled in, unless it must have them all.
func (p pair) narrow(spec *cluster.Spec, locked bool) {
	if group, _ := p.group(spec); !locked && (p.field == "pools.serverTypes" || p.field == "pools.locations") {
		p.mine.Set(reflect.ValueOf(group.Narrow(words(p.mine))))
	}
}
