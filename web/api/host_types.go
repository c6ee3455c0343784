package api

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/service"
)

// HostRecord is a machine that exists already. Its secrets are never returned.
type HostRecord struct {
	Name             string       `json:"name"`
	Address          string       `json:"address"`
	Port             int          `json:"port"`
	User             string       `json:"user"`
	SignIn           string       `json:"signIn" enum:"key,certificate,password"`
	PrivateAddresses []netip.Addr `json:"privateAddresses,omitempty"`
	Bastion          string       `json:"bastion,omitempty"`
	BastionOnly      bool         `json:"bastionOnly,omitempty"`

	State    string `json:"state" enum:"unchecked,unconfirmed,key-changed,failed,free,in-use,not-cleaned,bastion"`
	Checking bool   `json:"checking,omitempty" doc:"A check is due or under way"`

	Fingerprint          string `json:"fingerprint,omitempty" doc:"Of the trusted host key"`
	PresentedFingerprint string `json:"presentedFingerprint,omitempty" doc:"Of a key that the host showed and that is not trusted"`

	Cluster  string `json:"cluster,omitempty" doc:"The cluster that holds it, or that forgot it; left out for another team's"`
	Node     string `json:"node,omitempty"`
	Reserved bool   `json:"reserved,omitempty" doc:"A cluster names it or has picked it, and does not hold it yet"`
	Detached bool   `json:"detached,omitempty" doc:"Its cluster runs on without k3yard"`

	CheckedAt time.Time   `json:"checkedAt,omitzero"`
	Checks    []HostCheck `json:"checks" nullable:"false"`
	Facts     HostFacts   `json:"facts,omitzero"`
}

// HostCheck is the outcome of one check.
type HostCheck inventory.Finding

// HostFacts are what a host said of itself.
type HostFacts inventory.Facts

// HostAccess says how to get into a host, or into those of a list that do not say.
type HostAccess struct {
	Port         int    `json:"port,omitempty" doc:"22 if left out"`
	User         string `json:"user,omitempty" doc:"root if left out. Any other needs sudo"`
	Bastion      string `json:"bastion,omitempty" doc:"The name of another host. For a list, also [user@]address[:port], which is added as one"`
	PrivateKey   string `json:"privateKey,omitempty"`
	Passphrase   string `json:"passphrase,omitempty" doc:"Of the private key"`
	Certificate  string `json:"certificate,omitempty" doc:"An SSH user certificate for the private key"`
	Password     string `json:"password,omitempty"`
	SudoPassword string `json:"sudoPassword,omitempty" doc:"If sudo asks for one that is not password"`
}

// NewHost adds or changes a host. A change that leaves out the credentials or the host key keeps them.
type NewHost struct {
	Name           string `json:"name,omitempty" doc:"Made from the address if left out. It cannot be changed"`
	Address        string `json:"address,omitempty" doc:"Required: an IP address or a DNS name"`
	PrivateAddress string `json:"privateAddress,omitempty" doc:"How other nodes reach it: one address, or one of each family with a comma"`
	BastionOnly    bool   `json:"bastionOnly,omitempty" doc:"Keeps it out of every cluster"`
	HostKey        string `json:"hostKey,omitempty" doc:"A public key, a line of known_hosts or a SHA256 fingerprint"`
	HostAccess
}

// NewHostList is a list as people keep it.
type NewHostList struct {
	List string `json:"list,omitempty" doc:"Required: user@host:port lines, CSV with a header, or an Ansible INI inventory"`
	HostAccess
}

// HostList is how a list reads.
type HostList struct {
	Items []ListedHost `json:"items" nullable:"false"`
	Notes []string     `json:"notes" nullable:"false" doc:"What was left out or assumed"`
}

// ListedHost is a host of a list.
type ListedHost struct {
	HostRecord
	Line int `json:"line,omitempty"`
}

func (a HostAccess) entry() inventory.Entry {
	entry := inventory.Entry{User: a.User, Bastion: a.Bastion, Credentials: inventory.Credentials{
		PrivateKey: a.PrivateKey, Passphrase: a.Passphrase, Certificate: a.Certificate, Password: a.Password, SudoPassword: a.SudoPassword,
	}}
	if a.Port != 0 {
		entry.Port = strconv.Itoa(a.Port)
	}
	return entry
}

func (n NewHost) entry() inventory.Entry {
	entry := n.HostAccess.entry()
	entry.Name, entry.Address, entry.Private, entry.BastionOnly, entry.HostKey = n.Name, n.Address, n.PrivateAddress, n.BastionOnly, n.HostKey
	return entry
}

func toHost(h service.HostInfo) HostRecord {
	host := HostRecord{
		Name: h.Name, Address: h.Address, Port: h.Port, User: h.User, SignIn: string(h.SignIn), PrivateAddresses: h.Private,
		Bastion: h.Bastion, BastionOnly: h.BastionOnly, State: string(h.State()), Checking: h.Checking,
		Fingerprint: h.TrustedFingerprint(), PresentedFingerprint: h.PresentedFingerprint(), Cluster: h.Cluster, Node: h.Node, Reserved: h.Reserved,
		CheckedAt: h.Report.At, Checks: []HostCheck{}, Facts: HostFacts(h.Report.Facts), Detached: h.Lease != nil && h.Lease.Detached,
	}
	for _, finding := range h.Report.Findings {
		host.Checks = append(host.Checks, HostCheck(finding))
	}
	return host
}

func toHostList(reading service.ListReading) HostList {
	list := HostList{Items: []ListedHost{}, Notes: append([]string{}, reading.Notes...)}
	for _, listed := range reading.Hosts {
		list.Items = append(list.Items, ListedHost{HostRecord: toHost(listed.HostInfo), Line: listed.Line})
	}
	return list
}
