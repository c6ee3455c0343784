package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	maxFileBytes = 32 << 20
	maxLinks     = 40
	lockPatience = 5 * time.Second
)

// Files lists what kubectl reads: the named file, or else those of KUBECONFIG, or else ~/.kube/config.
func Files(named string) ([]string, error) {
	if named != "" {
		return []string{named}, nil
	}
	if files := slices.DeleteFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), func(file string) bool { return file == "" }); len(files) > 0 {
		return files, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("name the file with --kubeconfig: %w", err)
	}
	return []string{filepath.Join(home, ".kube", "config")}, nil
}

var errIrregular = errors.New("it is not a regular file")

// readAll passes over devices and pipes, such as /dev/null, while there is another file.
func readAll(files []string) (documents []*document, err error) {
	for _, file := range files {
		var d *document
		if d, err = read(file); err == nil {
			documents = append(documents, d)
		} else if !errors.Is(err, errIrregular) {
			return nil, err
		}
	}
	if len(documents) == 0 {
		return nil, err
	}
	return documents, nil
}

func read(path string) (*document, error) {
	d := &document{path: path}
	var text []byte
	info, err := os.Stat(path)
	switch d.exists = err == nil; {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case !info.Mode().IsRegular():
		err = errIrregular
	case info.Size() > maxFileBytes:
		err = errors.New("it is larger than 32 MiB")
	default:
		text, err = os.ReadFile(path)
	}
	if err == nil {
		err = d.parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a kubeconfig, so nothing was changed: %w", path, err)
	}
	return d, nil
}

// lock takes the lock file that kubectl takes.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	name := path + ".lock"
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for {
		file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_ = file.Close() // Nothing was written.
			return func() { _ = os.Remove(name) }, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("another program is changing %s. If none is, remove %s", path, name)
		}
	}
}

// replace writes the file behind any links, so that a reader or a crash finds the old text or the new.
func replace(path string, text []byte) error {
	path, err := behindLinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && old.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only, so nothing was changed", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // Its mode is 0600.
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if exists {
		keepOwner(draft, old)
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// behindLinks also follows a link to a file that does not exist yet.
func behindLinks(path string) (string, error) {
	for range maxLinks {
		parent, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(parent + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode()&fs.ModeSymlink == 0 {
			return path, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		} else if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path // Join would resolve ".." before the links.
		}
	}
	return "", fmt.Errorf("%s is behind too many links", path)
}
