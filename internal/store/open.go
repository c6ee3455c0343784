package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

// Why a data folder does not open. Its files are then as they were.
var (
	ErrLocked   = errors.New("another k3yard is using the data folder")
	ErrDamaged  = errors.New("the database is damaged")
	ErrWrongKey = errors.New("is not the key that this data was sealed with")
)

// Open opens the data folder, and creates it on first use. An empty keyFile
// means the default one inside the folder.
func Open(dir, keyFile string) (*Store, error) {
	keyFile = KeyPath(dir, keyFile)
	if !Exists(dir) {
		if err := createDatabase(dir); err != nil {
			return nil, fmt.Errorf("create the data folder: %w", explainFull(dir, err))
		}
	}
	s, err := openChecked(dir, keyFile, false)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(keyFile); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenReadOnly changes and creates nothing in the data folder, and its writes fail.
// Data of an older format is migrated in a temporary copy.
func OpenReadOnly(dir, keyFile string) (*Store, error) {
	if err := requireData(dir); err != nil {
		return nil, err
	}
	keyFile = KeyPath(dir, keyFile)
	s, err := openChecked(dir, keyFile, true)
	if err != nil {
		return nil, err
	}
	format, err := s.knownFormat()
	if err == nil && format == 0 {
		err = noData(dir)
	}
	if err == nil {
		_, err = s.unlock(keyFile)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if format == len(migrations) {
		return s, nil
	}
	defer s.Close()
	return s.migratedCopy(format)
}

func (s *Store) migratedCopy(format int) (*Store, error) {
	dir, err := os.MkdirTemp("", "k3yard-*")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // The open file outlives its name.
	path := filepath.Join(dir, databaseFile)
	if err := s.db.View(func(tx *bolt.Tx) error { return tx.CopyFile(path, 0o600) }); err != nil {
		return nil, explainFull(dir, err)
	}
	db, err := bolt.Open(path, 0o600, nil)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(newStore(db, dir, s.sealer).migrate(format), db.Close()); err != nil {
		return nil, err
	}
	if db, err = bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true}); err != nil {
		return nil, err
	}
	return newStore(db, s.Dir(), s.sealer), nil
}

func newStore(db *bolt.DB, dir string, sealer sealer) *Store {
	return &Store{db: &database{DB: db, dir: dir}, sealer: sealer, auditRate: auth.NewLimiter(auditBurst, auditInterval)}
}

// Exists reports whether the folder holds a database.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

func requireData(dir string) error {
	if !Exists(dir) {
		return noData(dir)
	}
	return nil
}

func noData(dir string) error {
	return fmt.Errorf("%s holds no data of k3yard's: name the folder with --data-dir", dir)
}

// openChecked hands the file to bbolt only when it is locked and sound.
func openChecked(dir, keyFile string, readOnly bool) (*Store, error) {
	path := filepath.Join(dir, databaseFile)
	file, info, err := lockFile(path, readOnly)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%w %s: stop that one first, or name another folder with --data-dir", ErrLocked, dir)
	} else if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if info.Size() > 0 {
		err = checkPages(file, info.Size())
	} else if _, noKey := os.Stat(keyFile); noKey == nil || readOnly {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, errors.Join(damaged(path, err), file.Close())
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly: readOnly,
		OpenFile: func(name string, flag int, mode os.FileMode) (*os.File, error) {
			// bbolt opens further files through this, to make a copy.
			if locked := file; locked != nil {
				file = nil
				return locked, nil
			}
			return os.OpenFile(name, flag, mode)
		},
	})
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", explainFull(dir, err))
	}
	return newStore(db, dir, sealer{}), nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%w (%s: %w). It was left as it is, and the clusters run on. Keep this folder and the key, and bring a backup into an empty folder with k3yard restore", ErrDamaged, path, cause)
}

// prepare checks the format, the key and the records before anything is written, and then migrates.
func (s *Store) prepare(keyFile string) error {
	format, err := s.knownFormat()
	if err != nil {
		return err
	}
	if format == 0 {
		key, err := readOrCreateKey(keyFile, nil)
		if err != nil {
			return err
		}
		s.sealer = newSealer(key)
		return s.migrate(format)
	}
	rotated, err := s.unlock(keyFile)
	if err != nil {
		return err
	}
	if err := s.db.View(s.checkRecords); err != nil {
		return damaged(s.db.Path(), err)
	}
	if rotated {
		if err := adoptNextKey(keyFile); err != nil {
			return err
		}
	}
	return s.migrate(format)
}

func (s *Store) knownFormat() (int, error) {
	format, err := view(s, readFormat)
	if err != nil {
		return 0, damaged(s.db.Path(), err)
	}
	if format > len(migrations) {
		return 0, fmt.Errorf("the data has format %d, and this k3yard knows only up to %d: run a newer k3yard, or restore a backup from before the upgrade", format, len(migrations))
	}
	return format, nil
}

// checkRecords finds damage that leaves the pages' structure whole, as in the middle of a long record.
func (s *Store) checkRecords(tx *bolt.Tx) error {
	var check func(name string, bucket *bolt.Bucket) error
	check = func(name string, bucket *bolt.Bucket) error {
		return bucket.ForEach(func(key, value []byte) error {
			if value == nil {
				if inner := bucket.Bucket(key); inner != nil {
					return check(name, inner)
				}
			}
			if !bytes.HasPrefix(value, []byte(`{"`)) || json.Valid(value) {
				return nil
			}
			// A sealed value may begin like that by chance.
			if _, err := s.sealer.open(name, string(key), value); err != nil {
				return fmt.Errorf("a record of %q cannot be read", name)
			}
			return nil
		})
	}
	return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		if bucket == nil {
			return fmt.Errorf("%q is not a bucket", name)
		}
		return check(string(name), bucket)
	})
}
