package cluster

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"unicode"
)

const (
	anyIPv4 = "0.0.0.0/0"
	anyIPv6 = "::/0"

	defaultRange    = "10.0.0.0/16"
	defaultPods     = "10.42.0.0/16"
	defaultServices = "10.43.0.0/16"

	defaultPodsIPv6     = "fd00:42::/56"
	defaultServicesIPv6 = "fd00:43::/112"
)

// WithDefaults returns the spec in its usual spelling, with every default that
// needs no catalogue filled in.
func (s *Spec) WithDefaults() Spec {
	spec := s.Clone()
	spec.tidy()
	preset := spec.preset()

	spec.APIVersion = cmp.Or(spec.APIVersion, APIVersion)
	spec.Team = cmp.Or(spec.Team, DefaultTeam)
	spec.Protect = cmp.Or(spec.Protect, new(preset.Protect))
	spec.Kubernetes.Distribution = cmp.Or(spec.Kubernetes.Distribution, K3s)
	spec.defaultPools(preset)
	if spec.External() {
		spec.defaultWorkersOnly()
		return spec
	}
	if control := &spec.ControlPlane; len(control.Hosts) == 0 {
		control.Count = cmp.Or(control.Count, &preset.Servers)
	}
	spec.ControlPlane.Dedicated = cmp.Or(spec.ControlPlane.Dedicated, new(true))
	spec.Network.fillDefaults(spec.Can(), spec.APIClosedByDefault())
	spec.defaultUpkeep()
	spec.defaultAddons()
	return spec
}

func (s *Spec) defaultPools(preset Preset) {
	if s.Pools == nil {
		s.Pools = []Pool{}
		if preset.Workers > 0 || s.External() {
			s.Pools = append(s.Pools, Pool{Name: presetPool})
		}
	}
	for i := range s.Pools {
		pool := &s.Pools[i]
		if pool.Name == presetPool && preset.Workers > 0 {
			pool.defaultCount(preset.Workers)
		}
		pool.defaultCount(1)
	}
}

func (m *Machines) defaultCount(count int) {
	if m.Autoscale.On() {
		m.Autoscale.Min = cmp.Or(m.Autoscale.Min, new(0))
	} else if len(m.Hosts) == 0 {
		m.Count = cmp.Or(m.Count, &count)
	}
}

func (n *Network) fillDefaults(can Capabilities, apiClosed bool) {
	if can.IPv6 {
		n.Pods, n.Services = defaultRanges(n.Pods, n.Services, defaultPods, defaultPodsIPv6), defaultRanges(n.Services, n.Pods, defaultServices, defaultServicesIPv6)
	}
	if can.Network {
		n.Pods = cmp.Or(n.Pods, n.UsualPods())
	}
	n.Pods, n.Services = cmp.Or(n.Pods, defaultPods), cmp.Or(n.Services, defaultServices)
	if !can.Network {
		return
	}
	n.Range = cmp.Or(n.Range, defaultRange)
	if n.Allow.SSH == nil {
		n.Allow.SSH = []string{anyIPv4, anyIPv6}
	}
	if n.Allow.API == nil && apiClosed {
		n.Allow.API = []string{}
	} else if n.Allow.API == nil {
		n.Allow.API = []string{anyIPv4, anyIPv6}
	}
}

// defaultRanges gives ranges that are left out the families of their counterpart.
func defaultRanges(written, counterpart, ipv4, ipv6 string) string {
	var ranges []string
	for _, prefix := range parseRanges(counterpart) {
		if ranges = append(ranges, ipv4); prefix.Addr().Is6() {
			ranges[len(ranges)-1] = ipv6
		}
	}
	return cmp.Or(written, strings.Join(slices.Compact(ranges), ","))
}

// tidy gives one spelling to what people type in several.
func (s *Spec) tidy() {
	for _, text := range []*string{&s.APIVersion, &s.Name, &s.Team, &s.Account, &s.Network.Range} {
		*text = strings.TrimSpace(*text)
	}
	for _, ranges := range []*string{&s.Network.Pods, &s.Network.Services} {
		*ranges = strings.Join(keywords([]string{*ranges}), ",")
	}
	s.Network.Existing, s.Network.Subnetwork = tidyExisting(s.Network.Existing), tidyExisting(s.Network.Subnetwork)
	s.Network.Domain = strings.Trim(keyword(s.Network.Domain), ".")
	s.Network.APIAddress = tidyAPIAddress(s.Network.APIAddress)
	s.Provider = ProviderName(keyword(string(s.Provider)))
	if s.Provider == "" && slices.ContainsFunc(s.Groups(), func(g Group) bool { return len(g.Hosts) > 0 }) {
		s.Provider = Hosts
	}
	s.Template = keyword(s.Template)
	if keyword(s.ExpiresAfter) == Never {
		s.ExpiresAfter = ""
	}
	s.Kubernetes.Distribution = Distribution(keyword(string(s.Kubernetes.Distribution)))
	s.Kubernetes.Version = keyword(s.Kubernetes.Version)
	if v := s.Kubernetes.Version; v != "" && unicode.IsDigit(rune(v[0])) {
		s.Kubernetes.Version = "v" + v
	}
	for i := range s.Pools {
		s.Pools[i].Name = strings.TrimSpace(s.Pools[i].Name)
	}
	for _, group := range s.Groups() {
		group.tidy()
	}
	for i, key := range s.SSHKeys {
		s.SSHKeys[i] = strings.TrimSpace(key)
	}
	s.Network.Allow.SSH = tidyRanges(s.Network.Allow.SSH)
	s.Network.Allow.API = tidyRanges(s.Network.Allow.API)
	s.Network.Allow.NodePorts = tidyRanges(s.Network.Allow.NodePorts)
	for i := range s.Network.Rules {
		s.Network.Rules[i].tidy()
	}
	s.tidyTopology()
	for i := range s.Registries.Mirrors {
		s.Registries.Mirrors[i].tidy()
	}
	s.Preparation.tidy()
	s.Addons.dropSetAside()
	s.tidyRancher()
	s.tidyUpkeep()
	s.tidyExternal()
}

func (m *Machines) tidy() {
	m.ServerTypes = keywords(m.ServerTypes)
	m.Locations = keywords(m.Locations)
	m.Image, m.PlacementGroup = keyword(m.Image), tidyExisting(m.PlacementGroup)
	m.OS = tidyOS(m.OS)
	tidyTaints(m.Taints)
	m.tidyHosts()
	m.Preparation.tidy()
}

// NoneExisting sets aside the network, subnet, placement group, secret or e-mail address that a template would fill in.
const NoneExisting = "none"

func tidyExisting(nameOrID string) string {
	if keyword(nameOrID) == NoneExisting {
		return ""
	}
	return strings.TrimSpace(nameOrID)
}

func tidyTaints(taints []string) {
	for i, text := range taints {
		if taint, err := ParseTaint(text); err == nil {
			taints[i] = taint.String()
		}
	}
}

func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// keywords also splits an item such as "fsn1, nbg1". It keeps nil apart from empty.
func keywords(items []string) []string {
	words := slices.Clone(items[:0])
	for _, text := range items {
		words = append(words, strings.FieldsFunc(keyword(text), separates)...)
	}
	return words
}

// splitWords is keywords for items whose case matters.
func splitWords(items []string) []string {
	return append([]string(nil), strings.FieldsFunc(strings.Join(items, ","), separates)...)
}

func separates(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// tidyRanges turns a bare address into the range that holds only it.
func tidyRanges(items []string) []string {
	ranges := keywords(items)
	for i, text := range ranges {
		if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
			ranges[i] = netip.PrefixFrom(address, address.BitLen()).String()
		} else if prefix, err := netip.ParsePrefix(text); err == nil {
			ranges[i] = prefix.String()
		}
	}
	return ranges
}

// Inherit fills what s leaves to the catalogue or the release channel from the
// cluster's current spec, so that applying one file twice changes nothing.
// Leaving protect out never clears it.
func (s *Spec) Inherit(current *Spec) {
	s.Protect = cmp.Or(s.Protect, current.Protect)
	s.Team = cmp.Or(s.Team, current.Team)
	*s = s.WithDefaults()
	s.Kubernetes.Version = cmp.Or(s.Kubernetes.Version, current.Kubernetes.Version)
	s.Network.NAT.inherit(current.Network.NAT)
	for _, group := range s.Groups() {
		before, ok := current.Group(group.Name)
		if !ok || before.OS != group.OS {
			continue
		}
		if len(group.ServerTypes) == 0 {
			group.ServerTypes = group.Narrow(before.ServerTypes)
		}
		if len(group.Locations) == 0 {
			group.Locations = group.Narrow(before.Locations)
		}
		group.Image = cmp.Or(group.Image, before.Image)
	}
}
