package importer

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

// convertFirewall comes after the arguments, one of which can move the node ports.
func (c *converter) convertFirewall() {
	c.convertNodePorts()
	for _, rule := range c.file.get("networking.allowed_networks.custom_firewall_rules").records() {
		c.convertRule(rule)
	}
}

func (c *converter) convertNodePorts() {
	switchAt, rangeAt := c.file.get("networking.node_port_firewall_enabled"), c.file.get("networking.node_port_range")
	rangeAt.reason = "The node ports are closed."
	// What is written there and cannot be read opens nothing.
	if !c.flag(switchAt, c.release >= firstV2 && !switchAt.present() && !switchAt.obscured) {
		return
	}
	if c.spec.Network.NAT.On() {
		return // They never had an address to be open on.
	}
	ports, at, everyone := "30000-32767", switchAt.or(rangeAt), []string{anyIPv4, anyIPv6}
	if rangeAt.present() {
		if ports = c.text(rangeAt); ports == "" {
			return
		}
	}
	// allow.nodePorts follows the range that Services use, and so would open other ports than the file did.
	where := "network.allow.nodePorts"
	open := func(s *cluster.Spec) { s.Network.Allow.NodePorts = everyone }
	if ports != new(c.spec.WithDefaults()).NodePorts().String() {
		where = "the two network.rules"
		open = func(s *cluster.Spec) {
			for _, protocol := range []string{cluster.TCP, cluster.UDP} {
				s.Network.Rules = append(s.Network.Rules, cluster.FirewallRule{Protocol: protocol, Port: ports, From: everyone, Description: "Node ports"})
			}
		}
	}
	if c.apply(at, open) {
		c.warn(at, "hetzner-k3s %s opens the node ports, %s, to everyone, and so does the spec, by TCP and UDP. Load balancers do not need that: remove %s to close them.", c.release, ports, where)
	}
}

func (c *converter) convertRule(e *entry) {
	// A key that cannot be read must not fall back to its default, which may open more.
	read := func(key, otherwise string) string {
		if at := e.get(key); at.present() {
			return c.word(at)
		}
		return otherwise
	}
	direction, rule := read("direction", "in"), cluster.FirewallRule{Protocol: read("protocol", cluster.TCP), Port: read("port", "any")}
	refusal := ""
	switch {
	case direction == "out":
		refusal = "k3yard's firewall has no outbound rules. The nodes may connect anywhere, which this rule prevented."
	case direction != "in" || rule.Protocol == "" || rule.Port == "":
		refusal = "its direction, protocol or port cannot be read."
	case c.spec.Network.NAT.On():
		refusal = "the nodes have no public address, so it would open the NAT machine."
	}
	if refusal != "" {
		e.taken = true
		c.warn(e, "The rule is left out: %s", refusal)
		return
	}
	if rule.Port == "any" {
		if rule.Port = ""; rule.Protocol == cluster.TCP || rule.Protocol == cluster.UDP {
			rule.Port = "1-65535"
		}
	}
	e.leave("An inbound rule has no destinations.", "destination_ips")
	joins := sameRule(&c.spec, rule) >= 0
	if rule.From = c.ranges(e.get("source_ips")); !c.apply(e, func(s *cluster.Spec) { addRule(s, rule) }) {
		e.taken = true
		return
	}
	if joins {
		e.leave("The rule's sources join those of an earlier rule for the same port.", "description")
		return
	}
	c.applyText(e.get("description"), func(s *cluster.Spec, text string) { s.Network.Rules[sameRule(s, rule)].Description = text })
}

func sameRule(s *cluster.Spec, rule cluster.FirewallRule) int {
	return slices.IndexFunc(s.Network.Rules, func(other cluster.FirewallRule) bool {
		return other.Protocol == rule.Protocol && other.Port == rule.Port
	})
}

// addRule joins the rules for one port, of which a spec has only one.
func addRule(s *cluster.Spec, rule cluster.FirewallRule) {
	at := sameRule(s, rule)
	if at < 0 {
		s.Network.Rules = append(s.Network.Rules, rule)
		return
	}
	for _, source := range rule.From {
		if same := &s.Network.Rules[at]; !slices.Contains(same.From, source) {
			same.From = append(same.From, source)
		}
	}
}
