// Package rescue makes the files with which people reach a cluster without the dashboard:
// the folder of k3yard rescue, and the archive of an export.
package rescue

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
)

// File is one file of a folder or an archive. Its name has forward slashes.
type File struct {
	Name    string
	Content []byte
}

// Records is the part of the store that a team may have. It has no way to the hosts' secrets.
type Records interface {
	Account(name string) (*cloud.Account, error)
	ClusterSecrets(id string) (*pki.Secrets, error)
	Hosts(account string) ([]*inventory.Host, error)
}

// Kit is all that it takes to reach one cluster.
type Kit struct {
	cluster *cluster.Cluster
	account *cloud.Account
	secrets *pki.Secrets
	hosts   []*inventory.Host
	// machines has each bastion ahead of those behind it.
	machines []*machine
	// gaps say, a sentence each, which nodes have no way in.
	gaps []string
}

// machine is one SSH server.
type machine struct {
	// alias is its name in ssh_config and known_hosts.
	alias string
	// host is its name in the inventory, if it is lent.
	host string
	remote.Login
	via *machine
}

// Gather reads a cluster's secrets and works out the way to each of its machines.
func Gather(records Records, c *cluster.Cluster) (*Kit, error) {
	account, accountErr := records.Account(c.Spec.Account)
	secrets, secretsErr := records.ClusterSecrets(c.ID)
	hosts, hostsErr := records.Hosts(c.Spec.Account)
	if err := errors.Join(accountErr, secretsErr, hostsErr); err != nil {
		return nil, fmt.Errorf("read the records of %s: %w", c.Name(), err)
	}
	key, err := secrets.LoginKey().Private()
	if err != nil {
		return nil, err
	}
	k := &Kit{cluster: c, account: account, secrets: secrets, hosts: hosts}
	nodes := c.Nodes
	if c.NAT != nil {
		nodes = slices.Concat([]cluster.Node{*c.NAT}, nodes)
	}
	for _, n := range nodes {
		var gap string
		switch {
		case n.Gone || n.MachineID == "":
			gap = "has no machine"
		case n.OnWindows():
			gap = "runs Windows, which has no SSH. Its password is in " + passwordsFile
		case n.Host != "":
			gap = k.addHost(n)
		default:
			gap = k.addOrdered(n, key)
		}
		if gap != "" {
			k.gaps = append(k.gaps, n.Name+" "+gap+".")
		}
	}
	return k, nil
}

func (k *Kit) addOrdered(n cluster.Node, key string) (gap string) {
	m, address := &machine{alias: n.Name}, n.PublicIP
	if k.cluster.Spec.Network.NAT.On() && n.Role != cluster.RoleNAT {
		// A private address alone would lead into the reader's own network.
		if k.cluster.NAT == nil || k.machine(k.cluster.NAT.Name) == nil {
			return "is behind a NAT machine that is not there"
		}
		m.via, address = k.machine(k.cluster.NAT.Name), n.PrivateIP
	}
	if !address.IsValid() {
		return "has no address yet"
	}
	m.Login = remote.Login{
		Address: netip.AddrPortFrom(address, cluster.SSHPort).String(), User: k.cluster.Spec.Can().User,
		HostKeys: n.HostKeys, Secret: remote.Secret{PrivateKey: key},
	}
	return k.add(m)
}

func (k *Kit) addHost(n cluster.Node) (gap string) {
	h := k.host(n.Host)
	if h == nil || h.Lease == nil || h.Lease.ID != n.MachineID {
		return "no longer has its host"
	}
	m := lent(n.Name, h)
	if bastion := k.host(h.Bastion); bastion != nil {
		// No node's name has an underscore.
		alias := "bastion_" + bastion.Name
		if k.machine(alias) == nil {
			if gap := k.add(lent(alias, bastion)); gap != "" {
				return "is behind " + bastion.Name + ", which " + gap
			}
		}
		m.via = k.machine(alias)
	}
	return k.add(m)
}

func lent(alias string, h *inventory.Host) *machine {
	m := &machine{alias: alias, host: h.Name, Login: remote.Login{Address: h.Endpoint(), User: h.User}}
	if h.HostKey != "" {
		m.HostKeys = []string{h.HostKey}
	}
	return m
}

func (k *Kit) add(m *machine) (gap string) {
	switch {
	case len(m.HostKeys) == 0:
		return "has no host key that k3yard trusts"
	case !m.writable():
		return "has a name, user, address or host key that OpenSSH's files cannot hold"
	}
	k.machines = append(k.machines, m)
	return ""
}

func (k *Kit) machine(alias string) *machine {
	if i := slices.IndexFunc(k.machines, func(m *machine) bool { return m.alias == alias }); i >= 0 {
		return k.machines[i]
	}
	return nil
}

func (k *Kit) host(name string) *inventory.Host {
	if i := slices.IndexFunc(k.hosts, func(h *inventory.Host) bool { return h.Name == name }); i >= 0 {
		return k.hosts[i]
	}
	return nil
}

// servers are those with a way in on which the API may be running, the ones that stay first.
func (k *Kit) servers() []*machine {
	var servers []*machine
	for _, n := range k.cluster.RunningServers() {
		if m := k.machine(n.Name); m != nil {
			servers = append(servers, m)
		}
	}
	return servers
}

// addHostSecrets is only for whoever holds the sealing key: these are the account's, and may open other teams' hosts.
func (k *Kit) addHostSecrets(read func(account, host string) (*remote.Secret, error)) error {
	for _, m := range k.machines {
		if m.host == "" {
			continue
		}
		secret, err := read(k.account.Name, m.host)
		if err != nil {
			return fmt.Errorf("read the sign-in of the host %s: %w", m.host, err)
		}
		m.Secret = *secret
	}
	return nil
}
