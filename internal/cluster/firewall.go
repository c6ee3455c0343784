package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// SSHPort is where an ordered machine's SSH server listens.
	SSHPort = 22

	// maxRules leaves room, in a Hetzner firewall's 50, for k3yard's own and a few by hand.
	maxRules = 40
	// maxSources is how many ranges all rules of a Hetzner firewall hold together. k3yard's rule for ICMP takes two.
	maxSources       = 500 - 2
	maxDescription   = 100
	defaultNodePorts = "30000-32767"
)

// The protocols that have ports.
const (
	TCP = "tcp"
	UDP = "udp"
)

var ruleProtocols = []string{TCP, UDP, "esp", "gre"}

// FirewallRule lets further traffic in to every node's public interface, or else to the NAT machine's.
type FirewallRule struct {
	Protocol string `json:"protocol,omitempty" yaml:"protocol,omitempty"`
	// Port is one port, or a range such as 8000-8100.
	Port        string   `json:"port,omitempty" yaml:"port,omitempty"`
	From        []string `json:"from,omitempty" yaml:"from,omitempty,flow"`
	Description string   `json:"description,omitempty" yaml:"description,omitempty"`
}

// Ports is a range of ports, both ends included.
type Ports struct{ First, Last int }

// ParsePorts reads one port or a range.
func ParsePorts(text string) (Ports, bool) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.ParseUint(first, 10, 16)
	to, toErr := strconv.ParseUint(last, 10, 16)
	return Ports{int(from), int(to)}, fromErr == nil && toErr == nil && 0 < from && from <= to
}

// Holds reports whether a port is in the range.
func (p Ports) Holds(port int) bool { return p.First <= port && port <= p.Last }

func (p Ports) String() string {
	if p.First == p.Last {
		return strconv.Itoa(p.First)
	}
	return fmt.Sprintf("%d-%d", p.First, p.Last)
}

// NodePorts is the range from which Services take their node ports.
func (s *Spec) NodePorts() Ports {
	settings := s.SettingsOf(s.controlGroup())
	text := strings.Join(settings["service-node-port-range"], "")
	for _, argument := range settings["kube-apiserver-arg"] {
		if value, ok := strings.CutPrefix(argument, "service-node-port-range="); ok {
			text = value
		}
	}
	ports, _ := ParsePorts(cmp.Or(text, defaultNodePorts))
	return ports
}

// tidy also reads "443/tcp" and "8000:8100", as other tools write them.
func (r *FirewallRule) tidy() {
	port, protocol, _ := strings.Cut(strings.NewReplacer(" ", "", ":", "-", "–", "-").Replace(keyword(r.Port)), "/")
	if r.Protocol = keyword(r.Protocol); r.Protocol == "" || protocol == "" || protocol == r.Protocol {
		r.Protocol, r.Port = cmp.Or(r.Protocol, protocol, TCP), port
	}
	if ports, ok := ParsePorts(r.Port); ok {
		r.Port = ports.String()
	}
	r.From, r.Description = tidyRanges(r.From), strings.TrimSpace(r.Description)
}

type closedPort struct {
	protocol string
	port     int
	why      string
}

// closedPorts are those that no further rule may open: it would make an allow-list untrue, or expose the cluster's insides.
var closedPorts = []closedPort{
	{TCP, SSHPort, "SSH, whose sources are network.allow.ssh"},
	{TCP, APIPort, "the Kubernetes API, whose sources are network.allow.api"},
	{TCP, 2379, "etcd"}, {TCP, 2380, "etcd"}, {TCP, 10250, "the kubelet"},
	{UDP, 8472, "the pods' tunnel, which asks nobody who they are"},
}

// closedRKE2Ports are closed besides.
var closedRKE2Ports = []closedPort{
	{TCP, rke2JoinPort, "RKE2's supervisor, where nodes join"},
	{TCP, 2381, "etcd's metrics"}, {TCP, 5473, "Calico's Typha"},
	{UDP, 4789, "the pods' tunnel, which asks nobody who they are"},
}

func (s *Spec) closedPortIn(protocol string, ports Ports) string {
	all := closedPorts
	if s.Distribution() == RKE2 {
		all = slices.Concat(all, closedRKE2Ports)
	}
	for _, closed := range all {
		if closed.protocol == protocol && ports.Holds(closed.port) {
			return fmt.Sprintf("%s port %d: %s", strings.ToUpper(protocol), closed.port, closed.why)
		}
	}
	return ""
}

func (s *Spec) validateFirewall(ps *Problems) {
	network := s.Network
	validateSources(ps, "network.allow.nodePorts", network.Allow.NodePorts)
	switch ports := s.NodePorts(); {
	case len(network.Allow.NodePorts) == 0:
	case ports.First == 0 || ports.Last < ports.First:
		ps.Addf("network.allow.nodePorts", "Write service-node-port-range as a range such as %s, so that the firewall can follow it.", defaultNodePorts)
	case cmp.Or(s.closedPortIn(TCP, ports), s.closedPortIn(UDP, ports)) != "":
		ps.Addf("network.allow.nodePorts", "The node ports, %s, would open %s. Narrow service-node-port-range.", ports, cmp.Or(s.closedPortIn(TCP, ports), s.closedPortIn(UDP, ports)))
	}
	if len(network.Rules) > maxRules {
		ps.Addf("network.rules", "There are %d rules; the most is %d.", len(network.Rules), maxRules)
		return
	}
	sources := len(network.Allow.SSH) + len(network.Allow.API) + 2*len(network.Allow.NodePorts) + len(PeerPorts())*len(network.Allow.Peers)
	for i, rule := range network.Rules {
		path := item("network.rules", i)
		if slices.ContainsFunc(network.Rules[:i], func(earlier FirewallRule) bool { return earlier.Protocol == rule.Protocol && earlier.Port == rule.Port }) {
			ps.Addf(path, "An earlier rule has the same protocol and port. Put all their sources into one.")
		}
		s.validateRule(ps, path, rule)
		sources += len(rule.From)
	}
	if sources > maxSources && len(*ps) == 0 {
		ps.Addf("network.rules", "The rules and allow-lists have %d ranges, counting those for node ports twice; the most is %d.", sources, maxSources)
	}
}

func (s *Spec) validateRule(ps *Problems, path string, r FirewallRule) {
	ports, valid := ParsePorts(r.Port)
	switch hasPorts := r.Protocol == TCP || r.Protocol == UDP; {
	case r.Protocol == "icmp":
		ps.Addf(path+".protocol", "ICMP is always let in.")
	case r.Protocol == "gre" && s.Can().DropsGRE:
		ps.Addf(path+".protocol", "The networks of %s do not carry GRE.", s.Can().Title)
	case !slices.Contains(ruleProtocols, r.Protocol):
		ps.Addf(path+".protocol", "Use %s, not %s.", Either(ruleProtocols), Quote(r.Protocol))
	case !hasPorts && r.Port != "":
		ps.Addf(path+".port", "%s has no ports.", r.Protocol)
	case hasPorts && !valid:
		ps.Addf(path+".port", "Give a port such as 443 or a range such as 8000-8100, not %s.", Quote(r.Port))
	case s.closedPortIn(r.Protocol, ports) != "":
		ps.Addf(path+".port", "This would open %s.", s.closedPortIn(r.Protocol, ports))
	}
	if validateSources(ps, path+".from", r.From) && len(r.From) == 0 {
		ps.Addf(path+".from", "List who may connect. %s and %s stand for everyone.", anyIPv4, anyIPv6)
	}
	if utf8.RuneCountInString(r.Description) > maxDescription || !isOneLine(r.Description) {
		ps.Addf(path+".description", "Give one line of up to %d characters.", maxDescription)
	}
}

func (s *Spec) validateAllowLists(ps *Problems) {
	validateAllowList(ps, "network.allow.ssh", s.Network.Allow.SSH, "k3yard itself reaches the nodes over SSH")
	if !s.External() {
		s.validateAPIAccess(ps)
	}
	s.validateFirewall(ps)
}

func validateAllowList(ps *Problems, path string, allowed []string, whyNeeded string) {
	if validateSources(ps, path, allowed) && !slices.ContainsFunc(allowed, func(text string) bool { return !strings.Contains(text, ":") }) {
		ps.Addf(path, "List at least one IPv4 range: %s.", whyNeeded)
	}
}

func validateSources(ps *Problems, path string, sources []string) bool {
	before := len(*ps)
	if len(sources) > maxAllowed {
		ps.Addf(path, "There are %d ranges; the most is %d.", len(sources), maxAllowed)
		return false
	}
	for i, text := range sources {
		if _, ok := parseRange(ps, item(path, i), text); ok && slices.Contains(sources[:i], text) {
			ps.Addf(item(path, i), "%s is listed twice.", text)
		}
	}
	return len(*ps) == before
}
