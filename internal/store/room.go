package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

// ErrDiskFull says that a write found no room, and changed nothing.
var ErrDiskFull = errors.New("the disk is full")

const (
	// neededRoom must be free for writes to go on.
	neededRoom = 1 << 20
	// probeInterval is how long the answer of a trial write holds.
	probeInterval = time.Second
)

// database is the bbolt file, with writes that tell a full disk from other failures.
type database struct {
	*bolt.DB
	dir string

	mu sync.Mutex
	// full is why there is no room, or nil.
	full   error
	probed time.Time
}

func (d *database) Update(change func(*bolt.Tx) error) error { return d.write(d.DB.Update, change) }
func (d *database) Batch(change func(*bolt.Tx) error) error  { return d.write(d.DB.Batch, change) }

// write commits nothing while the disk is full. Small changes would still fit into free pages,
// and a deed might then be stored without its audit entry.
func (d *database) write(commit func(func(*bolt.Tx) error) error, change func(*bolt.Tx) error) error {
	full := d.room()
	err := commit(func(tx *bolt.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return full
	})
	if errors.Is(err, ErrDiskFull) {
		return err
	}
	if err = explainFull(d.dir, err); errors.Is(err, ErrDiskFull) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.full, d.probed = err, time.Now()
	}
	return err
}

// Room returns an error that wraps ErrDiskFull for as long as nothing can be stored.
func (s *Store) Room() error { return s.db.room() }

func (d *database) room() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.probed) < probeInterval {
		return d.full
	}
	d.probed = time.Now()
	// Only a trial shows quotas, limits on a file's size, and the blocks that are reserved for root.
	if free, err := freeBytes(d.dir); d.full != nil || err == nil && free < neededRoom {
		if d.full = explainFull(d.dir, d.probe()); !errors.Is(d.full, ErrDiskFull) {
			d.full = nil
		}
	}
	return d.full
}

// probe writes to a file of its own, as far out as the database would next grow.
func (d *database) probe() error {
	info, err := os.Stat(d.Path())
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(d.dir, ".room-*")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	filler := make([]byte, neededRoom)
	rand.Read(filler) // Some file systems compress.
	if _, err := file.WriteAt(filler, info.Size()+min(info.Size(), int64(d.AllocSize))); err != nil {
		return err
	}
	return file.Sync()
}

// Sizes are the bytes that the database takes, and those that are left on its disk.
func (s *Store) Sizes() (taken, free uint64, err error) {
	info, err := os.Stat(s.db.Path())
	if err != nil {
		return 0, 0, err
	}
	free, err = freeBytes(s.db.dir)
	return uint64(info.Size()), free, err
}

func freeBytes(dir string) (uint64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}

// explainFull leaves other errors as they are.
func explainFull(dir string, err error) error {
	if err == nil || errors.Is(err, ErrDiskFull) {
		return err
	}
	for _, cause := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		// bbolt keeps only the text of an error in growing or syncing the file.
		if errors.Is(err, cause) || strings.HasPrefix(err.Error(), "file ") && strings.HasSuffix(err.Error(), ": "+cause.Error()) {
			return fmt.Errorf("%w (%w): make room for %s. Nothing that was stored is lost", ErrDiskFull, cause, dir)
		}
	}
	return err
}
