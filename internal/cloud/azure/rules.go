package azure

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	anything = "*"
	// firstPriority leaves room for rules that are meant to come before k3yard's.
	firstPriority = 1000
)

// ownRuleName numbers a rule, and the pieces that it has been cut into.
var ownRuleName = regexp.MustCompile(`^k3yard-(\d+)-\d+$`)

var anywhere = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}

var protocols = map[string]armnetwork.SecurityRuleProtocol{
	cluster.TCP: armnetwork.SecurityRuleProtocolTCP, cluster.UDP: armnetwork.SecurityRuleProtocolUDP,
	"icmp": armnetwork.SecurityRuleProtocolIcmp, "esp": armnetwork.SecurityRuleProtocolEsp,
}

func isOwnRule(rule *armnetwork.SecurityRule) bool { return ownRuleName.MatchString(value(rule.Name)) }

// toRules goes round the priorities that the rules of others hold.
func toRules(rules []cloud.Rule, others []*armnetwork.SecurityRule) ([]*armnetwork.SecurityRule, error) {
	var made []*armnetwork.SecurityRule
	priority := int32(firstPriority)
	taken := func(other *armnetwork.SecurityRule) bool { return value(value(other.Properties).Priority) == priority }
	for i, rule := range rules {
		protocol, carried := protocols[rule.Protocol]
		if !carried {
			return nil, fmt.Errorf("%w: Azure's networks do not carry %s", cloud.ErrRefused, rule.Protocol)
		}
		for j, sources := range separate(rule.Sources) {
			for slices.ContainsFunc(others, taken) {
				priority++
			}
			properties := &armnetwork.SecurityRulePropertiesFormat{
				Description: &rule.Name, Priority: new(priority), Protocol: &protocol,
				Access: new(armnetwork.SecurityRuleAccessAllow), Direction: new(armnetwork.SecurityRuleDirectionInbound),
				SourcePortRange: new(anything), DestinationAddressPrefix: new(anything), DestinationPortRange: new(cmp.Or(rule.Port, anything)),
			}
			if everyone(sources) {
				properties.SourceAddressPrefix, sources = new(anything), nil
			}
			for _, source := range sources {
				properties.SourceAddressPrefixes = append(properties.SourceAddressPrefixes, new(source.String()))
			}
			made = append(made, &armnetwork.SecurityRule{Name: new(fmt.Sprintf("k3yard-%d-%d", i+1, j+1)), Properties: properties})
			priority++
		}
	}
	return made, nil
}

func everyone(sources []netip.Prefix) bool {
	return slices.Equal(slices.SortedFunc(slices.Values(sources), netip.Prefix.Compare), anywhere)
}

// separate sorts ranges into lists that one rule can hold: everyone, or ranges of one family without overlap.
func separate(sources []netip.Prefix) [][]netip.Prefix {
	if everyone(sources) {
		return [][]netip.Prefix{sources}
	}
	var lists [][]netip.Prefix
	for _, source := range sources {
		i := slices.IndexFunc(lists, func(list []netip.Prefix) bool {
			return list[0].Addr().Is4() == source.Addr().Is4() && !slices.ContainsFunc(list, source.Overlaps)
		})
		if i < 0 {
			i, lists = len(lists), append(lists, nil)
		}
		lists[i] = append(lists[i], source)
	}
	return lists
}

// fromRules joins the pieces of k3yard's rules again, and spells out what the others let in.
func fromRules(rules []*armnetwork.SecurityRule) (own, others []cloud.Rule) {
	type identity struct{ number, name, protocol, port string }
	joined := map[identity]int{}
	rules = slices.SortedFunc(slices.Values(rules), func(a, b *armnetwork.SecurityRule) int {
		return cmp.Compare(value(value(a.Properties).Priority), value(value(b.Properties).Priority))
	})
	for _, rule := range rules {
		properties := value(rule.Properties)
		number := ownRuleName.FindStringSubmatch(value(rule.Name))
		if number == nil {
			others = append(others, openings(value(rule.Name), properties)...)
			continue
		}
		id := identity{number[1], value(properties.Description), protocolOf(properties), strings.Join(portsOf(properties), ",")}
		if id.port == anything && id.protocol != cluster.TCP && id.protocol != cluster.UDP {
			id.port = ""
		}
		sources, exact := sourcesOf(properties)
		if !exact || !letsIn(properties) || value(properties.SourcePortRange) != anything || value(properties.DestinationAddressPrefix) != anything {
			// No order has such a name, so the rule is written anew.
			id.name += "\n(altered)"
		}
		if _, seen := joined[id]; !seen {
			joined[id], own = len(own), append(own, cloud.Rule{Name: id.name, Protocol: id.protocol, Port: id.port})
		}
		own[joined[id]].Sources = append(own[joined[id]].Sources, sources...)
	}
	return own, others
}

func openings(name string, rule armnetwork.SecurityRulePropertiesFormat) []cloud.Rule {
	if !letsIn(rule) {
		return nil
	}
	covered := []string{protocolOf(rule)}
	if covered[0] == anything {
		covered = []string{cluster.TCP, cluster.UDP}
	}
	sources, _ := sourcesOf(rule)
	var open []cloud.Rule
	for _, protocol := range covered {
		for _, port := range portsOf(rule) {
			open = append(open, cloud.Rule{Name: name, Protocol: protocol, Port: port, Sources: sources})
		}
	}
	return open
}

func letsIn(rule armnetwork.SecurityRulePropertiesFormat) bool {
	return value(rule.Access) == armnetwork.SecurityRuleAccessAllow && value(rule.Direction) == armnetwork.SecurityRuleDirectionInbound
}

func protocolOf(rule armnetwork.SecurityRulePropertiesFormat) string {
	return strings.ToLower(string(value(rule.Protocol)))
}

func portsOf(rule armnetwork.SecurityRulePropertiesFormat) []string {
	return oneOrMany(rule.DestinationPortRange, rule.DestinationPortRanges)
}

// sourcesOf is exact unless there is a service tag, of which it knows only the one for the internet.
func sourcesOf(rule armnetwork.SecurityRulePropertiesFormat) (sources []netip.Prefix, exact bool) {
	exact = true
	for _, text := range oneOrMany(rule.SourceAddressPrefix, rule.SourceAddressPrefixes) {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			sources = append(sources, prefix)
		} else if address, err := netip.ParseAddr(text); err == nil {
			sources = append(sources, netip.PrefixFrom(address, address.BitLen()))
		} else {
			exact = exact && text == anything
		}
		if text == anything || strings.EqualFold(text, "Internet") {
			sources = append(sources, anywhere...)
		}
	}
	return sources, exact
}
