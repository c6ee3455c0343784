package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/template"
	"github.com/k3yard/k3yard/views/specform"
)

// groupView is the control plane or a pool in the editor.
type groupView struct {
	path, title string
	// typed is what the person chose, and shown adds the catalogue's defaults.
	typed, shown specform.Group
	catalogue    *cluster.Catalogue
	// The bounds narrow what is offered of the catalogue.
	typeBound, locationBound template.Bound

	name, count, image, placement, locations, types field
	labels, annotations, taints                     field
	os                                              field
	settings, repair                                field
	preparation                                     preparationFields

	// placed and sizesDisk say that the form shows the placement group, and the disk.
	placed, sizesDisk bool
	disk              field

	// scales says that least and most stand in place of the count. Sizing is the choice between the two.
	scales              bool
	sizing, least, most field

	// inventory is nil unless the account lends existing hosts.
	inventory *hostChoice
}

func (e *Editor) groups() []groupView {
	groups := []groupView{e.group(specform.ControlPath, "Control plane", e.Form.Control)}
	for i, pool := range e.Form.Pools {
		groups = append(groups, e.group(specform.PoolPath(i), strings.TrimSpace("Pool "+pool.Name), pool))
	}
	return groups
}

// choices has what it takes to pick locations and server types.
func (e *Editor) choices(path string, typed specform.Group) groupView {
	return groupView{
		path: path, typed: typed, shown: typed.Shown(path, &e.Quote.Spec), catalogue: cmp.Or(e.Catalogue, &cluster.Catalogue{}),
		typeBound: e.bound(path + ".serverTypes"), locationBound: e.bound(path + ".locations"),
		locations: e.field(path+".locations", "Locations", "", "Nodes are spread over them, in this order."),
		types:     e.field(path+".serverTypes", "Server types", "", "In order of preference: a sold-out type falls back to the next."),
	}
}

func (e *Editor) group(path, title string, typed specform.Group) groupView {
	g := e.choices(path, typed)
	g.title = title
	g.name = e.field(path+".name", "Pool name", typed.Name, "")
	g.count = e.field(path+".count", either(g.isPool(), "Nodes", "Servers"), typed.Count, "")
	g.placement = e.field(path+".placementGroup", "Existing placement group", typed.PlacementGroup, "Its name or id. Left empty, k3yard makes them.")
	g.os = e.field(path+".os", "System", typed.OS, either(g.onWindows(), windowsHint, ""))
	g.image = e.field(path+".image", "Image", typed.Image, "")
	g.labels = e.field(path+".labels", "Labels", typed.Labels, "One key=value a line.")
	g.annotations = e.field(path+".annotations", "Annotations", typed.Annotations, `One key=value a line, or key="two\nlines".`)
	g.taints = e.field(path+".taints", "Taints", typed.Taints, "One key=value:NoSchedule a line.")
	g.settings = e.field(path+".settings", e.settingsTitle(), typed.Settings, settingsHint+" Lists add to the cluster's.")
	g.repair = e.field(path+".repair", "Repair broken nodes", "", "One that stays NotReady is rebooted, and then replaced.")
	g.preparation = e.preparationFields(path+".setup", typed.Preparation)
	e.sizeGroup(&g)
	g.placed, g.sizesDisk = e.Form.Can().PlacementGroups && !g.scales, e.Form.Can().LeastDiskGB > 0
	g.disk = e.field(path+".diskGB", "Disk in GB", typed.DiskGB, either(e.Existing == "", "It is billed apart.", "Another size replaces the nodes."))
	for _, filled := range e.Quote.Spec.Groups() {
		if filled.Path == path {
			g.disk.placeholder = strconv.Itoa(e.Quote.Spec.DiskOf(filled))
		}
	}
	if e.Form.Can().Inventory {
		e.lendHosts(&g)
	}
	return g
}

func (e *Editor) sizeGroup(g *groupView) {
	path := g.path + ".autoscale"
	g.scales = g.isPool() && g.typed.Scales(e.Form.Can())
	g.least, g.most = e.field(path+".min", "Fewest nodes", g.typed.Least, ""), e.field(path+".max", "Most nodes", g.typed.Most, "")
	g.sizing = field{name: path, label: "Size", problems: messagesAt(e.problems(), path)}
	if !g.scales {
		g.least.problems, g.most.problems = nil, nil
		return
	}
	g.sizing.hint = "The autoscaler adds nodes while pods wait for room, and removes idle ones, also while k3yard is down."
	g.sizing.problems, g.count.problems = append(e.messagesBeside(path, g.least, g.most), g.count.problems...), nil
	g.locations.hint = e.ruledHint(g.locations.name, "The autoscaler takes one. Add a pool for another.")
	g.types.hint = e.ruledHint(g.types.name, "The autoscaler takes one, and has no fallback.")
}

// offersSizing reports whether the person can go from a count to autoscaling or back, or has to hear why not.
func (e *Editor) offersSizing(g groupView) bool {
	open := e.Form.Can().Controllers && e.lock(g.count.name) == "" && e.lock(g.most.name) == ""
	return g.isPool() && (open || len(g.sizing.problems) > 0)
}

func (g groupView) fields() []field {
	fields := []field{g.name, g.sizing, g.count, g.least, g.most}
	if g.inventory != nil {
		fields = append(fields, g.inventory.fields()...)
	}
	return slices.Concat(fields, []field{g.os, g.image, g.disk, g.placement, g.locations, g.types, g.labels, g.annotations, g.taints, g.settings}, g.preparation.all(), []field{g.repair})
}

func (g groupView) onWindows() bool { return g.typed.OS == string(cluster.Windows) }

// offersPreparation keeps what was typed for Linux in sight, to be taken out.
func (g groupView) offersPreparation() bool {
	typed := g.typed.Preparation.Read()
	return !g.onWindows() || len(typed.Packages)+len(typed.Before)+len(typed.After) > 0
}

func (g groupView) isPool() bool { return g.path != specform.ControlPath }

func (g groupView) summary() string {
	if g.inventory != nil {
		return g.hostSummary()
	}
	size := either(g.scales, cmp.Or(g.typed.Least, "0")+" to "+g.typed.Most, g.shown.Count)
	if len(g.shown.ServerTypes) == 0 {
		return size
	}
	return fmt.Sprintf("%s × %s in %s", size, g.shown.ServerTypes[0], strings.Join(g.shown.Locations, ", ")) + either(g.onWindows(), " · Windows", "")
}

func (g groupView) edit(verb specform.Verb, item string) string {
	return specform.Edit{Verb: verb, Path: g.path, Item: item}.String()
}

// buttonID keeps the focus on a button while the lists around it change.
func (g groupView) buttonID(kind, item string) string {
	return fmt.Sprintf("%s-%s-%x", fieldID(g.path), kind, item)
}

var serverCounts = []option{
	{"1", "1: not highly available"}, {"3", "3: survives the loss of one"},
	{"5", "5: survives the loss of two"}, {"7", "7: survives the loss of three"},
}

var systems = []option{{"", "Linux"}, {string(cluster.Windows), "Windows"}}

const windowsHint = "Needs RKE2, with Flannel or Calico. Its nodes have the taint os=windows:NoSchedule."

func (g groupView) imageOptions() []option {
	options := []option{{"", "Default"}}
	if g.typed.Image == "" && g.shown.Image != "" {
		options[0].text += " (" + g.shown.Image + ")"
	}
	for _, name := range g.catalogue.ImagesFor(cluster.OS(g.typed.OS)) {
		options = append(options, option{name, name})
	}
	return options
}

// locationChoices lists the catalogue's locations, then any others that were named.
func (g groupView) locationChoices() []cluster.Location {
	choices := slices.DeleteFunc(slices.Clone(g.catalogue.Locations), func(l cluster.Location) bool {
		return !g.locationBound.Lists(l.Name) && !slices.Contains(g.shown.Locations, l.Name)
	})
	for _, name := range g.shown.Locations {
		if !slices.ContainsFunc(choices, func(l cluster.Location) bool { return l.Name == name }) {
			choices = append(choices, cluster.Location{Name: name})
		}
	}
	return choices
}

// typeRow is a server type as it is offered in the group's locations.
type typeRow struct {
	name, cores, memory, disk string
	traits, price, stock      string
	look                      look
}

// mostTypeRows keeps the form small, since it is drawn anew as the person types.
const mostTypeRows = 40

// typeList is the cheapest of the types that the search finds, among those that the group could take.
type typeList struct {
	rows           []typeRow
	found, offered int
}

func (g groupView) offeredTypes() (list typeList) {
	offered := slices.DeleteFunc(slices.Clone(g.catalogue.ServerTypes), func(t cluster.ServerType) bool {
		return !t.OfferedIn(g.shown.Locations...) || !g.typeBound.Lists(t.Name)
	})
	list.offered = len(offered)
	for _, t := range offered {
		if list.searchable() && !g.typed.Search.Finds(t) {
			continue
		}
		if list.found++; list.found <= mostTypeRows {
			list.rows = append(list.rows, g.typeRow(t.Name))
		}
	}
	return list
}

func (l typeList) searchable() bool { return l.offered > mostTypeRows }

func (l typeList) extent() string {
	if l.found > len(l.rows) {
		return fmt.Sprintf("The first %d of %d types. Search to see others.", len(l.rows), l.found)
	}
	return fmt.Sprintf("%d of %d types match.", l.found, l.offered)
}

func (g groupView) searchFields() []field {
	path, search := specform.SearchPath(g.path), g.typed.Search
	return []field{
		{name: path + ".name", label: "Type contains", value: search.Name},
		{name: path + ".cores", label: "Least vCPU", value: search.Cores},
		{name: path + ".memory", label: "Least memory in GB", value: search.MemoryGB},
	}
}

func (g groupView) typeRow(name string) typeRow {
	t, known := g.catalogue.ServerType(name)
	if !known {
		return typeRow{name: name, stock: "Not in the catalogue", look: lookBad}
	}
	row := typeRow{
		name: name, cores: fmt.Sprint(t.Cores), memory: fmt.Sprintf("%g GB", t.MemoryGB), disk: either(g.sizesDisk, "", fmt.Sprintf("%d GB", t.DiskGB)),
		traits: either(t.Arch == cluster.ArchArm, "Arm", "x86") + either(t.Dedicated, ", dedicated", ""),
	}
	var soldOut, absent []string
	for _, location := range g.shown.Locations {
		offer, offered := t.Offer(location)
		if offered && row.price == "" {
			row.price = monthlyOf(g.catalogue.Currency, offer.PriceFor(g.shown.Image))
		}
		if !offered {
			absent = append(absent, location)
		} else if !offer.InStock {
			soldOut = append(soldOut, location)
		}
	}
	switch {
	case len(soldOut) > 0:
		row.stock, row.look = "Sold out in "+strings.Join(soldOut, ", "), lookWarn
	case len(absent) > 0:
		row.stock, row.look = "Not in "+strings.Join(absent, ", "), lookWarn
	default:
		row.stock, row.look = "In stock", lookGood
	}
	return row
}
