package disk

import (
	"io/fs"
	"path"
	"syscall"
	"testing/fstest"
)

// Snapshot returns the disk as it is now, and as root sees it.
func (d *Disk) Snapshot() fs.FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	snapshot := fstest.MapFS{}
	for name, f := range d.files {
		snapshot[relative(name)] = &fstest.MapFile{Data: f.Data, Mode: f.Mode, ModTime: f.ModTime}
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
	return fs.Stat(d.Snapshot(), relative(name))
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
	return fs.ReadDir(d.Snapshot(), relative(name))
}
