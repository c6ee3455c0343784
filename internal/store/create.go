package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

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
