package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Rules is what the firewall lets in. Everything between nodes, and from the
// load balancer, travels on the private network, which firewalls do not touch.
func Rules(c *cluster.Cluster) []cloud.Rule { return rulesFor(&c.Spec, c.Fronted()) }

func rulesFor(spec *cluster.Spec, fronted bool) []cloud.Rule {
	allow, anyone := spec.Network.Allow, prefixes([]string{"0.0.0.0/0", "::/0"})
	rules := []cloud.Rule{
		{Name: "SSH", Protocol: cluster.TCP, Port: strconv.Itoa(cluster.SSHPort), Sources: prefixes(allow.SSH)},
		{Name: "ICMP", Protocol: "icmp", Sources: anyone},
	}
	if !fronted && len(allow.API) > 0 && !spec.Network.NAT.On() {
		rules = append(rules, cloud.Rule{Name: "Kubernetes API", Protocol: cluster.TCP, Port: strconv.Itoa(cluster.APIPort), Sources: prefixes(allow.API)})
	}
	if spec.Ingress.On() && !spec.IngressBalanced() && !spec.Network.NAT.On() {
		for _, port := range []string{"80", "443"} {
			rules = append(rules, cloud.Rule{Name: "Ingress", Protocol: cluster.TCP, Port: port, Sources: anyone})
		}
	}
	if len(allow.NodePorts) > 0 {
		for _, protocol := range []string{cluster.TCP, cluster.UDP} {
			rules = append(rules, cloud.Rule{Name: "Node ports", Protocol: protocol, Port: spec.NodePorts().String(), Sources: prefixes(allow.NodePorts)})
		}
	}
	rules = append(rules, peerRules(spec)...)
	for _, rule := range spec.Network.Rules {
		further := cloud.Rule{Name: cmp.Or(rule.Description, "A rule of the spec"), Protocol: rule.Protocol, Port: rule.Port, Sources: prefixes(rule.From)}
		// Hetzner refuses all the rules if two are alike down to their descriptions.
		if !slices.ContainsFunc(rules, func(own cloud.Rule) bool { return sameRules([]cloud.Rule{own}, []cloud.Rule{further}) }) {
			rules = append(rules, further)
		}
	}
	return rules
}

func prefixes(ranges []string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(ranges))
	for i, text := range ranges {
		parsed[i], _ = netip.ParsePrefix(text)
	}
	return parsed
}

func sameRules(have, want []cloud.Rule) bool {
	canonical := func(rules []cloud.Rule) []string {
		var lines []string
		for _, r := range rules {
			lines = append(lines, fmt.Sprintln(r.Name, r.Protocol, r.Port, slices.SortedFunc(slices.Values(r.Sources), netip.Prefix.Compare)))
		}
		return slices.Sorted(slices.Values(lines))
	}
	return slices.Equal(canonical(have), canonical(want))
}

func covers(allowed []string, source netip.Prefix) bool {
	return slices.ContainsFunc(prefixes(allowed), func(p netip.Prefix) bool { return p.Contains(source.Addr()) && p.Bits() <= source.Bits() })
}

// checkNoLockOut refuses an SSH allow-list without the address from which k3yard reaches a server now. With
// no server in reach that address may be the old one, and the edit the very cure, so nothing is refused then.
func checkNoLockOut(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec) {
	entrances := c.RunningServers()
	if c.Spec.External() {
		entrances = c.Nodes
	}
	if c.Spec.Network.NAT.On() {
		if entrances = nil; c.NAT != nil {
			entrances = []cluster.Node{*c.NAT}
		}
	}
	for _, n := range entrances {
		own := netip.PrefixFrom(n.Checkup.SeenFrom, n.Checkup.SeenFrom.BitLen())
		if n.Phase == cluster.NodeReady && covers(c.Spec.Network.Allow.SSH, own) && !covers(next.Network.Allow.SSH, own) {
			ps.Addf("network.allow.ssh", "k3yard reaches the nodes from %s, and this list would lock it out. Add that address. "+
				"If k3yard has moved, retry the cluster first, so that it looks again.", own.Addr())
			return
		}
	}
}

// openings names the rules of others, in any firewall of a node, that let in more than an allow-list says.
func (s situation) openings() []string {
	var inForce []string
	for _, n := range s.members() {
		machine, _ := s.machine(n)
		inForce = union(inForce, machine.FirewallIDs)
	}
	var warnings []string
	for _, firewall := range s.Cloud.Resources.Where(func(r cloud.Resource) bool { return r.Kind == cloud.Firewall && slices.Contains(inForce, r.ID) }) {
		for _, list := range []struct {
			what, key string
			port      int
			allowed   []string
		}{
			{"SSH", "network.allow.ssh", cluster.SSHPort, s.Spec.Network.Allow.SSH},
			{"The Kubernetes API", "network.allow.api", cluster.APIPort, s.Spec.Network.Allow.API},
		} {
			if source, wider := widerThan(list.allowed, list.port, firewall.OtherRules); wider && !cluster.Open(list.allowed) {
				warnings = append(warnings, fmt.Sprintf("%s is not as restricted as %s says: a rule that k3yard did not make, in firewall %s, lets in %s.",
					list.what, list.key, firewall.Name, source))
			}
		}
	}
	return warnings
}

// widerThan finds the widest source beyond the list, so that a narrow one does not hide that the port is open to everyone.
func widerThan(allowed []string, port int, rules []cloud.Rule) (widest netip.Prefix, found bool) {
	for _, rule := range rules {
		// Anything but a number or a range, such as "any", stands for every port.
		if ports, numeric := cluster.ParsePorts(rule.Port); rule.Protocol != cluster.TCP || numeric && !ports.Holds(port) {
			continue
		}
		for _, source := range rule.Sources {
			if !covers(allowed, source) && (!found || source.Bits() < widest.Bits()) {
				widest, found = source, true
			}
		}
	}
	return widest, found
}
