// Package inventory describes the machines that people already have: how to reach them,
// what was found there, and who holds them. It does no I/O.
package inventory

import (
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// MaxHosts is how many hosts an account lists.
const MaxHosts = 500

// Method is a way of signing in.
type Method string

// The methods.
const (
	ByKey         Method = "key"
	ByCertificate Method = "certificate"
	ByPassword    Method = "password"
)

// Host is one machine of an account. Its secret is kept apart.
type Host struct {
	Account string `json:"account"`
	// Name is how specs name it.
	Name string `json:"name"`
	// Address is an IP address or a DNS name, as k3yard or the bastion reaches it.
	Address string `json:"address"`
	Port    int    `json:"port"`
	// User gets root's rights through sudo, unless it is root.
	User   string `json:"user"`
	SignIn Method `json:"signIn"`
	// Private holds the addresses by which other nodes reach it, at most one of each family. Without any, a check finds them.
	Private []netip.Addr `json:"private,omitempty"`
	// Bastion names the host of the same account through which this one is reached. That one has no bastion itself.
	Bastion string `json:"bastion,omitempty"`
	// BastionOnly keeps the host out of every cluster.
	BastionOnly bool `json:"bastionOnly,omitempty"`

	// HostKey is the trusted key, as "type base64". No secret is sent to a host that has none.
	HostKey string `json:"hostKey,omitempty"`
	// Fingerprint was given in place of a key. The key that matches it becomes HostKey.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Presented is a key that the host showed and that is not trusted: its first, or a changed one.
	Presented string `json:"presented,omitempty"`

	Report Report `json:"report,omitzero"`
	// Lease is set while a cluster has the host, and Unclean once one has given it up without uninstalling k3s.
	Lease   *Lease    `json:"lease,omitempty"`
	Unclean *Lease    `json:"unclean,omitempty"`
	AddedAt time.Time `json:"addedAt"`
	// Revision is raised by the store whenever the settings or the secret change, or those of the bastion.
	Revision int `json:"revision,omitempty"`
}

// Lease is one node's hold on a host.
type Lease struct {
	// ID is the machine's id. Each lease has a new one.
	ID        string    `json:"id"`
	ClusterID string    `json:"clusterID"`
	Node      string    `json:"node"`
	Since     time.Time `json:"since"`
	// Distribution is what may have been installed. It is empty for k3s in an older lease.
	Distribution cluster.Distribution `json:"distribution,omitempty"`
	// IPv4 and IPv6 are the node's addresses, which no later check changes.
	IPv4 netip.Addr `json:"ipv4,omitzero"`
	IPv6 netip.Addr `json:"ipv6,omitzero"`
	// KeepVolumes is set on a lease that was given up while the host's local volumes were to be kept. Cleaning keeps them.
	KeepVolumes bool `json:"keepVolumes,omitempty"`
	// Detached says that the cluster runs on without k3yard. The lease then lasts until the host is taken off the list.
	Detached bool `json:"detached,omitempty"`
}

// Endpoint is the address and port of its SSH server.
func (h *Host) Endpoint() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }
