package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Copy is the database as it was at one moment.
type Copy struct {
	// TakenAt is no later than that moment.
	TakenAt time.Time
	Format  int
	Size    int64
}

// CopyTo writes the database into an empty local file and checks the result, so that damage never passes for a backup.
// It takes no other kind of writer because writes that grow the database wait until it is done.
func (s *Store) CopyTo(file *os.File) (Copy, error) {
	taken := Copy{TakenAt: time.Now().UTC()}
	err := s.db.View(func(tx *bolt.Tx) (err error) {
		if taken.Format, err = readFormat(tx); err != nil {
			return err
		}
		taken.Size, err = tx.WriteTo(file)
		return err
	})
	if err != nil {
		return taken, err
	}
	if err := s.checkCopy(file, taken.Size); err != nil {
		return taken, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	_, err = file.Seek(0, io.SeekStart)
	return taken, err
}

// checkCopy makes the checks that a restore will make.
func (s *Store) checkCopy(file *os.File, size int64) error {
	if err := checkPages(file, size); err != nil {
		return err
	}
	db, err := bolt.Open(file.Name(), 0o600, &bolt.Options{
		ReadOnly: true,
		// The file may have no name, and bbolt closes what it is given.
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return duplicate(file) },
	})
	if err != nil {
		return err
	}
	return errors.Join(db.View(s.checkRecords), db.Close())
}

func duplicate(file *os.File) (*os.File, error) {
	descriptor, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), file.Name()), nil
}
