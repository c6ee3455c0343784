//go:build linux

package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

type resourceKind string

const (
	kindCgroup    resourceKind = "cgroup"
	kindNamespace resourceKind = "namespace"
)

// resource is something that the lab made outside its own folder.
type resource struct {
	kind resourceKind
	path string
}

// record is one run's folder. It lists each resource before that is made, and
// is locked while the run lives, so a later run can clear up after a killed one.
type record struct {
	id   string
	dir  string
	file *os.File
}

// startRecord clears up after dead runs and begins a new one.
func startRecord(runs string) (*record, error) {
	if err := os.MkdirAll(runs, 0o700); err != nil {
		return nil, err
	}
	// Without this, another run could take a record that is not yet locked for a dead one.
	guard, err := os.Open(runs)
	if err != nil {
		return nil, err
	}
	defer guard.Close()
	if err := unix.Flock(int(guard.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}
	if err := clearDeadRuns(runs); err != nil {
		return nil, fmt.Errorf("clear up after an earlier run: %w", err)
	}
	dir := filepath.Join(runs, strings.ToLower(rand.Text()[:8]))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return lockRecord(dir)
}

func clearDeadRuns(runs string) error {
	entries, err := os.ReadDir(runs)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		dead, err := lockRecord(filepath.Join(runs, entry.Name()))
		if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := dead.clear(); err != nil {
			return err
		}
	}
	return nil
}

func lockRecord(dir string) (*record, error) {
	file, err := os.OpenFile(filepath.Join(dir, "record"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &record{id: filepath.Base(dir), dir: dir, file: file}, nil
}

// name makes a resource name that no other run has.
func (r *record) name(suffix string) string { return "k3yard-lab-" + r.id + "-" + suffix }

func (r *record) add(kind resourceKind, path string) error {
	_, err := fmt.Fprintln(r.file, kind, path)
	return err
}

// resources lists all that the run ever made, whether or not it still exists.
func (r *record) resources() ([]resource, error) {
	text, err := os.ReadFile(r.file.Name())
	var resources []resource
	for line := range strings.Lines(string(text)) {
		kind, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.HasPrefix(filepath.Base(path), r.name("")) {
			return nil, fmt.Errorf("%s lists %q, which is not that run's", r.file.Name(), path)
		}
		resources = append(resources, resource{resourceKind(kind), path})
	}
	return resources, err
}

// clear removes all that is listed, and the record last. If anything stays,
// so does the record, for the next run to try again.
func (r *record) clear() error {
	defer r.file.Close()
	resources, err := r.resources()
	for _, resource := range resources {
		switch resource.kind {
		case kindCgroup:
			err = errors.Join(err, removeCgroup(resource.path))
		case kindNamespace:
			err = errors.Join(err, namespace(filepath.Base(resource.path)).remove())
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(r.dir)
}
