package specform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Families says which kinds of address pods and services get.
type Families string

// The families.
const (
	IPv4      Families = "ipv4"
	DualStack Families = "dual"
	IPv6      Families = "ipv6"
)

// Can gives the capabilities of the form's provider.
func (f *Form) Can() cluster.Capabilities { return f.Provider.Can() }

// SwitchProvider follows a change of account. Fresh is a new form of that account and the same template. What existing
// hosts cannot take stays in the form, out of the spec, so that it is still there after a switch back. From one cloud to
// another, the choices that have one cloud's names start anew, and who is let in stays as it was typed.
func (f *Form) SwitchProvider(fresh Form) {
	lastCloud, toCloud := f.ParkedCloud, !fresh.Can().Inventory
	if !f.Can().Inventory {
		lastCloud = f.Can().Name
	}
	newCloud := toCloud && lastCloud != fresh.Can().Name
	former := *f
	former.Provider = lastCloud
	pods, allowAPI := former.Usual()
	if toCloud && lastCloud == "" {
		f.Range, f.AllowSSH, f.AllowAPI, f.SSHKeys = fresh.Range, fresh.AllowSSH, fresh.AllowAPI, fresh.SSHKeys
		f.AllowNodePorts, f.Rules = fresh.AllowNodePorts, fresh.Rules
	}
	if newCloud {
		f.ExistingNetwork, f.Subnetwork = fresh.ExistingNetwork, fresh.Subnetwork
		f.Addons.CloudController, f.Addons.CSI = fresh.Addons.CloudController, fresh.Addons.CSI
		own := f.Topology
		f.Topology = fresh.Topology
		f.Topology.Plugin, f.Topology.WireGuard, f.Topology.Controller = own.Plugin, own.WireGuard, own.Controller
	}
	f.followGroups(fresh, newCloud)
	if f.Provider, f.ParkedCloud = fresh.Provider, ""; !toCloud {
		f.ParkedCloud = lastCloud
	}
	if !f.Can().IPv6 && f.Families() != IPv4 {
		f.setFamilies(IPv4)
	}
	if newCloud && lastCloud != "" {
		f.followUsual(pods, allowAPI)
	}
}

func (f *Form) followGroups(fresh Form, newCloud bool) {
	follow := func(g *Group, like Group) {
		if g.Repair == f.repairsByDefault() {
			g.Repair = like.Repair
		}
		if newCloud {
			g.ServerTypes, g.Locations, g.Image, g.PlacementGroup = like.ServerTypes, like.Locations, like.Image, like.PlacementGroup
			g.DiskGB, g.OS, g.Search = cmp.Or(g.DiskGB, like.DiskGB), like.OS, TypeSearch{}
			g.Scaling, g.Least, g.Most = like.Scaling, like.Least, like.Most
		}
	}
	follow(&f.Control, fresh.Control)
	for i := range f.Pools {
		like := Group{Repair: fresh.repairsByDefault()}
		if at := fresh.poolNamed(f.Pools[i].Name); at >= 0 {
			like = fresh.Pools[at]
		}
		follow(&f.Pools[i], like)
	}
}

func (f *Form) repairsByDefault() bool {
	return new((&cluster.Spec{Provider: f.Provider}).WithDefaults()).ControlPlane.Repaired()
}

// dropUnfit takes out of a spec what the form does not show: what its provider cannot take, and what belongs to a switch that is off.
func dropUnfit(spec *cluster.Spec) {
	can := spec.Can()
	spec.DropIdle()
	if spec.DropUnfit(); !can.Controllers {
		spec.Addons.CloudController.Enabled, spec.Addons.CSI.Enabled = new(false), new(false)
	}
	spec.DropNeedless()
}

// Holds reports whether the form of a provider has a field for all that a spec says.
func Holds(given *cluster.Spec, provider cluster.ProviderName) bool {
	spec := given.WithDefaults()
	fitted := spec.Clone()
	dropUnfit(&fitted)
	before, _ := spec.YAML() // A spec holds only plain values.
	after, _ := fitted.YAML()
	return string(before) == string(after) && !slices.ContainsFunc(spec.Groups(), func(g cluster.Group) bool {
		return len(g.Hosts) > 0 && (g.Count != nil || !provider.Can().Inventory)
	})
}

// Families goes by the pod ranges.
func (f *Form) Families() Families {
	switch ipv4, ipv6 := splitRanges(f.Pods); {
	case ipv6 == "":
		return IPv4
	case ipv4 == "":
		return IPv6
	}
	return DualStack
}

// setFamilies keeps the ranges of each family that stays.
func (f *Form) setFamilies(families Families) {
	usual := cluster.DualStackDefaults()
	for ranges, defaults := range map[*string]string{&f.Pods: usual.Pods, &f.Services: usual.Services} {
		ipv4, ipv6 := splitRanges(*ranges)
		usualIPv4, usualIPv6 := splitRanges(defaults)
		ipv4, ipv6 = cmp.Or(ipv4, usualIPv4), cmp.Or(ipv6, usualIPv6)
		*ranges = cmp.Or(map[Families]string{IPv4: ipv4, IPv6: ipv6, DualStack: ipv4 + "," + ipv6}[families], *ranges)
	}
}

func splitRanges(text string) (ipv4, ipv6 string) {
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		if strings.Contains(part, ":") {
			ipv6 = part
		} else {
			ipv4 = part
		}
	}
	return ipv4, ipv6
}
