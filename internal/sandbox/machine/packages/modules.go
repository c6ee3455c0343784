package packages

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const (
	loadedDir = "/sys/module"
	atBootDir = "/etc/modules-load.d"
)

var modules = strings.Fields("br_netfilter ceph dm_crypt iscsi_tcp nbd nfs nvme_tcp overlay rbd wireguard")

func moduleName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// Loaded reports whether the running kernel has a module.
func Loaded(d *disk.Disk, name string) bool { return d.Exists(path.Join(loadedDir, moduleName(name))) }

func load(d *disk.Disk, name string) error {
	if !slices.Contains(modules, moduleName(name)) {
		return fs.ErrNotExist
	}
	return d.MkdirAll(path.Join(loadedDir, moduleName(name)), 0o755)
}

// Modprobe loads a module until the next boot.
func Modprobe(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("", 1)
	if err != nil {
		return err
	}
	if err = load(p.Disk, flags.Operands[0]); errors.Is(err, fs.ErrNotExist) {
		return p.Fail(1, "modprobe: FATAL: Module %s not found in directory /lib/modules", flags.Operands[0])
	}
	return err
}

// LoadAtBoot leaves the kernel with the modules that modules-load.d lists, and no others.
func LoadAtBoot(d *disk.Disk) error {
	entries, _ := d.ReadDir(atBootDir) // someone may have removed the folder
	errs := []error{d.RemoveAll(loadedDir)}
	for _, entry := range entries {
		list, _ := d.Read(path.Join(atBootDir, entry.Name()))
		for line := range strings.Lines(string(list)) {
			if name := moduleName(strings.TrimSpace(line)); path.Ext(entry.Name()) == ".conf" && slices.Contains(modules, name) {
				errs = append(errs, load(d, name))
			}
		}
	}
	return errors.Join(errs...)
}
