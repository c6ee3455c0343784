package disk

import (
	"io/fs"
	"path"
	"syscall"
)

// The permission bits of one class of users.
const (
	MayRead    fs.FileMode = 0o4
	MayWrite   fs.FileMode = 0o2
	MayExecute fs.FileMode = 0o1
)

// As returns the same disk as a user sees it. Root is the empty name. There are no groups.
func (d *Disk) As(user string) *Disk { return &Disk{store: d.store, user: user} }

// User is whom the disk obeys, or empty for root.
func (d *Disk) User() string { return d.user }

// Permits reports whether the disk's user has the wanted permissions on a file.
func (d *Disk) Permits(f File, wanted fs.FileMode) bool {
	if d.user == "" {
		return true
	}
	if f.Owner == d.user {
		wanted <<= 6
	}
	return f.Mode&wanted == wanted
}

// checkWay fails if a folder above a name cannot be entered.
func (d *Disk) checkWay(name string) error {
	for d.user != "" && name != "/" {
		name = path.Dir(name)
		if f, exists := d.files[name]; exists && !d.Permits(f, MayExecute) {
			return syscall.EACCES
		}
	}
	return nil
}

// checkEntry fails unless the user may make, replace or remove a name. Every
// folder is taken to be sticky.
func (d *Disk) checkEntry(name string) error {
	if parent, exists := d.files[path.Dir(name)]; exists && !d.Permits(parent, MayWrite) {
		return syscall.EACCES
	}
	if err := d.checkWay(name); err != nil {
		return err
	}
	return d.checkOwner(name)
}

func (d *Disk) checkOwner(name string) error {
	if f, exists := d.files[name]; exists && d.user != "" && f.Owner != d.user {
		return syscall.EPERM
	}
	return nil
}

// Chown gives a file to a user, or to root for the empty name. Only root may.
func (d *Disk) Chown(name, owner string) error {
	return d.change("chown", name, func(name string) error {
		f, exists := d.files[name]
		switch {
		case !exists:
			return syscall.ENOENT
		case d.user != "" && (f.Owner != d.user || owner != d.user):
			return syscall.EPERM
		}
		f.Owner = owner
		d.files[name] = f
		return nil
	})
}
