package azure

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	anything           = "*"
	mostRules          = 1000
	longestDescription = 140
	lowestPriority     = 100
	highestPriority    = 4096
)

var (
	ruleName      = namePattern(80)
	ruleProtocols = []string{"Tcp", "Udp", "Icmp", "Esp", "Ah", anything}
	serviceTags   = []string{anything, "Internet", "VirtualNetwork"}
)

type firewall struct {
	Rules []document[rule]
}

type rule struct {
	Description string   `json:"description,omitempty"`
	Priority    int      `json:"priority"`
	Direction   string   `json:"direction"`
	Access      string   `json:"access"`
	Protocol    string   `json:"protocol"`
	Source      string   `json:"sourceAddressPrefix,omitempty"`
	Sources     []string `json:"sourceAddressPrefixes"`
	SourcePort  string   `json:"sourcePortRange"`
	Destination string   `json:"destinationAddressPrefix"`
	Port        string   `json:"destinationPortRange,omitempty"`
	Ports       []string `json:"destinationPortRanges"`
}

type firewallProperties struct {
	provisioning
	Rules      []document[rule] `json:"securityRules"`
	Interfaces []link           `json:"networkInterfaces,omitempty"`
}

func firewallKind() kind {
	return kind{
		name: firewallType, version: networkVersion, validName: namePattern(80), put: putFirewall, show: showFirewall,
		inUse: refuseWhileUsed(http.StatusBadRequest, "InUseNetworkSecurityGroupCannotBeDeleted"),
	}
}

func putFirewall(q *request, r *resource) (action, *problem) {
	body, bad := read[firewallProperties](q, r)
	if bad != nil {
		return "", bad
	}
	rules := body.Properties.Rules
	if len(rules) > mostRules {
		return "", invalid("SecurityRuleCountLimitReached", "A security group holds %d rules.", mostRules)
	}
	for i, asked := range rules {
		if bad := asked.Properties.check(asked.Name); bad != nil {
			return "", bad
		}
		for _, earlier := range rules[:i] {
			if strings.EqualFold(earlier.Name, asked.Name) ||
				earlier.Properties.Priority == asked.Properties.Priority && earlier.Properties.Direction == asked.Properties.Direction {
				return "", invalid("SecurityRuleConflict", "The rules %s and %s have the same name, or priority and direction.", earlier.Name, asked.Name)
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b document[rule]) int { return cmp.Compare(a.Properties.Priority, b.Properties.Priority) })
	r.Firewall = &firewall{rules}
	return update, nil
}

func (r rule) check(name string) *problem {
	switch {
	case !ruleName.MatchString(name):
		return invalid("InvalidResourceName", "The rule name '%s' is invalid.", name)
	case utf8.RuneCountInString(r.Description) > longestDescription:
		return invalid("SecurityRuleDescriptionTooLong", "The description of %s has more than %d characters.", name, longestDescription)
	case r.Priority < lowestPriority || r.Priority > highestPriority:
		return invalid("SecurityRuleInvalidPriority", "The priority of %s is not between %d and %d.", name, lowestPriority, highestPriority)
	case !slices.Contains(ruleProtocols, r.Protocol) || r.Access != "Allow" && r.Access != "Deny" || r.Direction != "Inbound" && r.Direction != "Outbound":
		return invalid("InvalidRequestFormat", "The rule %s has an unknown protocol, access or direction.", name)
	case (r.Source == "") == (len(r.Sources) == 0) || (r.Port == "") == (len(r.Ports) == 0) || r.SourcePort == "" || r.Destination == "":
		return invalid("SecurityRuleParametersMissing", "The rule %s must give its sources, destination and ports, each in one way.", name)
	case r.Destination != anything || r.SourcePort != anything:
		return invalid("NotSimulated", "A rule in the sandbox has any destination and any source port.")
	}
	for _, text := range either(r.Port, r.Ports) {
		if _, _, valid := parsePorts(text); !valid || r.Protocol == "Icmp" && text != anything {
			return invalid("SecurityRuleInvalidPortRange", "The rule %s has the invalid port range '%s'.", name, text)
		}
	}
	if slices.Contains(serviceTags, r.Source) {
		return nil
	}
	var seen []netip.Prefix
	for _, text := range either(r.Source, r.Sources) {
		switch source, valid := parseSource(text); {
		case !valid:
			return invalid("SecurityRuleInvalidAddressPrefix", "The rule %s has the invalid address prefix '%s'.", name, text)
		case len(seen) > 0 && seen[0].Addr().Is4() != source.Addr().Is4():
			return invalid("ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies", "The rule %s mixes IPv4 and IPv6.", name)
		case slices.ContainsFunc(seen, source.Overlaps):
			return invalid("OverlappingSubnetsNotPermittedInSecurityRule", "The rule %s has overlapping address prefixes.", name)
		default:
			seen = append(seen, source)
		}
	}
	return nil
}

func either(one string, many []string) []string {
	if one != "" {
		return []string{one}
	}
	return many
}

func parsePorts(text string) (low, high uint64, valid bool) {
	if text == anything {
		text = "0-65535"
	}
	from, to, ranged := strings.Cut(text, "-")
	if !ranged {
		to = from
	}
	low, lowErr := strconv.ParseUint(from, 10, 16)
	high, highErr := strconv.ParseUint(to, 10, 16)
	return low, high, lowErr == nil && highErr == nil && low <= high
}

func parseSource(text string) (netip.Prefix, bool) {
	if single, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(single, single.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil && prefix == prefix.Masked()
}

func showFirewall(q *request, r *resource) json.RawMessage {
	properties := firewallProperties{provisioning: provisioning{r.State}, Rules: r.Firewall.Rules}
	for _, user := range q.sub.usersOf(r) {
		properties.Interfaces = append(properties.Interfaces, link{user.ID})
	}
	return encode(documentOf(r, properties))
}

// Admits implements standin.Model. Where no rule says otherwise, only the machine's own network is let in.
func (s *state) Admits(flow standin.Flow) bool {
	for _, sub := range s.Subscriptions {
		vm := sub.first(func(r *resource) bool { return r.Machine != nil && r.Machine.ID == flow.To })
		if vm == nil {
			continue
		}
		if group := sub.Resources[sub.Resources[vm.Machine.Interface].Interface.Firewall]; group != nil {
			if i := slices.IndexFunc(group.Firewall.Rules, func(r document[rule]) bool { return r.Properties.covers(flow) }); i >= 0 {
				return group.Firewall.Rules[i].Properties.Access == "Allow"
			}
		}
		return flow.From != 0
	}
	return false
}

func (r rule) covers(flow standin.Flow) bool {
	from := r.Source == anything || r.Source == "Internet" && flow.From == 0 || r.Source == "VirtualNetwork" && flow.From != 0 ||
		slices.ContainsFunc(either(r.Source, r.Sources), func(text string) bool {
			source, _ := parseSource(text)
			return source.Contains(flow.Source)
		})
	to := slices.ContainsFunc(either(r.Port, r.Ports), func(text string) bool {
		low, high, _ := parsePorts(text)
		return low <= uint64(flow.Port) && uint64(flow.Port) <= high
	})
	return r.Direction == "Inbound" && (r.Protocol == anything || strings.EqualFold(r.Protocol, flow.Protocol)) && from && to
}
