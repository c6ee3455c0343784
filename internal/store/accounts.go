package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	accounts    table[cloud.Account]           = "accounts"
	credentials sealedTable[cloud.Credentials] = "credentials"
)

// CreateAccount fails with ErrExists if the name is taken.
func (s *Store) CreateAccount(account *cloud.Account, secret *cloud.Credentials) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if accounts.has(tx, account.Name) {
			return ErrExists
		}
		return errors.Join(accounts.put(tx, account.Name, account), credentials.put(s, tx, account.Name, secret))
	})
}

// UpdateAccount changes an account's settings in one transaction.
func (s *Store) UpdateAccount(name string, change func(*cloud.Account) error) (*cloud.Account, error) {
	return update(s, accounts, name, change)
}

// ReplaceCredentials gives an account that exists new credentials.
func (s *Store) ReplaceCredentials(name string, secret *cloud.Credentials) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		account, err := accounts.get(tx, name)
		if err != nil {
			return err
		}
		account.TokenReplacedAt = time.Now().UTC()
		return errors.Join(accounts.put(tx, name, account), credentials.put(s, tx, name, secret))
	})
}

// Account finds an account by name.
func (s *Store) Account(name string) (*cloud.Account, error) {
	return view(s, func(tx *bolt.Tx) (*cloud.Account, error) { return accounts.get(tx, name) })
}

// Accounts lists the accounts by name.
func (s *Store) Accounts() ([]*cloud.Account, error) { return view(s, accounts.all) }

// Credentials unseals an account's credentials.
func (s *Store) Credentials(account string) (*cloud.Credentials, error) {
	return view(s, func(tx *bolt.Tx) (*cloud.Credentials, error) { return credentials.get(s, tx, account) })
}

// DeleteAccount fails with ErrInUse while a cluster is built in the account. Its hosts go with it.
func (s *Store) DeleteAccount(name string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		all, err := clusters.all(tx)
		switch {
		case err != nil:
			return err
		case !accounts.has(tx, name):
			return ErrNotFound
		case slices.ContainsFunc(all, func(c *cluster.Cluster) bool { return c.Spec.Account == name }):
			return ErrInUse
		}
		return errors.Join(accounts.delete(tx, name), credentials.delete(tx, name), deleteHostsOf(tx, name))
	})
}
