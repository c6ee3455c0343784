// Package cloud is the interface between the engine and a provider of machines.
package cloud

import (
	"context"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/remote"
)

// The labels on the resources that k3yard makes.
const (
	// OwnerLabel holds the cluster's id. It is the only proof of ownership.
	OwnerLabel = "k3yard-cluster"
	RoleLabel  = "k3yard-role"
	PoolLabel  = "k3yard-pool"
)

// MaxUserDataBytes is the most user data that a machine can be given.
const MaxUserDataBytes = 32 << 10

// Provider is one account's cloud. All of the account's clusters share it, and
// with it one listing and one allowance of API calls. What a call creates or
// deletes shows in Listing as soon as the call returns. Creating is safe to
// repeat: a resource of that name that carries the owner's label is adopted.
type Provider interface {
	// Verify checks that the credentials may read and write.
	Verify(ctx context.Context) error
	Catalogue(ctx context.Context) (*cluster.Catalogue, error)

	// Listing returns what is known of the project, without a call.
	Listing() Listing
	// Refresh lists again whatever is due, and says when to call it next.
	Refresh(ctx context.Context) (next time.Time, err error)
	// Recount lists everything afresh, including the kinds that Refresh leaves out.
	Recount(ctx context.Context) (Listing, error)
	// Expect says that something besides k3yard is changing resources of a kind, so that the next Refresh lists them.
	Expect(kind Kind)
	// Exists asks about one resource. Only this proves absence, because a listing
	// can miss what moves between its pages.
	Exists(ctx context.Context, r Resource) (bool, error)

	CreateMachine(ctx context.Context, order MachineOrder) (Resource, error)
	// Access says how to sign in to a machine. It is given the way into one that has booted from k3yard's user data.
	Access(machineID string, booted remote.Target) (remote.Target, error)
	PowerOn(ctx context.Context, machine Resource) error
	// Reset cuts a machine's power and starts it again, or powers it on if it is off.
	Reset(ctx context.Context, machine Resource) error
	// Delete counts a resource that is already gone as deleted. A machine that was lent is cleaned and given back.
	Delete(ctx context.Context, r Resource) error

	Close()
}

// Builder is the part of a provider that makes what machines are put into and behind.
// A provider whose capabilities include Network has it.
type Builder interface {
	// CreateNetwork makes the network with its subnets, and whatever has to hold them.
	CreateNetwork(ctx context.Context, order NetworkOrder) error
	CreateFirewall(ctx context.Context, order FirewallOrder) error
	// SetRules replaces k3yard's own rules, and keeps those that others added.
	SetRules(ctx context.Context, firewall Resource, rules []Rule) error
	ApplyFirewall(ctx context.Context, firewall, machine Resource) error
}

// Router is the part of a provider whose capabilities include Routes.
type Router interface {
	// AddRoute and DeleteRoute return once the network has changed. Each is safe to repeat.
	AddRoute(ctx context.Context, network Resource, route Route) error
	DeleteRoute(ctx context.Context, network Resource, route Route) error
	// Attach puts a machine that was ordered Parked into the network.
	Attach(ctx context.Context, machine, network Resource, address netip.Addr) error
}

// KeyKeeper is the part of a provider whose capabilities include KeyResource.
type KeyKeeper interface {
	CreateSSHKey(ctx context.Context, order Order, publicKey string) error
}

// Placer is the part of a provider whose capabilities include PlacementGroups.
type Placer interface {
	CreatePlacementGroup(ctx context.Context, order Order) error
}

// Fronter is the part of a provider whose capabilities include Balancer.
type Fronter interface {
	CreateBalancer(ctx context.Context, order BalancerOrder) error
	// MendBalancer brings a balancer to the order's network and front, undoes its Faults, and keeps
	// the services and targets that others added. It is safe to repeat.
	MendBalancer(ctx context.Context, balancer Resource, order BalancerOrder) error
}

// Connector opens an account.
type Connector func(Account, Credentials) (Provider, error)

// Order names a new resource and the cluster that owns it.
type Order struct {
	Name  string
	Owner string
}

// NetworkOrder asks for a private network.
type NetworkOrder struct {
	Order
	Range   netip.Prefix
	Subnets []netip.Prefix
	Zone    string
}

// FirewallOrder asks for a firewall that lets in the rules' traffic, and all from the cluster's own machines.
// A listing gives back the rules as they were ordered, names and IPv6 ranges included, for as long as they are in force.
type FirewallOrder struct {
	Order
	// Network is zero unless the provider's capabilities include NetworkFirst.
	Network Resource
	Rules   []Rule
}

// BalancerOrder asks for a load balancer that passes the API's port on to the
// private addresses of the owner's control-plane machines.
type BalancerOrder struct {
	Order
	Type, Location string
	Network        Resource
	Front          Front
	// Subnet, if it is valid, has the balancer made outside the network, for MendBalancer to put there.
	Subnet netip.Prefix
	// Address, if it is valid and still free, is the one at which it joins the network.
	Address netip.Addr
}

// Front is how an API load balancer is reached.
type Front struct {
	Port    int
	Private bool
}

// Route sends a network's packets for a range to one of its members.
type Route struct {
	Destination netip.Prefix
	Gateway     netip.Addr
}

// MachineOrder asks for a machine that is in its network and behind its
// firewall from the first boot.
type MachineOrder struct {
	Order
	cluster.Choice
	Role     cluster.Role
	Pool     string
	Image    string
	UserData string
	// DiskGB is zero where the type fixes it.
	DiskGB int
	// LoginKey is the cluster's public SSH key, which the user data holds too.
	LoginKey string
	// Windows is nil for a Linux machine.
	Windows *WindowsSetup

	Network, Firewall, SSHKey Resource
	// Subnetwork has no ID unless the provider's capabilities include Subnetworks.
	Subnetwork Resource
	// Private asks for no public address, and so for no firewall.
	Private bool
	// Parked has the machine made switched off and outside the network, since only Attach can choose its address.
	Parked bool
	// PlacementGroup has no ID if the machine goes without one.
	PlacementGroup Resource

	// Host names the machine to lend, where the provider has an inventory. It is checked first, and not changed.
	Host string
	// Peers are the cluster's other hosts, with which it has to have a path.
	Peers []Peer
	// Ranges are the pods'. The host needs an address of each one's family, and nodes talk over the first one's.
	Ranges []netip.Prefix
	// Distribution is what the host is lent for.
	Distribution cluster.Distribution
}

// Peer is another host of a cluster.
type Peer struct {
	Host string
	Role cluster.Role
}

// Rule lets traffic in to the machines' public interfaces.
type Rule struct {
	Name     string
	Protocol string
	// Port is empty for ICMP.
	Port    string
	Sources []netip.Prefix
}
