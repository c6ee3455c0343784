package cluster

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"
)

// Host names a machine of the account's inventory. What it sets goes on top of its group's.
// A host that sets nothing can be written as its name alone.
type Host struct {
	Name string `json:"name" yaml:"name"`
	// NodeName replaces the machine's own host name.
	NodeName    string            `json:"nodeName,omitempty" yaml:"nodeName,omitempty"`
	Labels      map[string]string `json:"labels,omitempty" yaml:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty" yaml:"annotations,omitempty"`
	Taints      []string          `json:"taints,omitempty" yaml:"taints,omitempty"`
	Settings    Settings          `json:"settings,omitempty" yaml:"settings,omitempty"`
}

// Plain reports whether the host sets nothing.
func (h Host) Plain() bool {
	return h.NodeName == "" && len(h.Labels)+len(h.Annotations)+len(h.Taints)+len(h.Settings) == 0
}

// MarshalYAML prints a plain host as its name.
func (h Host) MarshalYAML() (any, error) {
	if h.Plain() {
		return h.Name, nil
	}
	type fields Host
	return fields(h), nil
}

// UnmarshalJSON also reads a name alone.
func (h *Host) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &h.Name) == nil {
		return nil
	}
	type fields Host
	return json.Unmarshal(data, (*fields)(h))
}

var hostType = reflect.TypeFor[Host]()

// Host finds a host that the group names.
func (m *Machines) Host(name string) (Host, bool) {
	return find(m.Hosts, func(h Host) bool { return h.Name == name })
}

// HostNames lists the hosts that the group names.
func (m *Machines) HostNames() []string { return names(m.Hosts, func(h Host) string { return h.Name }) }

// GroupNaming finds the group that names a host.
func (s *Spec) GroupNaming(host string) (Group, bool) {
	return find(s.Groups(), func(g Group) bool { _, named := g.Host(host); return named })
}

// with describes the one machine of a host.
func (m *Machines) with(h Host) *Machines {
	one := *m
	one.Count, one.Hosts = new(1), nil
	one.Labels, one.Annotations = overlay(m.Labels, h.Labels), overlay(m.Annotations, h.Annotations)
	own := (&Machines{Taints: h.Taints}).OwnTaints()
	kept := slices.DeleteFunc(m.OwnTaints(), func(t Taint) bool { return slices.ContainsFunc(own, t.SameSlot) })
	one.Taints = names(append(kept, own...), Taint.String)
	one.Settings = Settings{}
	one.Settings.add(m.Settings)
	one.Settings.add(h.Settings)
	return &one
}

func overlay(under, over map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// tidyHosts also splits an item such as "a, b". A count that only repeats the list is dropped, so that the list can be edited alone.
func (m *Machines) tidyHosts() {
	var hosts []Host
	for _, h := range m.Hosts {
		h.Name, h.NodeName = keyword(h.Name), keyword(h.NodeName)
		tidyTaints(h.Taints)
		if several := keywords([]string{h.Name}); h.Plain() && len(several) > 1 {
			for _, name := range several {
				hosts = append(hosts, Host{Name: name})
			}
		} else {
			hosts = append(hosts, h)
		}
	}
	if m.Hosts = hosts; len(hosts) > 0 && m.Count != nil && *m.Count == len(hosts) {
		m.Count = nil
	}
}

// HostOffer is a host as a catalogue shows it.
type HostOffer struct {
	Name, Address string
	// Hostname is the machine's own.
	Hostname string
	Arch     Arch
	Cores    int
	MemoryGB float64
	CgroupV1 bool
	// IPv4 and IPv6 are the addresses that its node would have.
	IPv4, IPv6 netip.Addr
	// Holder is the id of the cluster that has the host, or names it in its spec.
	Holder string
	// Unfit says, in whole sentences, why no cluster can take the host now and what to do. It is empty if one can.
	Unfit string
}

// Host finds a host by name.
func (c *Catalogue) Host(name string) (HostOffer, bool) {
	return find(c.Hosts, func(h HostOffer) bool { return h.Name == name })
}

// NodeName is what the host's node is called, given what the spec says of it.
func (o HostOffer) NodeName(named Host) string {
	own := strings.ToLower(o.Hostname)
	if nodeNameFault(own) != "" || own == "localhost" || strings.HasPrefix(own, "localhost.") {
		own = o.Name
	}
	return cmp.Or(named.NodeName, own)
}
