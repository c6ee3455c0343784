package hetzner

import (
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxRules          = 50
	maxEffectiveRules = 500
	maxRuleRanges     = 100

	protocolTCP = "tcp"
)

// Direction says which way a firewall rule faces.
type Direction string

// The directions of a rule.
const (
	Inbound  Direction = "in"
	Outbound Direction = "out"
)

// Rule lets traffic pass a server's public interface.
type Rule struct {
	Direction Direction
	Protocol  string // tcp, udp, icmp, esp or gre
	// FirstPort and LastPort are zero for protocols without ports.
	FirstPort, LastPort uint16
	// Peers are an inbound rule's sources, or an outbound rule's destinations.
	Peers []netip.Prefix
}

// Filter is the sum of a server's firewalls. When it is Active, inbound traffic
// needs a rule; outbound traffic needs one only if there is any outbound rule.
type Filter struct {
	Active bool
	Rules  []Rule
}

func (f Filter) allowsTCP(direction Direction, peer netip.Addr, port uint16) bool {
	rules := keep(f.Rules, func(rule Rule) bool { return rule.Direction == direction })
	if !f.Active || direction == Outbound && len(rules) == 0 {
		return true
	}
	return slices.ContainsFunc(rules, func(rule Rule) bool {
		return rule.Protocol == protocolTCP && rule.FirstPort <= port && port <= rule.LastPort &&
			slices.ContainsFunc(rule.Peers, func(p netip.Prefix) bool { return p.Contains(peer) })
	})
}

type wireRule struct {
	Description    *string   `json:"description"`
	Direction      Direction `json:"direction"`
	SourceIPs      []string  `json:"source_ips"`
	DestinationIPs []string  `json:"destination_ips"`
	Protocol       string    `json:"protocol"`
	Port           *string   `json:"port"`
}

// checkRules returns the rules as the API shows them.
func checkRules(rules []wireRule) ([]wireRule, error) {
	effective := 0
	for i, w := range rules {
		rule, err := w.parse()
		if err != nil {
			return nil, err
		}
		effective += len(rule.Peers)
		rules[i].SourceIPs, rules[i].DestinationIPs = orEmpty(w.SourceIPs), orEmpty(w.DestinationIPs)
	}
	if len(rules) > maxRules || effective > maxEffectiveRules {
		return nil, invalid("rules", "at most %d rules and %d effective rules are allowed", maxRules, maxEffectiveRules)
	}
	for i, w := range rules {
		if slices.ContainsFunc(rules[:i], func(earlier wireRule) bool { return reflect.DeepEqual(earlier, w) }) {
			return nil, invalid("rules", "rules contain duplicates")
		}
	}
	return orEmpty(rules), nil
}

func (w wireRule) parse() (Rule, error) {
	rule := Rule{Direction: w.Direction, Protocol: w.Protocol}
	if w.Description != nil && utf8.RuneCountInString(*w.Description) > 255 {
		return rule, invalid("rules.description", "must have at most 255 characters")
	}
	var err error
	if rule.Peers, err = w.peers(); err != nil {
		return rule, err
	}
	switch w.Protocol {
	case protocolTCP, "udp":
		rule.FirstPort, rule.LastPort, err = parsePorts(w.Port)
	case "icmp", "esp", "gre":
		if w.Port != nil {
			err = invalid("rules.port", "is only allowed for tcp and udp")
		}
	default:
		err = invalid("rules.protocol", "unknown protocol %q", w.Protocol)
	}
	return rule, err
}

func (w wireRule) peers() ([]netip.Prefix, error) {
	field, texts, unused := "rules.source_ips", w.SourceIPs, w.DestinationIPs
	if w.Direction == Outbound {
		field, texts, unused = "rules.destination_ips", unused, texts
	} else if w.Direction != Inbound {
		return nil, invalid("rules.direction", "must be in or out")
	}
	if len(texts) == 0 || len(texts) > maxRuleRanges || len(unused) > 0 {
		return nil, invalid(field, "must hold all of the rule's 1 to %d ranges", maxRuleRanges)
	}
	var peers []netip.Prefix
	for _, text := range texts {
		peer, err := netip.ParsePrefix(text)
		if err != nil || peer != peer.Masked() {
			return nil, invalid(field, "%q is not in CIDR notation with no host bits set", text)
		}
		peers = append(peers, peer)
	}
	return peers, nil
}

func parsePorts(text *string) (firstPort, lastPort uint16, err error) {
	if text == nil {
		return 0, 0, invalid("rules.port", "is required for tcp and udp")
	}
	if *text == "any" {
		return 1, 65535, nil
	}
	from, to, isRange := strings.Cut(*text, "-")
	if !isRange {
		to = from
	}
	low, errLow := strconv.ParseUint(from, 10, 16)
	high, errHigh := strconv.ParseUint(to, 10, 16)
	if errLow != nil || errHigh != nil || low == 0 || low > high {
		return 0, 0, invalid("rules.port", "%q is not a port or a range of ports", *text)
	}
	return uint16(low), uint16(high), nil
}

func (p *project) filter(s *server) Filter {
	var filter Filter
	for _, id := range p.firewallsOf(s.ID) {
		filter.Active = true
		for _, w := range p.Firewalls[id].Rules {
			if rule, err := w.parse(); err == nil {
				filter.Rules = append(filter.Rules, rule)
			}
		}
	}
	return filter
}
