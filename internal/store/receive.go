package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// arrivingFile holds a database until it is whole, checked and finished. Nothing serves a file of this name.
const arrivingFile = databaseFile + ".restoring"

// Receive gives a folder that has no database the one that fill writes. It checks and migrates that, and calls finish.
// Only then does the file get its name, so a crash at any point leaves either all of this done or no database.
func Receive(dir string, key []byte, fill func(io.Writer) error, finish func(*Store) error) error {
	folder, err := claimFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	path := filepath.Join(dir, arrivingFile)
	defer os.Remove(path)
	err = writeArrival(path, fill)
	if err == nil {
		err = finishArrival(path, key, finish)
	}
	if err == nil {
		err = giveToOwner(path, folder)
	}
	if err == nil {
		err = RequireVacant(dir)
	}
	if err != nil {
		return explainFull(dir, err)
	}
	return renameDurably(path, filepath.Join(dir, databaseFile))
}

// RequireVacant fails for a folder that holds a database.
func RequireVacant(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, databaseFile)); err == nil {
		return fmt.Errorf("%s already holds data of k3yard's, which was left as it is: name an empty folder with --data-dir", dir)
	}
	return nil
}

// requireNoArrival keeps a start after a killed restore from beginning a new installation in its place.
func requireNoArrival(dir string) error {
	path := filepath.Join(dir, arrivingFile)
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("a restore into %s has not finished: run k3yard restore again, or delete %s to start with no data", dir, path)
	}
	return nil
}

// claimFolder takes the lock that a first start takes too.
func claimFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", explainFull(dir, err))
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the data folder: %w", err)
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("%w %s", ErrLocked, dir)
	} else {
		err = RequireVacant(dir) // Some network file systems lock no folder.
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

func writeArrival(path string, fill func(io.Writer) error) error {
	_ = os.Remove(path) // One that a killed restore left. If it stays, the next line says why.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in the folder %s: %w", filepath.Dir(path), failure.Err)
	}
	defer file.Close()
	if err := fill(file); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if err := checkPages(file, size); err != nil {
		return arrivedDamaged(err)
	}
	return file.Sync()
}

func finishArrival(path string, key []byte, finish func(*Store) error) (err error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait})
	if err != nil {
		return fmt.Errorf("open the backup's database: %w", err)
	}
	s := newStore(db, filepath.Dir(path), newSealer(key))
	defer func() { err = cmp.Or(err, s.Close()) }()
	format, err := view(s, readFormat)
	switch {
	case err != nil:
		return arrivedDamaged(err)
	case format == 0:
		return arrivedDamaged(errors.New("it holds no data of k3yard's"))
	case format > len(migrations):
		return fmt.Errorf("the backup's data has format %d, and this k3yard knows only up to %d: use a newer k3yard", format, len(migrations))
	}
	err = s.db.View(func(tx *bolt.Tx) error {
		if _, err := s.sealer.open(string(metaBucket), string(keyCheckKey), tx.Bucket(metaBucket).Get(keyCheckKey)); err != nil {
			return errors.New("it is sealed with another key than the backup")
		}
		return s.checkRecords(tx)
	})
	if err != nil {
		return arrivedDamaged(err)
	}
	if err := s.migrate(format); err != nil {
		return err
	}
	return finish(s)
}

func arrivedDamaged(cause error) error {
	return fmt.Errorf("the backup opens, but %w (%w): use an earlier backup", ErrDamaged, cause)
}

// giveToOwner lets root restore into the folder of the service's user.
func giveToOwner(path string, folder *os.File) error {
	info, err := folder.Stat()
	if err != nil {
		return err
	}
	if owner, known := info.Sys().(*syscall.Stat_t); known && os.Geteuid() == 0 && owner.Uid != 0 {
		return os.Chown(path, int(owner.Uid), int(owner.Gid))
	}
	return nil
}
