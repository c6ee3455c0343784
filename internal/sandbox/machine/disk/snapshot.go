package disk

import (
	"io/fs"
	"path"
	"syscall"
	"testing/fstest"
)

// Snapshot returns the disk as it is now, and as root sees it.
func (d *Disk) Snapshot() fs.FS { return d.excerpt(func(string) bool { return true }) }

// excerpt copies only some entries, since scripts look at single files all the time.
func (d *Disk) excerpt(wanted func(name string) bool) fs.FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	snapshot := fstest.MapFS{}
	for name, f := range d.files {
		if wanted(name) {
			snapshot[relative(name)] = &fstest.MapFile{Data: f.Data, Mode: f.Mode, ModTime: f.ModTime}
		}
	}
	return snapshot
}

func relative(name string) string {
	return path.Clean("." + canonical(name))
}

// Stat describes a file or a folder.
func (d *Disk) Stat(name string) (fs.FileInfo, error) {
	if _, err := d.Get(name); err != nil {
		return nil, err
	}
	name = canonical(name)
	return fs.Stat(d.excerpt(func(other string) bool { return other == name }), relative(name))
}

// ReadDir lists a folder by name.
func (d *Disk) ReadDir(name string) ([]fs.DirEntry, error) {
	switch f, err := d.Get(name); {
	case err != nil:
		return nil, err
	case !f.Mode.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: syscall.ENOTDIR}
	case !d.Permits(f, MayRead):
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: syscall.EACCES}
	}
	name = canonical(name)
	return fs.ReadDir(d.excerpt(func(other string) bool { return within(other, name) }), relative(name))
}
