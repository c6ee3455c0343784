//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroupParents lists where a machine's cgroups go, one for each hierarchy.
func cgroupParents() ([]string, error) {
	// Under cgroup v2 alone, a cgroup with processes of its own, such as ours,
	// cannot hand controllers to its children.
	if exists(filepath.Join(cgroupRoot, "cgroup.controllers")) {
		return []string{cgroupRoot}, nil
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	var parents []string
	for line := range strings.Lines(string(own)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		hierarchy := strings.TrimPrefix(fields[1], "name=")
		if hierarchy == "" {
			hierarchy = "unified"
		}
		if parent := filepath.Join(cgroupRoot, hierarchy, fields[2]); exists(parent) {
			parents = append(parents, parent)
		}
	}
	return parents, err
}

// makeCgroups gives a machine a cgroup in every hierarchy.
func makeCgroups(r *record, suffix string) ([]string, error) {
	parents, err := cgroupParents()
	if err != nil {
		return nil, err
	}
	var cgroups []string
	for _, parent := range parents {
		cgroup := filepath.Join(parent, r.name(suffix))
		if err := r.add(kindCgroup, cgroup); err != nil {
			return nil, err
		}
		if err := os.Mkdir(cgroup, 0o750); err != nil {
			return nil, err
		}
		if err := inheritCPUs(cgroup); err != nil {
			return nil, err
		}
		cgroups = append(cgroups, cgroup)
	}
	return cgroups, nil
}

// inheritCPUs fills a new v1 cpuset, which accepts no process while it is empty.
func inheritCPUs(cgroup string) error {
	for _, setting := range []string{"cpuset.cpus", "cpuset.mems"} {
		value, err := os.ReadFile(filepath.Join(filepath.Dir(cgroup), setting))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(cgroup, setting), value, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// removeCgroup kills every process in a cgroup and below it, and removes the tree.
func removeCgroup(cgroup string) error {
	deadline := time.Now().Add(time.Minute)
	for {
		err := emptyCgroup(cgroup)
		if !exists(cgroup) {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("remove cgroup %s: %w", cgroup, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func emptyCgroup(cgroup string) error {
	var tree []string
	err := filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			tree = append(tree, path)
		}
		return err
	})
	for _, dir := range slices.Backward(tree) {
		members, readErr := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		killAll(string(members))
		err = errors.Join(err, readErr, os.Remove(dir))
	}
	return err
}

// killAll kills the processes whose ids are listed, except this one.
func killAll(ids string) {
	for field := range strings.FieldsSeq(ids) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 1 && pid != os.Getpid() {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have ended by itself
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
