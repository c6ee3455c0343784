package gce

import (
	"path"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/k3yard/k3yard/internal/cloud"
)

// firewallsOf groups a project's rules, sorted by name, into one resource for each network and tag. Those of
// others count too: they open a machine that is given their tag, and they keep their network from being deleted.
func firewallsOf(rules []*compute.Firewall) cloud.Resources {
	groups := map[string][]*compute.Firewall{}
	for _, rule := range rules {
		tags := slices.Clone(rule.TargetTags)
		if f, own := firewallHaving(rule); own && !slices.Contains(tags, f.tag) {
			tags = append(tags, f.tag)
		}
		if len(rule.TargetTags) == 0 {
			tags = append(tags, "")
		}
		for _, tag := range tags {
			id := scopedID(path.Base(rule.Network), tag)
			groups[id] = append(groups[id], rule)
		}
	}
	var firewalls cloud.Resources
	for id, group := range groups {
		network, _ := splitID(id)
		firewalls = append(firewalls, fromRules(id, group, groups[scopedID(network, "")]))
	}
	return sortedByID(firewalls)
}

// fromRules is given the rules for a tag, and those of the network that name none.
func fromRules(id string, tagged, untagged []*compute.Firewall) cloud.Resource {
	network, tag := splitID(id)
	r := cloud.Resource{Kind: cloud.Firewall, ID: id, Name: tagged[0].Name, State: cloud.Available, Links: []cloud.Link{{NetworkID: network}}}
	whole, previous := false, ""
	for _, have := range tagged {
		f, own := firewallHaving(have)
		if own = own && f.tag == tag && (r.Owner == "" || r.Owner == f.owner); own {
			r.Name, r.Owner = tag, f.owner
		}
		switch rule, intact := f.read(have); {
		case own && have.Name == tag+insideSuffix && same(have, f.inside()):
			whole = true
		case !own || !intact || have.Name == tag+insideSuffix:
			if len(have.TargetTags) > 0 {
				r.OtherRules = append(r.OtherRules, openings(have)...)
			}
		case strings.TrimSuffix(have.Name, ipv6Suffix) == previous && sameTraffic(rule, r.Rules[len(r.Rules)-1]):
			last := &r.Rules[len(r.Rules)-1]
			last.Sources = append(last.Sources, rule.Sources...)
		default:
			r.Rules, previous = append(r.Rules, rule), have.Name
		}
	}
	if !whole {
		// Without the rule between the nodes it is not the firewall that was ordered, and so it is set anew.
		r.Rules = nil
	}
	for _, have := range untagged {
		// k3yard's machines have no service account.
		if r.Owner != "" && len(have.TargetServiceAccounts) == 0 {
			r.OtherRules = append(r.OtherRules, openings(have)...)
		}
	}
	return r
}

func sameTraffic(a, b cloud.Rule) bool {
	return a.Name == b.Name && a.Protocol == b.Protocol && a.Port == b.Port
}
