package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const partialSuffix = ".partial"

// WriteFile gives the file its name only when all of it is on the disk. It replaces nothing but a backup or an empty file.
func WriteFile(ctx context.Context, path string, content io.Reader) error {
	if err := requireReplaceable(path); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	file, err := os.CreateTemp(dir, partialPrefix(filepath.Base(path))+"*"+partialSuffix)
	if err != nil {
		return explainWrite(dir, err)
	}
	defer os.Remove(file.Name())
	source := &watchedReader{ctx: ctx, from: content}
	_, err = io.Copy(file, source)
	if err = cmp.Or(err, file.Sync(), file.Close()); source.failure != nil {
		return fmt.Errorf("the backup broke off, and %s was not written: %w", path, source.failure)
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err == nil {
		err = syncFolder(dir)
	}
	return explainWrite(dir, err)
}

func partialPrefix(name string) string { return "." + name + "." }

// removeFile also removes what a killed WriteFile left of it.
func removeFile(path string) error {
	dir := filepath.Dir(path)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if name == filepath.Base(path) || strings.HasPrefix(name, partialPrefix(filepath.Base(path))) && strings.HasSuffix(name, partialSuffix) {
			err = cmp.Or(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// requireReplaceable guards against a slip that would cost the sealing key or the database.
func requireReplaceable(path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().IsRegular() && (info.Size() == 0 || holdsBackup(path)) {
		return nil //nolint:nilerr // Writing says what is wrong with a path that cannot be looked at.
	}
	return fmt.Errorf("%s exists and is not a backup, so it was left as it is: choose another name", path)
}

func holdsBackup(path string) bool {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return false
	}
	defer file.Close()
	_, isBackup := peekFingerprint(bufio.NewReader(file))
	return isBackup
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	// Some network file systems sync no folder.
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// explainWrite names the folder in place of a temporary file that nobody knows of.
func explainWrite(dir string, err error) error {
	cause, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !fromSystem:
		return err
	case cause == syscall.ENOSPC || cause == syscall.EDQUOT || cause == syscall.EFBIG:
		return fmt.Errorf("there is no room for the backup in %s: %w", dir, cause)
	case errors.Is(cause, fs.ErrNotExist):
		return fmt.Errorf("the folder %s does not exist: %w", dir, cause)
	}
	return fmt.Errorf("cannot write in the folder %s: %w", dir, cause)
}
