package store

import (
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/storage"
)

// Both are keyed by the id of the deleted cluster.
const (
	archives       table[storage.Archive]   = "archives"
	archiveSecrets sealedTable[pki.Secrets] = "archiveSecrets"
)

// keepArchive saves what opens a cluster's snapshots in S3. It runs before the record is deleted.
func (s *Store) keepArchive(tx *bolt.Tx, farewell *cluster.Farewell) error {
	c, err := clusters.get(tx, farewell.Name)
	if err != nil {
		return err
	}
	archive := storage.NewArchive(c, farewell)
	if archive == nil {
		return nil
	}
	secrets, err := clusterSecrets.get(s, tx, c.ID)
	if err != nil {
		return err
	}
	return errors.Join(archives.put(tx, c.ID, archive), archiveSecrets.put(s, tx, c.ID, secrets))
}

// Archive finds an archive by the id of its cluster.
func (s *Store) Archive(id string) (*storage.Archive, error) {
	return view(s, func(tx *bolt.Tx) (*storage.Archive, error) { return archives.get(tx, id) })
}

// Archives lists the archives, newest first.
func (s *Store) Archives() ([]*storage.Archive, error) {
	all, err := view(s, archives.all)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *storage.Archive) int { return b.DeletedAt.Compare(a.DeletedAt) })
	return all, nil
}

// ArchiveSecrets unseals the secrets that an archive's cluster had.
func (s *Store) ArchiveSecrets(id string) (*pki.Secrets, error) {
	return view(s, func(tx *bolt.Tx) (*pki.Secrets, error) { return archiveSecrets.get(s, tx, id) })
}

// UpdateArchive changes an archive in one transaction.
func (s *Store) UpdateArchive(id string, change func(*storage.Archive) error) (*storage.Archive, error) {
	return update(s, archives, id, change)
}

// DeleteArchive forgets an archive and its secrets.
func (s *Store) DeleteArchive(id string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(archives.delete(tx, id), archiveSecrets.delete(tx, id))
	})
}
