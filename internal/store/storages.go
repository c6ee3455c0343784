package store

import (
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/storage"
)

const (
	storages    table[storage.Storage]    = "storages"
	storageKeys sealedTable[storage.Keys] = "storageKeys"
)

// CreateStorage fails with ErrExists if the name is taken.
func (s *Store) CreateStorage(place *storage.Storage, keys *storage.Keys) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if storages.has(tx, place.Name) {
			return ErrExists
		}
		return errors.Join(storages.put(tx, place.Name, place), storageKeys.put(s, tx, place.Name, keys))
	})
}

// UpdateStorage changes a storage's settings in one transaction.
func (s *Store) UpdateStorage(name string, change func(*storage.Storage) error) (*storage.Storage, error) {
	return update(s, storages, name, change)
}

// ReplaceStorageKeys gives a storage that exists new keys.
func (s *Store) ReplaceStorageKeys(name string, keys *storage.Keys) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if !storages.has(tx, name) {
			return ErrNotFound
		}
		return storageKeys.put(s, tx, name, keys)
	})
}

// Storage finds a storage by name.
func (s *Store) Storage(name string) (*storage.Storage, error) {
	return view(s, func(tx *bolt.Tx) (*storage.Storage, error) { return storages.get(tx, name) })
}

// Storages lists the storages by name.
func (s *Store) Storages() ([]*storage.Storage, error) { return view(s, storages.all) }

// StorageKeys unseals a storage's keys.
func (s *Store) StorageKeys(name string) (*storage.Keys, error) {
	return view(s, func(tx *bolt.Tx) (*storage.Keys, error) { return storageKeys.get(s, tx, name) })
}

// OpenStorage returns a storage's bucket, which the caller closes.
func (s *Store) OpenStorage(name string) (*storage.Bucket, error) {
	place, placeErr := s.Storage(name)
	keys, keysErr := s.StorageKeys(name)
	if err := errors.Join(placeErr, keysErr); err != nil {
		return nil, err
	}
	return storage.Open(*place, *keys)
}

// StorageUse names the clusters, live and archived, that refer to a storage.
type StorageUse struct {
	Clusters, Archives []string
	// OwnBackups says that k3yard backs itself up there.
	OwnBackups bool
}

// StorageUse finds what refers to a storage.
func (s *Store) StorageUse(name string) (StorageUse, error) {
	return view(s, func(tx *bolt.Tx) (StorageUse, error) { return storageUse(tx, name) })
}

func storageUse(tx *bolt.Tx, name string) (use StorageUse, err error) {
	live, liveErr := clusters.all(tx)
	archived, archivedErr := archives.all(tx)
	own, ownErr := readBackupSettings(tx)
	if err := errors.Join(liveErr, archivedErr, ownErr); err != nil {
		return use, err
	}
	use.OwnBackups = own.Storage == name
	isHere := func(snapshot cluster.Snapshot) bool { return snapshot.Storage == name }
	for _, c := range live {
		if c.Spec.Backups.Storage == name || slices.ContainsFunc(c.Snapshots, isHere) || c.Restore != nil && isHere(c.Restore.Snapshot) {
			use.Clusters = append(use.Clusters, c.Name())
		}
	}
	for _, a := range archived {
		if slices.ContainsFunc(a.Snapshots, isHere) {
			use.Archives = append(use.Archives, a.Spec.Name)
		}
	}
	return use, nil
}

// DeleteStorage fails with ErrInUse while a cluster, an archive or the settings of backups refer to the storage.
func (s *Store) DeleteStorage(name string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		use, err := storageUse(tx, name)
		switch {
		case err != nil:
			return err
		case !storages.has(tx, name):
			return ErrNotFound
		case len(use.Clusters)+len(use.Archives) > 0 || use.OwnBackups:
			return ErrInUse
		}
		return errors.Join(storages.delete(tx, name), storageKeys.delete(tx, name))
	})
}

func withdrawStorages(tx *bolt.Tx, team string) error {
	all, err := storages.all(tx)
	if err != nil {
		return err
	}
	for _, place := range all {
		place.Teams = slices.DeleteFunc(place.Teams, func(t string) bool { return t == team })
		err = errors.Join(err, storages.put(tx, place.Name, place))
	}
	return err
}
