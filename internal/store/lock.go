package store

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const (
	// lockWait lets a process that was just stopped release the file.
	lockWait  = 3 * time.Second
	lockRetry = 50 * time.Millisecond
)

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
