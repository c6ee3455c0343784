// Package compute is the seam between a simulated cloud API and whatever runs
// its machines: the sandbox's in-memory fleet, or the lab's real ones.
package compute

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

// Machine is what a cloud tells the hardware about one server.
type Machine struct {
	ID               int64
	Name             string
	Arch             string // "x86" or "arm"
	Cores, MemoryGiB int
	Image            string
	Location         string
	UserData         string
	// SSHKeys are the authorized_keys lines that the cloud itself injects.
	SSHKeys []string
	// PublicIP is the zero value for a machine without a public IPv4 address.
	PublicIP netip.Addr
	// Translated says that the cloud maps PublicIP to the address of the only link, so that no interface has it.
	Translated bool
	Links      []Link
	// User is the image's own user, who has sudo. It is empty where the image has root alone.
	User string
}

// Link is a machine's or balancer's attachment to a private network.
type Link struct {
	NetworkID int64
	Range     netip.Prefix // the whole network, not the subnet
	IP        netip.Addr
	MAC       string
	// Name and MTU are the interface's. They are zero for Hetzner's.
	Name string
	MTU  int
}

// Backend runs machines. The cloud never holds its own lock while it calls a
// backend, so a backend may call back into Cloud.
type Backend interface {
	// PowerOn boots a machine, the first time from its user data. The cloud
	// calls it at the moment the server turns "running", and again for every
	// running server after a restart of the sandbox. It does not wait for the boot.
	PowerOn(m Machine) error
	// SetLinks replaces the private interfaces of a machine that is on.
	SetLinks(id int64, links []Link) error
	// PowerOff cuts the power and keeps the disk.
	PowerOff(id int64) error
	// Destroy removes the machine and its disk. An unknown id is no error.
	Destroy(id int64) error
	// Dial opens a TCP connection to one of the machine's own addresses, after
	// the cloud has applied its firewalls. It fails at once if nothing listens.
	// from is invalid where the caller is the cloud itself.
	Dial(ctx context.Context, id int64, from netip.Addr, to netip.AddrPort) (net.Conn, error)
}

// Cloud is what a machine can reach of the cloud that it runs in.
type Cloud interface {
	// Route names the machine that a TCP connection from machine `from` ends at,
	// through private networks, load balancers and firewalls, and the address
	// that the connection has on arrival. It may call Backend.Dial to find a
	// balancer's healthy target.
	Route(from int64, to netip.AddrPort) (id int64, at netip.AddrPort, err error)
	// Reach names the machine that holds an address on a private network of
	// machine `from`.
	Reach(from int64, to netip.Addr) (id int64, ok bool)
	// DefaultGateway names the machine that the 0.0.0.0/0 route points at, in the
	// network where machine `from` has the address `source`.
	DefaultGateway(from int64, source netip.Addr) (id int64, ok bool)
}

// Why a connection does not arrive.
var (
	ErrNoRoute  = errors.New("no route to host")
	ErrFiltered = errors.New("dropped by a firewall")
)

// Neighbour is a cloud that shares an internet with others.
type Neighbour interface {
	Cloud
	// Depart returns the public address that a machine's connection to another cloud comes from.
	Depart(from int64, to netip.AddrPort) (source netip.Addr, err error)
	// Arrive is Route for a connection from outside the cloud.
	Arrive(source netip.Addr, to netip.AddrPort) (id int64, at netip.AddrPort, err error)
}
