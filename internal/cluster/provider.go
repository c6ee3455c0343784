package cluster

import (
	"cmp"
	"slices"
	"time"
)

// ProviderName names a source of machines.
type ProviderName string

// The providers.
const (
	Hetzner ProviderName = "hetzner"
	Hosts   ProviderName = "hosts"
	Azure   ProviderName = "azure"
	GCE     ProviderName = "gce"
)

// Capabilities are what a provider can do. Validation, the planner and the form go by these, and never by its name.
type Capabilities struct {
	Name  ProviderName
	Title string
	// Inventory says that its machines exist already, and are lent to a cluster and given back.
	// They have no type, location, image or price, get no user data, and keep their host keys.
	Inventory bool
	// Network says that each cluster gets a private network and a firewall, and MTU is the largest packet that the network carries.
	Network bool
	MTU     int
	// NetworkFirst says that the firewall can be made only once the network is there.
	NetworkFirst bool
	// Routes says that k3yard can address and route the network, which is a second interface that it sets up on each machine.
	// Ranges for each role, a NAT machine and native routes need that.
	Routes bool
	// ExistingNetwork says that a spec can name a network of the user's, and Subnetworks that it then names a subnetwork too.
	ExistingNetwork, Subnetworks bool
	// PlacementGroups says that machines are spread over physical hosts, and KeyResource that the project holds the cluster's SSH key.
	PlacementGroups, KeyResource bool
	// LeastDiskGB is zero unless a spec can choose the size of a machine's disk.
	LeastDiskGB int
	// Regions says that an account names the regions that it builds in. The first is the default.
	Regions bool
	// Groups says that a resource group holds each cluster, and Tags that firewall rules find its machines by a network tag.
	// Either is named by the cluster's prefix.
	Groups, Tags bool
	// Windows says that a pool can run it.
	Windows bool
	// DropsGRE says that its networks do not carry that protocol, so that no rule can let it in.
	DropsGRE bool
	// AddressMoves says that a machine can have another public address after it was switched off.
	AddressMoves bool
	// LetterFirst says that no name may start with a digit.
	LetterFirst bool
	// FamilyQuotas says that each family of types has a quota of its own.
	FamilyQuotas bool
	// ExtraOrderTime and ExtraDeleteTime are added to the deadlines of ordering a machine and of deleting anything.
	ExtraOrderTime, ExtraDeleteTime time.Duration
	// User is whom k3yard and people sign in as on an ordered machine.
	User string
	// Balancer says that several servers get a load balancer.
	Balancer bool
	// Controllers says that Hetzner's cloud controller and CSI driver can run.
	Controllers bool
	IPv6        bool
	// Console is where people look at what it has made.
	Console string
	Advice  Advice
}

// Advice says what a person can do about a machine that presents an unknown host key, that refuses the sign-in, or that fails otherwise.
type Advice struct{ HostKey, SignIn, Machine string }

func adviceOnOrdered(user string) Advice {
	return Advice{
		HostKey: "k3yard sends nothing to a machine that it cannot recognise. Replace the machine.",
		SignIn:  "Put the cluster's key back into " + user + "'s authorized_keys and retry, or replace the machine.",
		Machine: "Retry, or replace the machine.",
	}
}

// The users of the images.
const (
	RootUser   = "root"
	ubuntuUser = "ubuntu"
)

var providers = []Capabilities{
	{
		Name: Hetzner, Title: "Hetzner Cloud", Network: true, MTU: 1450, Routes: true, ExistingNetwork: true, PlacementGroups: true, KeyResource: true,
		Balancer: true, Controllers: true, User: RootUser, Console: "the Hetzner Console", Advice: adviceOnOrdered(RootUser),
	},
	{
		Name: Hosts, Title: "Existing hosts", Inventory: true, IPv6: true, Console: "the account's list of hosts",
		Advice: Advice{
			HostKey: "Either the system there was installed anew, or another machine answers in its place, so k3yard sends it nothing. " +
				"If you know why, an admin can compare and confirm the new key in the account's list of hosts. Then retry.",
			SignIn:  "An admin can give it other credentials in the account's list of hosts. Then retry.",
			Machine: "Retry when the cause is mended, or take the host out of the cluster.",
		},
	},
	{
		Name: Azure, Title: "Microsoft Azure", Network: true, MTU: 1500, NetworkFirst: true, Regions: true, Groups: true, LeastDiskGB: 30, Windows: true, DropsGRE: true,
		FamilyQuotas: true, ExtraOrderTime: 10 * time.Minute, ExtraDeleteTime: 15 * time.Minute,
		User: ubuntuUser, Console: "the Azure portal", Advice: adviceOnOrdered(ubuntuUser),
	},
	{
		// An existing network may carry more, and none that has the default carries less.
		Name: GCE, Title: "Google Compute Engine", Network: true, MTU: 1460, NetworkFirst: true, ExistingNetwork: true, Subnetworks: true, Regions: true, Tags: true, LeastDiskGB: 20, LetterFirst: true,
		FamilyQuotas: true, ExtraOrderTime: 10 * time.Minute, ExtraDeleteTime: 10 * time.Minute,
		AddressMoves: true, User: ubuntuUser, Console: "the Google Cloud console", Advice: adviceOnOrdered(ubuntuUser),
	},
}

// Providers lists every provider.
func Providers() []Capabilities { return slices.Clone(providers) }

// ProviderNames lists what a spec or an account can name.
func ProviderNames() []string {
	return names(providers, func(c Capabilities) string { return string(c.Name) })
}

// Known reports whether there is such a provider.
func (p ProviderName) Known() bool { return slices.Contains(ProviderNames(), string(p)) }

// InSpec is how a stored spec names the provider: not at all, if it is Hetzner.
func (p ProviderName) InSpec() ProviderName {
	if p == Hetzner {
		return ""
	}
	return p
}

// Can gives the provider's capabilities, or Hetzner's for a name that is empty or unknown.
func (p ProviderName) Can() Capabilities {
	found, _ := find(providers, func(c Capabilities) bool { return c.Name == p })
	return cmp.Or(found, providers[0])
}

// Can gives the capabilities of the spec's provider.
func (s *Spec) Can() Capabilities { return s.Provider.Can() }

// DropUnfit leaves out the choices of machine, network and add-on that the spec's provider cannot take.
// A pool that cannot autoscale keeps its least size, and at least one node.
func (s *Spec) DropUnfit() {
	can := s.Can()
	if can.Inventory {
		s.SSHKeys = nil
		for _, group := range s.Groups() {
			group.ServerTypes, group.Locations, group.Image = nil, nil, ""
		}
	}
	if !can.Network {
		s.Network.Range, s.Network.Allow, s.Network.Rules = "", Allow{}, nil
	}
	if !can.ExistingNetwork {
		s.Network.Existing = ""
	}
	if !can.Subnetworks {
		s.Network.Subnetwork = ""
	}
	if !can.Routes {
		s.Network.Subnets, s.Network.NAT = Subnets{}, NAT{}
		if s.Network.CNI.Routed() {
			s.Network.CNI.Routing = ""
		}
	}
	for _, group := range s.Groups() {
		if !can.PlacementGroups {
			group.PlacementGroup = ""
		}
		if !can.Windows || group.Role != RoleWorker {
			group.OS = ""
		}
		if can.LeastDiskGB == 0 {
			group.DiskGB = nil
		}
	}
	if !can.Balancer {
		s.Network.APIBalancers = APIBalancers{}
	}
	if !can.Controllers {
		s.Ingress.Locations = nil
		for _, group := range s.AutoscaledGroups() {
			least, _ := group.Autoscale.Bounds()
			group.Autoscale, group.Count = Autoscale{}, cmp.Or(group.Count, new(max(least, 1)))
		}
		s.Addons.CloudController, s.Addons.CSI = Addon{}, Addon{}
	}
}

// DropIdle leaves out the fields that only mean something beside a switch which is off.
func (s *Spec) DropIdle() {
	n := &s.Network
	if n.APIBalancers.Off() {
		n.APIBalancers = APIBalancers{Enabled: n.APIBalancers.Enabled}
	}
	if !n.NAT.On() {
		n.NAT = NAT{Enabled: n.NAT.Enabled}
	}
	if s.Ingress.Off() {
		s.Ingress.Locations = nil
	}
	if n.CNI.Routed() && n.CNI.Plugin != Cilium {
		n.CNI.Routing = ""
	}
	if !s.Distribution().Encrypts(n.CNI.Plugin) {
		n.CNI.WireGuard = nil
	}
	s.ControlPlane.Autoscale = Autoscale{}
	for _, group := range s.AutoscaledGroups() {
		group.Count, group.PlacementGroup = nil, ""
	}
}

// DualStackDefaults has the usual pod and service ranges of both families.
func DualStackDefaults() Network {
	return Network{Pods: defaultPods + "," + defaultPodsIPv6, Services: defaultServices + "," + defaultServicesIPv6}
}
