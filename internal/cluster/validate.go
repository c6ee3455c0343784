package cluster

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/crypto/ssh"
)

const (
	maxNameLength = 40
	maxHostname   = 63
	// MaxNetworkMembers is how many servers and load balancers a Hetzner network holds.
	MaxNetworkMembers = 100
	// MaxPlacementGroups is how many placement groups a Hetzner project holds.
	MaxPlacementGroups = 50
	// PlacementGroupSize is how many servers a spread placement group holds.
	PlacementGroupSize = 10
	maxPools           = 50
	maxHosts           = 250
)

var (
	namePattern   = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	notInName     = regexp.MustCompile(`[^a-z0-9]+`)
	serverCounts  = []int{1, 3, 5, 7}
	reservedNames = []string{"new"} // /clusters/new is the form
)

// Validate finds every problem that needs no catalogue, in a spec that has its defaults.
func (s *Spec) Validate() Problems {
	var ps Problems
	s.validateIdentity(&ps)
	s.validateSizes(&ps)
	s.validateKubernetes(&ps)
	s.validateCounts(&ps)
	s.validatePoolNames(&ps)
	s.validateCapabilities(&ps)
	s.validateSystems(&ps)
	s.validateHosts(&ps)
	for _, group := range s.Groups() {
		group.validate(&ps, s)
		s.validateAutoscale(&ps, group)
	}
	s.validateSomewhereToRun(&ps)
	s.validateNetwork(&ps)
	s.validateCNI(&ps)
	s.validateIngress(&ps)
	s.validateRegistries(&ps)
	s.Preparation.validate(&ps, "setup")
	s.validateSSHKeys(&ps)
	s.validateNamespaces(&ps)
	s.validateExpiry(&ps)
	s.validateUpkeep(&ps)
	s.validateSettings(&ps)
	s.validateAddons(&ps)
	s.validateRancher(&ps)
	// What is refused whole is not also wrong in its parts.
	var external Problems
	s.validateExternal(&external)
	return external.Merge(ps)
}

// CheckName holds a name to the rule for clusters, pools, accounts and teams.
func CheckName(ps *Problems, location, name string) bool {
	switch {
	case name == "":
		ps.Addf(location, "A name is required.")
	case utf8.RuneCountInString(name) > maxNameLength:
		ps.Addf(location, "The name has %d characters; the most is %d.", utf8.RuneCountInString(name), maxNameLength)
	case !namePattern.MatchString(name):
		advice := ""
		if tidy := strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-"); tidy != "" {
			advice = " Try " + Quote(tidy) + "."
		}
		ps.Addf(location, "Use lower-case letters, digits and hyphens, with no hyphen at either end.%s", advice)
	default:
		return true
	}
	return false
}

func (s *Spec) validateIdentity(ps *Problems) {
	if s.APIVersion != APIVersion {
		ps.Addf("apiVersion", "%s is not a known format. Use %s.", Quote(s.APIVersion), APIVersion)
	}
	if CheckName(ps, "name", s.Name) && slices.Contains(reservedNames, s.Name) {
		ps.Addf("name", "%q is reserved. Choose another name.", s.Name)
	}
	if can := s.Can(); can.LetterFirst && s.Name != "" && unicode.IsDigit(rune(s.Name[0])) {
		ps.Addf("name", "The name starts those of the machines, and on %s these start with a letter.", can.Title)
	}
	CheckName(ps, "team", s.Team)
	if s.Account == "" {
		ps.Addf("account", "Name the cloud account to build the cluster in.")
	} else {
		CheckName(ps, "account", s.Account)
	}
	if s.Provider != "" && !s.Provider.Known() {
		ps.Addf("provider", "%s is not a provider. Use %s, or leave it to the account.", Quote(string(s.Provider)), Either(ProviderNames()))
	}
	if s.Template != "" { // Only the server knows which templates exist.
		CheckName(ps, "template", s.Template)
	}
}

func (s *Spec) validateKubernetes(ps *Problems) {
	d, version := s.Kubernetes.Distribution, s.Kubernetes.Version
	if d == Kubeadm {
		return // validateExternal sees to it.
	}
	if d != K3s && d != RKE2 {
		ps.Addf("kubernetes.distribution", "%s is not a known distribution. Use k3s or rke2, or kubeadm for workers only.", Quote(string(d)))
		d = K3s
	}
	if _, pinned := d.ParseRelease(version); pinned || version == "" || channelPattern.MatchString(version) {
		return
	}
	switch other, exact := ParseVersion(version); {
	case !exact:
		ps.Addf("kubernetes.version", "%s is neither a channel (stable, latest, v1.36) nor a release (%s).", Quote(version), d.FirstBuild("v1.36.5"))
	case other.Distribution() == Kubeadm:
		ps.Addf("kubernetes.version", "A release of %s ends in its build number. Try %s.", d.Title(), d.FirstBuild(version))
	default:
		ps.Addf("kubernetes.version", "%s is a release of %s, and the cluster runs %s. Try %s.", other, other.Distribution().Title(), d.Title(), d.FirstBuild(other.Kubernetes()))
	}
}

// validateSizes bounds the lists that multiply one another once they meet a
// catalogue. It comes early, so that no flood of other problems crowds it out.
func (s *Spec) validateSizes(ps *Problems) bool {
	before := len(*ps)
	if len(s.Pools) > maxPools {
		ps.Addf("pools", "There are %d pools; the most is %d.", len(s.Pools), maxPools)
	}
	bound := func(path string, choices []string) {
		if len(choices) > maxChoices {
			ps.Addf(path, "There are %d choices; the most is %d.", len(choices), maxChoices)
		}
	}
	for _, group := range s.Groups() {
		bound(group.Path+".serverTypes", group.ServerTypes)
		if count := len(group.Hosts); count > maxHosts {
			ps.Addf(group.Path+".hosts", "There are %d hosts; the most is %d.", count, maxHosts)
		}
		bound(group.Path+".locations", group.Locations)
	}
	bound("network.nat.serverTypes", s.Network.NAT.ServerTypes)
	bound("network.nat.locations", s.Network.NAT.Locations)
	bound(balancersPath+".locations", s.Network.APIBalancers.Locations)
	bound("ingress.locations", s.Ingress.Locations)
	return len(*ps) == before
}

func (s *Spec) validateCounts(ps *Problems) {
	before := len(*ps)
	switch control := s.controlGroup(); {
	case s.External():
	case control.Size() == 0:
		ps.Addf(control.SizePath(), "A cluster needs a server. Use 1, 3, 5 or 7 servers, not 0.")
	case !slices.Contains(serverCounts, control.Size()):
		ps.Addf(control.SizePath(), "Use 1, 3, 5 or 7 servers, not %d: etcd needs a majority, so an even number adds no safety.", control.Size())
	}
	if s.Can().Network {
		s.validateMembers(ps, len(*ps) == before)
		return
	}
	for _, pool := range s.PoolGroups() {
		if len(pool.Hosts) == 0 && (pool.Size() < 0 || pool.Size() > maxHosts) {
			ps.Addf(pool.Path+".count", "Use 0 to %d nodes, not %d.", maxHosts, pool.Size())
		}
	}
}

func (s *Spec) validateMembers(ps *Problems, serversFine bool) {
	network := "a Hetzner network"
	if !s.Can().Routes {
		network = "a network of k3yard's"
	}
	largest, fine := s.controlGroup(), serversFine && s.validateSizes(new(Problems))
	for _, pool := range s.PoolGroups() {
		if pool.Size() < 0 || pool.Size() >= MaxNetworkMembers {
			ps.Addf(pool.Path+".count", "Use 0 to %d nodes, not %d: %s holds %d members.", MaxNetworkMembers-1, pool.Size(), network, MaxNetworkMembers)
		}
		fine = fine && pool.Size() >= 0 && pool.Most() < MaxNetworkMembers
		if pool.Most() >= largest.Most() {
			largest = pool
		}
	}
	if members := s.Members(); fine && members > MaxNetworkMembers {
		when := ""
		if len(s.AutoscaledGroups()) > 0 {
			when = " with every pool at its largest"
		}
		ps.Addf(largest.SizePath(), "The cluster would have %d servers and load balancers%s, and %s holds %d. Remove %s.",
			members, when, network, MaxNetworkMembers, Count(members-MaxNetworkMembers, "node"))
	}
}

func (s *Spec) validatePoolNames(ps *Problems) {
	seen := map[string]bool{}
	for _, pool := range s.PoolGroups() {
		location, suffix := pool.Path+".name", NodeSuffixLength
		if pool.Autoscale.On() {
			suffix = autoscaledSuffixLength
		}
		excess := len(NodeName(s.Name, strings.Repeat("0", IDLength), pool.Name, strings.Repeat("0", suffix))) - maxHostname
		switch {
		case !CheckName(ps, location, pool.Name):
		case pool.Name == ControlPool:
			ps.Addf(location, "%q is reserved for the control plane.", ControlPool)
		case pool.Name == NATPool && s.Network.NAT.On():
			ps.Addf(location, "%q is reserved for the NAT machine.", NATPool)
		case seen[pool.Name]:
			ps.Addf(location, "Another pool is already named %q.", pool.Name)
		case excess > 0 && !s.Can().Inventory && len(s.Name) <= maxNameLength:
			ps.Addf(location, "Host names hold the cluster's and the pool's name, and may have %d characters. Shorten one of the two by %d.", maxHostname, excess)
		}
		seen[pool.Name] = true
	}
}

func (s *Spec) validateSSHKeys(ps *Problems) {
	for i, line := range s.SSHKeys {
		_, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		// The text is never echoed: it may be a private key pasted by mistake.
		switch location := item("sshKeys", i); {
		case strings.Contains(line, "PRIVATE KEY"):
			ps.Addf(location, "This is a private key. Give the public one, from the file that ends in .pub.")
		case err != nil:
			ps.Addf(location, `This is not an SSH public key. Give the content of a .pub file, such as "ssh-ed25519 AAAA… name".`)
		case strings.ContainsAny(line, "\r\n"):
			ps.Addf(location, "Give each key as an item of its own.")
		case strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\t' }):
			ps.Addf(location, "The key's comment holds an invisible character. Remove the comment.")
		case len(options) > 0:
			ps.Addf(location, "Give the key without options in front of it.")
		}
	}
}
