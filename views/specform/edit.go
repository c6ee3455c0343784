package specform

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Verb is what a button does to the form's lists.
type Verb string

// The verbs.
const (
	AddPool          Verb = "add-pool"
	RemovePool       Verb = "remove-pool"
	ToggleLocation   Verb = "toggle-location"
	DefaultLocations Verb = "default-locations"
	ToggleType       Verb = "toggle-type"
	PreferType       Verb = "prefer-type"
	DefaultTypes     Verb = "default-types"
	PickHosts        Verb = "pick-hosts"
	CountHosts       Verb = "count-hosts"
	ToggleHost       Verb = "toggle-host"
	SetFamilies      Verb = "set-families"
	StartScaling     Verb = "start-scaling"
	StopScaling      Verb = "stop-scaling"
	AddRow           Verb = "add-row"
	RemoveRow        Verb = "remove-row"
)

// Edit is one press of such a button.
type Edit struct {
	Verb Verb
	// Path names the group or the list, and Item the location, server type, host, families or entry's index.
	Path, Item string
}

// String is the button's value.
func (e Edit) String() string { return string(e.Verb) + " " + e.Path + " " + e.Item }

// ParseEdit reads a button's value.
func ParseEdit(text string) Edit {
	verb, rest, _ := strings.Cut(text, " ")
	path, item, _ := strings.Cut(rest, " ")
	return Edit{Verb: Verb(verb), Path: path, Item: item}
}

// Apply carries out an edit. A list that was left to the catalogue starts from
// what the page showed for it, which is in filled.
func (f *Form) Apply(edit Edit, filled *cluster.Spec) {
	switch group, index := f.groupAt(edit.Path), f.poolAt(edit.Path); {
	case edit.Verb == AddPool:
		f.Pools = append(f.Pools, Group{Name: f.freePoolName(), Count: "1", Repair: f.repairsByDefault()})
	case edit.Verb == SetFamilies:
		f.setFamilies(Families(edit.Item))
	case edit.Verb == AddRow || edit.Verb == RemoveRow:
		f.editRows(edit)
	case edit.Verb == RemovePool && index >= 0:
		f.Pools = slices.Delete(f.Pools, index, index+1)
	case group != nil:
		group.apply(edit, group.Shown(edit.Path, filled))
	}
}

// groupAt is nil for a path that names no group.
func (f *Form) groupAt(path string) *Group {
	switch path {
	case ControlPath:
		return &f.Control
	case BalancersPath:
		return &f.Topology.Balancers
	case NATPath:
		return &f.Topology.NAT
	case IngressPath:
		return &f.Topology.Ingress
	}
	if index := f.poolAt(path); index >= 0 {
		return &f.Pools[index]
	}
	return nil
}

func (g *Group) apply(edit Edit, shown Group) {
	if g.Scaling { // One choice takes the place of another.
		shown.Locations, shown.ServerTypes = nil, nil
	}
	switch edit.Verb {
	case StartScaling:
		g.startScaling(shown)
	case StopScaling:
		g.Scaling = false
	case ToggleLocation:
		g.Locations = toggled(shown.Locations, edit.Item)
	case ToggleType:
		g.ServerTypes = toggled(shown.ServerTypes, edit.Item)
	case PreferType:
		g.ServerTypes = slices.Clone(shown.ServerTypes)
		if i := slices.Index(g.ServerTypes, edit.Item); i > 0 {
			g.ServerTypes[i-1], g.ServerTypes[i] = g.ServerTypes[i], g.ServerTypes[i-1]
		}
	case DefaultLocations:
		g.Locations = nil
	case DefaultTypes:
		g.ServerTypes = nil
	case PickHosts, CountHosts:
		g.Picking = edit.Verb == PickHosts
	case ToggleHost:
		g.toggleHost(edit.Item)
	case AddPool, RemovePool, SetFamilies, AddRow, RemoveRow:
	}
}

// Shown is the group with the choices that it leaves open taken from the filled-in spec.
func (g *Group) Shown(path string, filled *cluster.Spec) Group {
	shown := *g
	for _, group := range append(filled.Groups(), filled.NATGroup()) {
		if group.Path != path {
			continue
		}
		if len(shown.ServerTypes) == 0 {
			shown.ServerTypes = group.ServerTypes
		}
		if len(shown.Locations) == 0 {
			shown.Locations = group.Locations
		}
		if shown.Image == "" {
			shown.Image = group.Image
		}
		if shown.Count == "" {
			shown.Count = strconv.Itoa(group.Size())
		}
	}
	return shown
}

func toggled(items []string, item string) []string {
	if i := slices.Index(items, item); i >= 0 {
		return slices.Delete(slices.Clone(items), i, i+1)
	}
	return append(slices.Clone(items), item)
}

func (f *Form) poolAt(path string) int {
	for i := range f.Pools {
		if PoolPath(i) == path {
			return i
		}
	}
	return -1
}

func (f *Form) poolNamed(name string) int {
	return slices.IndexFunc(f.Pools, func(g Group) bool { return g.Name == name })
}

func (f *Form) freePoolName() string {
	for n := len(f.Pools) + 1; ; n++ {
		if name := fmt.Sprintf("pool-%d", n); f.poolNamed(name) < 0 {
			return name
		}
	}
}

// applyPreset sets the sizes and the protection that a preset gives, and keeps everything else.
func (f *Form) applyPreset(name string) {
	if !cluster.IsPreset(name) {
		return
	}
	before, after := FromSpec(&cluster.Spec{Provider: f.Provider, Template: f.Template}), FromSpec(&cluster.Spec{Provider: f.Provider, Template: name})
	f.Template, f.Control.Count = name, after.Control.Count
	if before.Protect != after.Protect {
		f.Protect = after.Protect
	}
	for _, pool := range before.Pools {
		i := f.poolNamed(pool.Name)
		switch {
		case i < 0 || after.poolNamed(pool.Name) >= 0:
		case reflect.DeepEqual(f.Pools[i], Group{Name: pool.Name, Count: f.Pools[i].Count, Repair: pool.Repair}):
			f.Pools = slices.Delete(f.Pools, i, i+1)
		default:
			f.Pools[i].Count, f.Pools[i].Scaling = "0", false // the pool holds settings that someone typed
		}
	}
	for _, pool := range after.Pools {
		if i := f.poolNamed(pool.Name); i >= 0 {
			f.Pools[i].Count = pool.Count
		} else {
			f.Pools = slices.Insert(f.Pools, 0, pool)
		}
	}
}
