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
	spec.Kubernetes.Distribution = cmp.Or(spec.Kubernetes.Distribution, "k3s")
	spec.ControlPlane.Count = cmp.Or(spec.ControlPlane.Count, new(preset.Servers))
	spec.ControlPlane.Dedicated = cmp.Or(spec.ControlPlane.Dedicated, new(true))
	spec.defaultPools(preset)
	spec.Network.fillDefaults()
	spec.defaultUpkeep()
	spec.Addons.CloudController.Enabled = cmp.Or(spec.Addons.CloudController.Enabled, new(true))
	spec.Addons.CSI.Enabled = cmp.Or(spec.Addons.CSI.Enabled, new(true))
	spec.Addons.CertManager.Enabled = cmp.Or(spec.Addons.CertManager.Enabled, new(false))
	return spec
}

func (s *Spec) defaultPools(preset Preset) {
	if s.Pools == nil {
		s.Pools = []Pool{}
		if preset.Workers > 0 {
			s.Pools = append(s.Pools, Pool{Name: presetPool})
		}
	}
	for i := range s.Pools {
		pool := &s.Pools[i]
		if pool.Name == presetPool && preset.Workers > 0 {
			pool.Count = cmp.Or(pool.Count, new(preset.Workers))
		}
		pool.Count = cmp.Or(pool.Count, new(1))
	}
}

func (n *Network) fillDefaults() {
	n.Range = cmp.Or(n.Range, defaultRange)
	n.Pods = cmp.Or(n.Pods, defaultPods)
	n.Services = cmp.Or(n.Services, defaultServices)
	if n.Allow.SSH == nil {
		n.Allow.SSH = []string{anyIPv4, anyIPv6}
	}
	if n.Allow.API == nil {
		n.Allow.API = []string{anyIPv4, anyIPv6}
	}
}

// tidy gives one spelling to what people type in several.
func (s *Spec) tidy() {
	for _, text := range []*string{&s.APIVersion, &s.Name, &s.Team, &s.Account, &s.Network.Range, &s.Network.Pods, &s.Network.Services} {
		*text = strings.TrimSpace(*text)
	}
	s.Template = keyword(s.Template)
	if keyword(s.ExpiresAfter) == Never {
		s.ExpiresAfter = ""
	}
	s.Kubernetes.Distribution = keyword(s.Kubernetes.Distribution)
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
	s.tidyUpkeep()
}

func (m *Machines) tidy() {
	m.ServerTypes = keywords(m.ServerTypes)
	m.Locations = keywords(m.Locations)
	m.Image = keyword(m.Image)
	for i, text := range m.Taints {
		if taint, err := ParseTaint(text); err == nil {
			m.Taints[i] = taint.String()
		}
	}
}

func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// keywords also splits an item such as "fsn1, nbg1". It keeps nil apart from empty.
func keywords(items []string) []string {
	words := slices.Clone(items[:0])
	for _, text := range items {
		words = append(words, strings.FieldsFunc(keyword(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	}
	return words
}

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
	for _, group := range s.Groups() {
		before, ok := current.Group(group.Name)
		if !ok {
			continue
		}
		if len(group.ServerTypes) == 0 {
			group.ServerTypes = slices.Clone(before.ServerTypes)
		}
		if len(group.Locations) == 0 {
			group.Locations = slices.Clone(before.Locations)
		}
		group.Image = cmp.Or(group.Image, before.Image)
	}
}
