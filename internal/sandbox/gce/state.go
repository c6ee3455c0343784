package gce

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	// linkBase starts every URL in a reply, whichever host was asked.
	linkBase = "https://www.googleapis.com/compute/v1/projects/"
	// firstNumber makes ids too large for a client that reads them as floating point.
	firstNumber = 4_600_000_000_000_000_001
)

// state is all that is saved.
type state struct {
	// Key is every service account's, in PKCS #8.
	Key      []byte
	Serial   int64
	Projects map[string]*project
}

// project keeps each resource under its URL.
type project struct {
	Name        string
	Instances   map[string]*machine
	Networks    map[string]*network
	Subnetworks map[string]*subnetwork
	Firewalls   map[string]*firewall
	// LeftDisks have outlived their instances.
	LeftDisks []standin.Resource
	// Operations are the latest, oldest first.
	Operations []*pending
	// LastPreset is the highest id of what the project began with.
	LastPreset uint64
}

// meta is what every resource has.
type meta struct {
	Kind        string `json:"kind,omitempty"`
	ID          uint64 `json:"id,omitempty,string"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Created     string `json:"creationTimestamp,omitempty"`
	SelfLink    string `json:"selfLink,omitempty"`
}

func (m *meta) base() *meta { return m }

type resource interface{ base() *meta }

func (p *project) link(parts ...string) string { return linkBase + p.Name + "/" + path.Join(parts...) }

// shown is a URL as messages have it.
func shown(link string) string { return "projects/" + strings.TrimPrefix(link, linkBase) }

// stamp fills in what the server chooses of a new resource.
func (s *state) stamp(m *meta, kind, link string) {
	s.Serial++
	m.Kind, m.ID, m.Created, m.SelfLink = "compute#"+kind, firstNumber+uint64(s.Serial), timestamp(), link
}

func timestamp() string { return time.Now().Format("2006-01-02T15:04:05.000-07:00") }

// lookUp takes a URL that ends in a name or an id.
func lookUp[T resource](table map[string]T, link string) (found T, _ *refusal) {
	for own, row := range table {
		if own == link || strings.TrimSuffix(own, row.base().Name)+strconv.FormatUint(row.base().ID, 10) == link {
			return row, nil
		}
	}
	return found, notFound(link)
}

func sorted[T resource](table map[string]T) []T {
	return slices.SortedFunc(maps.Values(table), func(a, b T) int { return strings.Compare(a.base().SelfLink, b.base().SelfLink) })
}

// Resources implements standin.Model.
func (s *state) Resources(name string) []standin.Resource {
	p := s.Projects[name]
	if p == nil {
		return nil
	}
	var all []standin.Resource
	for _, m := range sorted(p.Instances) {
		all = append(all, standin.Resource{Kind: standin.MachineKind, Name: m.Name, Labels: m.Labels})
	}
	return slices.Concat(all, made(p, "networks", p.Networks), made(p, "subnetworks", p.Subnetworks), made(p, "firewalls", p.Firewalls), p.LeftDisks)
}

func made[T resource](p *project, kind string, table map[string]T) []standin.Resource {
	var all []standin.Resource
	for _, row := range sorted(table) {
		if row.base().ID > p.LastPreset {
			all = append(all, standin.Resource{Kind: kind, Name: row.base().Name})
		}
	}
	return all
}

// newProject has the network "default", as a real one does, with its four rules. One opens SSH to everyone.
func (s *state) newProject(name string) *project {
	p := &project{
		Name: name, Instances: map[string]*machine{}, Networks: map[string]*network{}, Subnetworks: map[string]*subnetwork{}, Firewalls: map[string]*firewall{},
	}
	usual := &network{meta: meta{Name: "default"}, AutoCreateSubnetworks: new(true), MTU: defaultMTU}
	s.stamp(&usual.meta, "network", p.link("global/networks/default"))
	p.Networks[usual.SelfLink] = usual
	for _, region := range regions {
		sub := &subnetwork{meta: meta{Name: "default"}, Network: usual.SelfLink, Range: region.defaultRange, Region: p.link("regions", region.name), Purpose: "PRIVATE"}
		s.stamp(&sub.meta, "subnetwork", sub.Region+"/subnetworks/default")
		p.Subnetworks[sub.SelfLink] = sub
	}
	for _, rule := range []struct {
		name, source string
		allowed      []traffic
	}{
		{"icmp", anywhere, []traffic{{Protocol: "icmp"}}},
		{"internal", "10.128.0.0/9", []traffic{{"tcp", []string{"0-65535"}}, {"udp", []string{"0-65535"}}, {Protocol: "icmp"}}},
		{"rdp", anywhere, []traffic{{"tcp", []string{"3389"}}}},
		{"ssh", anywhere, []traffic{{"tcp", []string{"22"}}}},
	} {
		f := &firewall{
			meta: meta{Name: "default-allow-" + rule.name}, Network: usual.SelfLink, Direction: ingress, Priority: new(65534),
			SourceRanges: []string{rule.source}, Allowed: rule.allowed,
		}
		s.stamp(&f.meta, "firewall", p.link("global/firewalls", f.Name))
		p.Firewalls[f.SelfLink], p.LastPreset = f, f.ID
	}
	return p
}
