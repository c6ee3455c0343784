package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// renameDurably returns once the new name would outlast a power cut.
func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// resemble gives a file the owner and mode of another, so that what root replaces stays readable for the service's user.
func resemble(path string, like fs.FileInfo) error {
	if like == nil {
		return nil
	}
	if owner, known := like.Sys().(*syscall.Stat_t); known && os.Geteuid() == 0 {
		if err := os.Chown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return os.Chmod(path, like.Mode().Perm())
}

// resolved follows symbolic links, so that a file is replaced where it really is.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
