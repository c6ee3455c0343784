package gce

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	ingress  = "INGRESS"
	anywhere = "0.0.0.0/0"
)

// protocols are those that have a name, with their numbers.
var protocols = map[string]string{"icmp": "1", "ipip": "94", "tcp": "6", "udp": "17", "esp": "50", "ah": "51", "sctp": "132", "all": "all"}

type firewall struct {
	meta
	Network      string    `json:"network"`
	Direction    string    `json:"direction"`
	Priority     *int      `json:"priority"`
	Disabled     bool      `json:"disabled"`
	SourceRanges []string  `json:"sourceRanges,omitempty"`
	SourceTags   []string  `json:"sourceTags,omitempty"`
	TargetTags   []string  `json:"targetTags,omitempty"`
	Allowed      []traffic `json:"allowed,omitempty"`
	Denied       []traffic `json:"denied,omitempty"`
}

type traffic struct {
	Protocol string   `json:"IPProtocol"`
	Ports    []string `json:"ports,omitempty"`
}

func (t traffic) number() string { return cmp.Or(protocols[t.Protocol], t.Protocol) }

func (r *request) listFirewalls() (reply, *refusal) { return list(r, sorted(r.p.Firewalls)) }
func (r *request) getFirewall() (reply, *refusal)   { return get(r, r.p.Firewalls) }

// readFirewall fills in the defaults, among them that a rule without sources is for everyone.
func (r *request) readFirewall() (*firewall, *refusal) {
	f, refused := decode[firewall](r)
	if refused != nil {
		return nil, refused
	}
	f.Direction, f.Priority = cmp.Or(f.Direction, ingress), cmp.Or(f.Priority, new(1000))
	if len(f.SourceRanges)+len(f.SourceTags) == 0 {
		f.SourceRanges = []string{anywhere}
	}
	n, unusable := idle(r, r.p.Networks, r.resolve(cmp.Or(f.Network, "global/networks/default")))
	refused = cmp.Or(f.check(), checkTags("resource.sourceTags", f.SourceTags), checkTags("resource.targetTags", f.TargetTags), f.checkMatching(), unusable)
	if refused != nil {
		return nil, refused
	}
	f.Network = n.SelfLink
	return f, nil
}

func (f *firewall) checkMatching() *refusal {
	switch {
	case f.Direction != ingress:
		return invalid("resource.direction", f.Direction, "The sandbox knows only INGRESS.")
	case *f.Priority < 0 || *f.Priority > 65535:
		return invalid("resource.priority", strconv.Itoa(*f.Priority), "Must be between 0 and 65535.")
	case (len(f.Allowed) == 0) == (len(f.Denied) == 0):
		return invalid("resource.allowed", "", "Exactly one of allowed and denied must be specified.")
	}
	first, _ := parseSource(append(slices.Clone(f.SourceRanges), anywhere)[0])
	for _, text := range f.SourceRanges {
		if source, ok := parseSource(text); !ok {
			return invalid("resource.sourceRanges", text, "Must be a valid IP address or CIDR range.")
		} else if source.Addr().Is6() != first.Addr().Is6() {
			return invalid("resource.sourceRanges", text, "Mixture of IPv4 and IPv6 in the same rule is not allowed.")
		}
	}
	for _, t := range slices.Concat(f.Allowed, f.Denied) {
		_, err := strconv.ParseUint(t.number(), 10, 8)
		switch {
		case err != nil && t.Protocol != "all", t.number() == protocols["icmp"] && first.Addr().Is6():
			return invalid("resource.allowed.IPProtocol", t.Protocol, "Must be a known protocol of the sources' family, or a number from 0 to 255.")
		case len(t.Ports) > 0 && !slices.Contains([]string{protocols["tcp"], protocols["udp"], protocols["sctp"]}, t.number()):
			return invalid("resource.allowed.ports", t.Ports[0], "Ports may only be specified for TCP, UDP and SCTP.")
		}
		for _, ports := range t.Ports {
			if _, _, ok := parsePorts(ports); !ok {
				return invalid("resource.allowed.ports", ports, "Must be a port or a range of ports.")
			}
		}
	}
	return nil
}

func parseSource(text string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	source, err := netip.ParsePrefix(text)
	return source, err == nil
}

func parsePorts(text string) (first, last uint64, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	return first, last, firstErr == nil && lastErr == nil && first <= last
}

func (r *request) insertFirewall() (*operation, *refusal) {
	f, refused := r.readFirewall()
	if refused == nil {
		refused = add(r, r.p.Firewalls, "firewall", f)
	}
	if refused != nil {
		return nil, refused
	}
	return &r.begin(verbInsert, &f.meta, r.delays.other).operation, nil
}

func (r *request) updateFirewall() (*operation, *refusal) {
	old, missing := idle(r, r.p.Firewalls, r.link())
	f, refused := r.readFirewall()
	if refused := cmp.Or(missing, refused); refused != nil {
		return nil, refused
	}
	if f.Name != old.Name || f.Network != old.Network || (len(f.Denied) == 0) != (len(old.Denied) == 0) {
		return nil, invalid("resource", f.Name, "The name, the network and the action of a rule cannot be changed.")
	}
	f.Kind, f.ID, f.Created, f.SelfLink = old.Kind, old.ID, old.Created, old.SelfLink
	op := r.begin(verbUpdate, &f.meta, r.delays.other)
	op.Rule = f
	return &op.operation, nil
}

func (r *request) deleteFirewall() (*operation, *refusal) {
	f, refused := idle(r, r.p.Firewalls, r.link())
	if refused != nil {
		return nil, refused
	}
	return &r.begin(verbDelete, &f.meta, r.delays.other).operation, nil
}

// Admits implements standin.Model. The lowest priority decides, denying among equals, and without a rule nothing gets in.
func (s *state) Admits(flow standin.Flow) bool {
	if flow.From == flow.To {
		return true
	}
	p, to := s.machine(flow.To)
	_, from := s.machine(flow.From)
	decided, admitted := 65536, false
	for _, f := range p.Firewalls {
		if !f.matches(flow, from, to) {
			continue
		}
		if op := p.underway(f.SelfLink); op != nil && op.Type == verbInsert {
			continue
		}
		if *f.Priority < decided || *f.Priority == decided && len(f.Denied) > 0 {
			decided, admitted = *f.Priority, len(f.Denied) == 0
		}
	}
	return admitted
}

// matches is given no sender for what comes from the internet.
func (f *firewall) matches(flow standin.Flow, from, to *machine) bool {
	fromRange := slices.ContainsFunc(f.SourceRanges, func(text string) bool {
		source, _ := parseSource(text)
		return source.Contains(flow.Source)
	})
	return !f.Disabled && f.Network == to.nic().Network && (len(f.TargetTags) == 0 || to.tagged(f.TargetTags)) &&
		(fromRange || from != nil && from.tagged(f.SourceTags)) &&
		slices.ContainsFunc(slices.Concat(f.Allowed, f.Denied), func(t traffic) bool { return t.covers(flow) })
}

func (t traffic) covers(flow standin.Flow) bool {
	return t.Protocol == "all" || t.number() == protocols[flow.Protocol] && (len(t.Ports) == 0 || slices.ContainsFunc(t.Ports, func(ports string) bool {
		first, last, _ := parsePorts(ports)
		return first <= uint64(flow.Port) && uint64(flow.Port) <= last
	}))
}
