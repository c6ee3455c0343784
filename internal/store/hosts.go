package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// Both are by hostKey.
const (
	hosts       table[inventory.Host]      = "hosts"
	hostSecrets sealedTable[remote.Secret] = "hostSecrets"
)

// The ways in which hosts can fail to fit their account.
var (
	ErrTooManyHosts = fmt.Errorf("an account lists at most %d hosts", inventory.MaxHosts)
	ErrBastion      = errors.New("a bastion has to be another host of the account, and cannot have a bastion itself")
)

// NewHost is a host to add, with what signs in to it.
type NewHost struct {
	Host   *inventory.Host
	Secret remote.Secret
}

func hostKey(account, name string) string { return account + "/" + name }

func hostsOf(tx *bolt.Tx, account string) ([]*inventory.Host, error) {
	var found []*inventory.Host
	prefix, cursor := []byte(hostKey(account, "")), hosts.bucket(tx).Cursor()
	for key, data := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, data = cursor.Next() {
		h, err := hosts.decode(data)
		if err != nil {
			return nil, err
		}
		found = append(found, h)
	}
	return found, nil
}

// Hosts lists an account's hosts by name.
func (s *Store) Hosts(account string) ([]*inventory.Host, error) {
	return view(s, func(tx *bolt.Tx) ([]*inventory.Host, error) { return hostsOf(tx, account) })
}

// Host finds a host by name.
func (s *Store) Host(account, name string) (*inventory.Host, error) {
	return view(s, func(tx *bolt.Tx) (*inventory.Host, error) { return hosts.get(tx, hostKey(account, name)) })
}

// HostSecret unseals what signs in to a host.
func (s *Store) HostSecret(account, name string) (*remote.Secret, error) {
	return view(s, func(tx *bolt.Tx) (*remote.Secret, error) { return hostSecrets.get(s, tx, hostKey(account, name)) })
}

// CreateHosts adds all of the hosts to the account, or none. It fails with ErrNotFound if the
// account is gone, with ErrExists if a name is taken, and with ErrTooManyHosts or ErrBastion.
func (s *Store) CreateHosts(account string, added ...NewHost) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if !accounts.has(tx, account) {
			return ErrNotFound
		}
		for _, one := range added {
			one.Host.Account = account
			key := hostKey(account, one.Host.Name)
			if hosts.has(tx, key) {
				return fmt.Errorf("the host %s %w", one.Host.Name, ErrExists)
			}
			if err := errors.Join(hosts.put(tx, key, one.Host), hostSecrets.put(s, tx, key, &one.Secret)); err != nil {
				return err
			}
		}
		all, err := hostsOf(tx, account)
		switch {
		case err != nil:
			return err
		case len(all) > inventory.MaxHosts:
			return ErrTooManyHosts
		}
		return checkBastions(all)
	})
}

func checkBastions(all []*inventory.Host) error {
	for _, h := range all {
		if h.Bastion != "" && !slices.ContainsFunc(all, func(b *inventory.Host) bool { return b.Name == h.Bastion && b.Bastion == "" }) {
			return ErrBastion
		}
	}
	return nil
}

// UpdateHost changes a host in one transaction, which an error from change undoes. A secret that is
// not nil replaces the old one. The name stays. It fails with ErrBastion as CreateHosts does.
func (s *Store) UpdateHost(account, name string, secret *remote.Secret, change func(*inventory.Host) error) (h *inventory.Host, err error) {
	key := hostKey(account, name)
	err = s.db.Update(func(tx *bolt.Tx) error {
		if h, err = hosts.get(tx, key); err != nil {
			return err
		}
		before := *h
		before.Private = slices.Clone(h.Private)
		if err := change(h); err != nil {
			return err
		}
		h.Account, h.Name, h.Revision = account, name, before.Revision
		if secret == nil && h.SameSettings(&before) {
			return hosts.put(tx, key, h)
		}
		if secret != nil {
			if err := hostSecrets.put(s, tx, key, secret); err != nil {
				return err
			}
		}
		return revise(tx, h)
	})
	return h, err
}

// revise stores a host whose settings have changed. The way to those behind it has changed too.
func revise(tx *bolt.Tx, h *inventory.Host) error {
	h.Revision++
	if err := hosts.put(tx, hostKey(h.Account, h.Name), h); err != nil {
		return err
	}
	all, err := hostsOf(tx, h.Account)
	for _, behind := range all {
		if behind.Bastion == h.Name {
			behind.Revision++
			err = errors.Join(err, hosts.put(tx, hostKey(behind.Account, behind.Name), behind))
		}
	}
	return errors.Join(err, checkBastions(all))
}

// DeleteHost fails with ErrInUse while a cluster has or names the host, or another is reached through it.
func (s *Store) DeleteHost(account, name string) error {
	key := hostKey(account, name)
	return s.db.Update(func(tx *bolt.Tx) error {
		h, err := hosts.get(tx, key)
		if err != nil {
			return err
		}
		others, hostsErr := hostsOf(tx, account)
		all, clustersErr := clusters.all(tx)
		switch err := errors.Join(hostsErr, clustersErr); {
		case err != nil:
			return err
		case h.Lease != nil && !h.Lease.Detached,
			slices.ContainsFunc(others, func(other *inventory.Host) bool { return other.Bastion == name }),
			slices.ContainsFunc(all, func(c *cluster.Cluster) bool { return h.NamedBy(c) || h.NodeIn(c) != nil }):
			return ErrInUse
		}
		return errors.Join(hosts.delete(tx, key), hostSecrets.delete(tx, key))
	})
}

func deleteHostsOf(tx *bolt.Tx, account string) error {
	all, err := hostsOf(tx, account)
	for _, h := range all {
		key := hostKey(account, h.Name)
		err = errors.Join(err, hosts.delete(tx, key), hostSecrets.delete(tx, key))
	}
	return err
}
