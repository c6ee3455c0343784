package cloud

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Kind is a kind of cloud resource, in the words that people see.
type Kind string

// The kinds.
const (
	Machine        Kind = "server"
	Balancer       Kind = "load balancer"
	Volume         Kind = "volume"
	Address        Kind = "IP address"
	Firewall       Kind = "firewall"
	PlacementGroup Kind = "placement group"
	SSHKey         Kind = "SSH key"
	Network        Kind = "network"
	Subnetwork     Kind = "subnetwork"
	// Interface and Disk are parts of a machine, where the provider keeps them apart from it.
	Interface Kind = "network interface"
	Disk      Kind = "disk"
	// Group holds all else of one cluster, and takes along whatever is left in it.
	Group Kind = "resource group"
)

// Slug is the kind as it is written in a URL.
func (k Kind) Slug() string { return strings.ToLower(strings.ReplaceAll(string(k), " ", "-")) }

// State is what a resource is doing.
type State string

// The states. Most kinds are only ever Available.
const (
	Available State = "available"
	// Pending covers being created, starting and stopping.
	Pending  State = "pending"
	Off      State = "off"
	Deleting State = "deleting"
)

// Resource is one thing in a cloud project. Fields that its kind lacks are zero.
type Resource struct {
	Kind Kind
	ID   string
	Name string
	// Owner is the id in its owner label.
	Owner     string
	State     State
	Protected bool
	// CreatedAt is known for load balancers.
	CreatedAt time.Time
	// Users are the resources that are attached to it, or that it is applied to.
	Users []Ref

	// Type and Location describe machines, balancers, volumes and addresses.
	Type, Location string
	PublicIP       netip.Addr
	PublicIPv6     netip.Addr
	Links          []Link
	// Parked is true of a machine that is off, and that nothing is being done to.
	Parked bool
	// NodeGroup marks a machine that an autoscaler made.
	NodeGroup string
	// Private says that a balancer's public addresses take no traffic, and Front is what k3yard last made of one of its own.
	Private bool
	Front   Front
	// Host names a machine that is lent from an inventory, and Address is how people reach it.
	Host, Address string
	// BehindBastion says that people may have no direct way to Address.
	BehindBastion bool
	// NodeIPv4 and NodeIPv6 are a lent machine's addresses for other nodes.
	NodeIPv4, NodeIPv6 netip.Addr
	Arch               cluster.Arch
	// KeepData asks that giving a machine back leave its local volumes on it.
	KeepData bool
	// FirewallIDs are the firewalls that are in force on a machine.
	FirewallIDs []string
	// AddressIDs are the public addresses that it holds.
	AddressIDs []string
	// PartOf is the name of the machine that an interface, a disk or an address was made for. Such a part goes once that machine has.
	PartOf string
	// Range is a network's or a subnetwork's, and Zones are those in which it has a subnet for machines.
	Range netip.Prefix
	Zones []string
	// Subnets are those for machines, and Reserved those for anything else.
	Subnets, Reserved []netip.Prefix
	Routes            []Route
	// Addresses is how many members the subnets hold.
	Addresses int
	// MTU is the largest packet that a network carries, where its maker chooses that.
	MTU int
	// TargetIDs are the machines that a balancer names.
	TargetIDs []string
	// ServiceUID marks a balancer that a cloud controller made for a Service.
	ServiceUID string
	// SizeGB is a volume's, or that of a machine's disk where it is billed apart.
	SizeGB int
	// Price is a machine's or balancer's list price, without addresses or a disk that is billed apart.
	Price cluster.Price
	// Rules are a firewall's rules that k3yard made, and OtherRules the inbound ones that it did not.
	Rules, OtherRules []Rule
	// Faults say how an API load balancer differs from what k3yard orders, each in
	// a short phrase. There are none while it is being made.
	Faults []string
}

// Ref identifies a resource.
type Ref struct {
	Kind Kind
	ID   string
}

// Link is an attachment to a private network.
type Link struct {
	NetworkID string
	IP        netip.Addr
	MAC       string
}

// Ref identifies the resource.
func (r Resource) Ref() Ref { return Ref{Kind: r.Kind, ID: r.ID} }

// Choice is a machine's type and location.
func (r Resource) Choice() cluster.Choice {
	return cluster.Choice{ServerType: r.Type, Location: r.Location}
}

// Link returns the resource's attachment to a network, which is zero if it has none.
func (r Resource) Link(networkID string) Link {
	if i := slices.IndexFunc(r.Links, func(l Link) bool { return l.NetworkID == networkID }); i >= 0 {
		return r.Links[i]
	}
	return Link{}
}

// Listing is a project's resources at one moment. Its holders must not change it.
type Listing struct {
	// Known is false before the first listing, and while a failed call leaves it
	// in doubt. An unknown listing proves nothing absent.
	Known bool
	// Err is why the last attempt to list failed.
	Err       error
	Resources Resources
}

// Resources is a list of resources.
type Resources []Resource

// Where keeps the resources that match.
func (rs Resources) Where(match func(Resource) bool) Resources {
	var kept Resources
	for _, r := range rs {
		if match(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// OfKind keeps the resources of one kind.
func (rs Resources) OfKind(kind Kind) Resources {
	return rs.Where(func(r Resource) bool { return r.Kind == kind })
}

// Named finds a resource by kind and name.
func (rs Resources) Named(kind Kind, name string) (Resource, bool) {
	return rs.first(func(r Resource) bool { return r.Kind == kind && r.Name == name })
}

// Find finds a resource by kind and id.
func (rs Resources) Find(ref Ref) (Resource, bool) {
	return rs.first(func(r Resource) bool { return r.Ref() == ref })
}

func (rs Resources) first(match func(Resource) bool) (Resource, bool) {
	if i := slices.IndexFunc(rs, match); i >= 0 {
		return rs[i], true
	}
	return Resource{}, false
}
