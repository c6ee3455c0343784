package gce

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	ingress = "INGRESS"
	// priority is the usual one, so that a rule of the project's that denies still wins at that number.
	priority     = 1000
	anyProtocol  = "all"
	ipv6Suffix   = "-v6"
	insideSuffix = "-nodes"
	// ruleMark follows the owner's mark in a description, and holds the rule's name.
	ruleMark = " rule="
)

// ownName splits the name of a rule of k3yard's into its tag and the rest.
var ownName = regexp.MustCompile(`^(.+)-(nodes|[0-9a-f]{8}(-v6)?)$`)

// firewall is one owner's rules for a network tag.
type firewall struct{ network, tag, owner string }

func firewallOf(r cloud.Resource) firewall {
	network, tag := splitID(r.ID)
	return firewall{network, tag, r.Owner}
}

// firewallHaving is false for a rule that k3yard did not make, even one that was copied with its description.
func firewallHaving(rule *compute.Firewall) (firewall, bool) {
	parts, owner := ownName.FindStringSubmatch(rule.Name), markedOwner(rule.Description)
	if parts == nil || owner == "" {
		return firewall{}, false
	}
	return firewall{path.Base(rule.Network), parts[1], owner}, true
}

// render gives all the API's rules that the firewall consists of. Those take one address family each, so a rule can become two.
func (f firewall) render(rules []cloud.Rule) []*compute.Firewall {
	rendered := []*compute.Firewall{f.inside()}
	repeats := map[string]int{}
	for _, rule := range rules {
		// The name outlasts a change of sources, which is then a single call.
		identity := fmt.Sprintf("%q %s %s", rule.Name, rule.Protocol, rule.Port)
		repeats[identity]++
		name := fmt.Sprintf("%s-%.4x", f.tag, sha256.Sum256(fmt.Append(nil, identity, " ", repeats[identity])))
		v4, v6 := rule, rule
		v4.Sources = slices.DeleteFunc(slices.Clone(rule.Sources), func(p netip.Prefix) bool { return p.Addr().Is6() })
		v6.Sources = slices.DeleteFunc(slices.Clone(rule.Sources), func(p netip.Prefix) bool { return !p.Addr().Is6() })
		if len(v4.Sources) > 0 || len(v6.Sources) == 0 {
			rendered = append(rendered, f.renderOne(name, v4))
		}
		if len(v6.Sources) > 0 {
			rendered = append(rendered, f.renderOne(name+ipv6Suffix, v6))
		}
	}
	return rendered
}

// inside lets the cluster's machines reach each other, which a network does not by itself.
func (f firewall) inside() *compute.Firewall {
	return f.renderOne(f.tag+insideSuffix, cloud.Rule{Name: "Between the nodes", Protocol: anyProtocol})
}

func (f firewall) renderOne(name string, rule cloud.Rule) *compute.Firewall {
	allowed := &compute.FirewallAllowed{IPProtocol: rule.Protocol, Ports: strings.Fields(rule.Port)}
	if rule.Protocol == "gre" {
		allowed.IPProtocol = greNumber
	} else if rule.Protocol == "icmp" && strings.HasSuffix(name, ipv6Suffix) {
		allowed.IPProtocol = icmpV6Number
	}
	rendered := &compute.Firewall{
		Name: name, Description: ownerMark(f.owner) + ruleMark + strconv.QuoteToASCII(rule.Name), Network: networkPath(f.network),
		Direction: ingress, Priority: priority, TargetTags: []string{f.tag}, Allowed: []*compute.FirewallAllowed{allowed},
	}
	for _, source := range rule.Sources {
		rendered.SourceRanges = append(rendered.SourceRanges, source.String())
	}
	if len(rule.Sources) == 0 {
		// A rule with no source at all would let in everyone.
		rendered.SourceTags = []string{f.tag}
	}
	return rendered
}

// The API has no names for these protocols.
const (
	greNumber    = "47"
	icmpV6Number = "58"
)

func protocolName(text string) string {
	return cmp.Or(map[string]string{"6": cluster.TCP, "17": cluster.UDP, greNumber: "gre", icmpV6Number: "icmp"}[text], strings.ToLower(text))
}

// read undoes renderOne. It is false if someone has made anything else of the rule.
func (f firewall) read(have *compute.Firewall) (cloud.Rule, bool) {
	if len(have.Allowed) != 1 || len(have.Allowed[0].Ports) > 1 {
		return cloud.Rule{}, false
	}
	rule := cloud.Rule{Protocol: protocolName(have.Allowed[0].IPProtocol), Port: strings.Join(have.Allowed[0].Ports, ""), Sources: sourcesOf(have)}
	_, quoted, _ := strings.Cut(have.Description, ruleMark)
	rule.Name, _ = strconv.Unquote(quoted)
	return rule, same(have, f.renderOne(have.Name, rule))
}

func same(have, want *compute.Firewall) bool {
	sorted := func(rule *compute.Firewall) []netip.Prefix {
		return slices.SortedFunc(slices.Values(sourcesOf(rule)), netip.Prefix.Compare)
	}
	return have.Description == want.Description && have.Direction == want.Direction && have.Priority == want.Priority && !have.Disabled &&
		slices.Equal(have.TargetTags, want.TargetTags) && slices.Equal(have.SourceTags, want.SourceTags) && slices.Equal(sorted(have), sorted(want)) &&
		len(have.DestinationRanges) == 0 && slices.EqualFunc(have.Allowed, want.Allowed, func(a, b *compute.FirewallAllowed) bool {
		return protocolName(a.IPProtocol) == protocolName(b.IPProtocol) && slices.Equal(a.Ports, b.Ports)
	})
}

func sourcesOf(rule *compute.Firewall) []netip.Prefix {
	var sources []netip.Prefix
	for _, text := range rule.SourceRanges {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			sources = append(sources, prefix)
		} else if addr, err := netip.ParseAddr(text); err == nil {
			sources = append(sources, netip.PrefixFrom(addr, addr.BitLen()))
		}
	}
	return sources
}

// openings are what any rule lets in, one protocol and range of ports at a time.
func openings(rule *compute.Firewall) []cloud.Rule {
	if rule.Disabled || rule.Direction != ingress {
		return nil
	}
	var opened []cloud.Rule
	for _, allowed := range rule.Allowed {
		protocols, ports := []string{protocolName(allowed.IPProtocol)}, allowed.Ports
		if protocols[0] == anyProtocol {
			protocols = []string{cluster.TCP, cluster.UDP, "icmp"}
		}
		if len(ports) == 0 {
			ports = []string{""}
		}
		for _, protocol := range protocols {
			for _, port := range ports {
				opened = append(opened, cloud.Rule{Name: rule.Name, Protocol: protocol, Port: port, Sources: sourcesOf(rule)})
			}
		}
	}
	return opened
}
