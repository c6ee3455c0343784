package views

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views/specform"
)

var addressFamilies = []option{{string(specform.IPv4), "IPv4"}, {string(specform.DualStack), "Dual stack"}, {string(specform.IPv6), "IPv6"}}

// hostChoice is how a group gets its hosts.
type hostChoice struct {
	list field
	// open says that the person may name hosts.
	open   bool
	picked []pickedHost
	offers []offerRow
}

// pickedHost is a host that a group names. Own holds the problems of the host itself.
type pickedHost struct {
	name, summary                         string
	own, nodeName                         field
	labels, annotations, taints, settings field
	problems                              int
}

// offerRow is a host of the account, as one group sees it.
type offerRow struct {
	cluster.HostOffer
	state, reason    string
	look             look
	picked, pickable bool
}

func (c *hostChoice) fields() []field {
	fields := []field{c.list}
	for _, h := range c.picked {
		fields = append(fields, h.own)
		for _, f := range []field{h.nodeName, h.labels, h.annotations, h.taints, h.settings} {
			f.label += " of " + h.name
			fields = append(fields, f)
		}
	}
	return fields
}

func (e *Editor) lendHosts(g *groupView) {
	path := g.path + ".hosts"
	c := &hostChoice{list: e.field(path, "Hosts", "", ""), open: e.lock(path) == ""}
	c.list.problems = e.messagesExactlyAt(path)
	g.inventory = c
	g.repair.hint = e.ruledHint(g.repair.name, "One that stays NotReady is rebooted. A host is never replaced unasked.")
	if !g.typed.Picking {
		g.count.hint = e.ruledHint(g.count.name, freeHostsText(e.freeHosts(g.catalogue)))
		return
	}
	c.list.problems, g.count.problems = append(c.list.problems, g.count.problems...), nil
	for i, h := range g.typed.Hosts {
		offer, _ := g.catalogue.Host(h.Name)
		c.picked = append(c.picked, e.pickedHost(specform.HostPath(g.path, i), h, offer))
	}
	var others []offerRow
	for _, offer := range g.catalogue.Hosts {
		if row := e.offerRow(g, offer); row.pickable {
			c.offers = append(c.offers, row)
		} else {
			others = append(others, row)
		}
	}
	c.offers = append(c.offers, others...)
}

func (e *Editor) messagesExactlyAt(path string) []string {
	return messagesAt(slices.DeleteFunc(e.problems(), func(p cluster.Problem) bool { return p.Location != path }), path)
}

func (e *Editor) pickedHost(path string, h specform.Host, offer cluster.HostOffer) pickedHost {
	own := func(key, label, value, hint string) field {
		return field{name: path + "." + key, label: label, value: value, hint: hint, problems: messagesAt(e.problems(), path+"."+key)}
	}
	picked := pickedHost{
		name: h.Name, summary: offer.Address, problems: e.problemsIn(path),
		own:         field{name: path, label: "Host " + h.Name, problems: e.messagesExactlyAt(path)},
		nodeName:    own("nodeName", "Node name", h.NodeName, "It cannot be changed once the host has joined."),
		labels:      own("labels", "Labels", h.Labels, "On top of the group's."),
		annotations: own("annotations", "Annotations", h.Annotations, "On top of the group's."),
		taints:      own("taints", "Taints", h.Taints, "On top of the group's."),
		settings:    own("settings", e.settingsTitle(), h.Settings, settingsHint+" Lists add to the group's."),
	}
	picked.nodeName.placeholder = offer.NodeName(cluster.Host{})
	if (h != specform.Host{Name: h.Name}) {
		picked.summary = strings.TrimPrefix(picked.summary+" · with settings of its own", " · ")
	}
	return picked
}

// pickedIn names the group of the form that has picked a host, if one has.
func (e *Editor) pickedIn(host string) string {
	if control := &e.Form.Control; control.Picking && control.Names(host) {
		return "the control plane"
	}
	for _, pool := range e.Form.Pools {
		if pool.Picking && pool.Names(host) {
			return "pool " + pool.Name
		}
	}
	return ""
}

func (e *Editor) freeHosts(catalogue *cluster.Catalogue) int {
	return len(slices.DeleteFunc(slices.Clone(catalogue.Hosts), func(o cluster.HostOffer) bool {
		return o.Holder != "" || o.Unfit != "" || e.pickedIn(o.Name) != ""
	}))
}

func freeHostsText(count int) string {
	if count == 0 {
		return "No host of the account is free."
	}
	return cluster.Count(count, "host") + " of the account " + either(count == 1, "is", "are") + " free."
}

func (e *Editor) offerRow(g *groupView, offer cluster.HostOffer) offerRow {
	row := offerRow{HostOffer: offer, picked: g.typed.Names(offer.Name), look: lookIdle}
	switch elsewhere := e.pickedIn(offer.Name); {
	case offer.Holder != "" && offer.Holder != e.ClusterID:
		row.state, row.reason = "Held", "Another cluster has it."
	case elsewhere != "" && !row.picked:
		row.state, row.reason = "Taken", "It is in "+elsewhere+"."
	case offer.Holder != "":
		row.state, row.look, row.pickable = "In this cluster", lookInfo, true
	case offer.Unfit != "":
		row.state, row.reason, row.look = "Not usable", offer.Unfit, lookWarn
	default:
		row.state, row.look, row.pickable = either(row.picked, "Picked", "Free"), lookGood, true
	}
	return row
}

// hardware is empty for a host that has not been checked.
func (r offerRow) hardware() string {
	if r.Cores == 0 {
		return ""
	}
	return fmt.Sprintf("%s · %.1f GB · %s", cluster.Count(r.Cores, "core"), r.MemoryGB, either(r.Arch == cluster.ArchArm, "Arm", "x86"))
}

func (g groupView) hostSummary() string {
	if !g.typed.Picking {
		count, err := strconv.Atoi(strings.TrimSpace(g.shown.Count))
		return either(err == nil, cluster.Count(count, "host")+", any that "+either(count == 1, "is", "are")+" free", g.shown.Count)
	}
	var names []string
	for _, h := range g.typed.Hosts {
		names = append(names, h.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "No host picked")
}
