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
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

// Why a data folder does not open. Its files are then as they were.
var (
	ErrLocked   = errors.New("another k3yard is using the data folder")
	ErrDamaged  = errors.New("the database is damaged")
	ErrWrongKey = errors.New("is not the key that this data was sealed with")
)

const (
	// lockWait lets a process that was just stopped release the file.
	lockWait  = 3 * time.Second
	lockRetry = 50 * time.Millisecond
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

// createDatabase names the file only once it is whole, so that a first start that fails leaves nothing that looks like damage.
func createDatabase(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	// Some network file systems lock no folder. The lock only orders two first starts.
	if _ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); Exists(dir) {
		return nil
	}
	if err := requireNoArrival(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, databaseFile)
	db, err := openDraft(path)
	if err != nil {
		return err
	}
	return errors.Join(renameDurably(draftOf(path), path), db.Close())
}

func draftOf(path string) string { return path + ".new" }

// openDraft begins an empty database that is to take the place of path.
func openDraft(path string) (*bolt.DB, error) {
	if err := os.Remove(draftOf(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	db, err := bolt.Open(draftOf(path), 0o600, nil)
	if err != nil {
		_ = os.Remove(draftOf(path))
	}
	return db, err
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

func lockFile(path string, readOnly bool) (*os.File, fs.FileInfo, error) {
	flag, lock := os.O_RDWR, syscall.LOCK_EX
	if readOnly {
		flag, lock = os.O_RDONLY, syscall.LOCK_SH
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockRetry) {
		file, err := os.OpenFile(path, flag, 0)
		if err != nil {
			return nil, nil, err
		}
		if err = syscall.Flock(int(file.Fd()), lock|syscall.LOCK_NB); err == nil {
			// A rotation of the key may have put another file in its place meanwhile.
			held, heldErr := file.Stat()
			named, namedErr := os.Stat(path)
			if err = errors.Join(heldErr, namedErr); err == nil && os.SameFile(held, named) {
				return file, held, nil
			}
		}
		_ = file.Close()
		if err != nil && (!errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(deadline)) {
			return nil, nil, err
		}
	}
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

// unlock finds the key that opens the data. rotated says that it is the one of a rotation that was cut short.
func (s *Store) unlock(keyFile string) (rotated bool, err error) {
	if err = s.tryKey(keyFile); err != nil && s.tryKey(nextKeyOf(keyFile)) == nil {
		return true, nil
	}
	return false, err
}

func (s *Store) tryKey(keyFile string) error {
	key, err := ReadKey(keyFile)
	if err != nil {
		return err
	}
	s.sealer = newSealer(key)
	return s.db.View(func(tx *bolt.Tx) error {
		if _, err := s.sealer.open(string(metaBucket), string(keyCheckKey), tx.Bucket(metaBucket).Get(keyCheckKey)); err != nil {
			return fmt.Errorf("%s %w: name the right one with --key-file. Data from before a rotation needs the key of that time", keyFile, ErrWrongKey)
		}
		return nil
	})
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
