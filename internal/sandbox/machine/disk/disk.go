// Package disk is a simulated machine's file system: files and folders with
// modes and owners, held in memory and saved before a change returns.
package disk

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// File is a file or a folder. Nobody may change Data in place.
type File struct {
	Mode    fs.FileMode `json:"mode"`
	Data    []byte      `json:"data,omitempty"`
	ModTime time.Time   `json:"time,omitzero"`
	// Owner is empty for root.
	Owner string `json:"owner,omitempty"`
}

// Disk is safe for concurrent use. Its paths are absolute.
type Disk struct {
	*store
	user string
}

type store struct {
	state statefile.File

	mu    sync.Mutex
	files map[string]File
}

// Open returns the disk saved in state, or an empty one.
func Open(state statefile.File) (*Disk, error) {
	d := &Disk{store: &store{state: state, files: map[string]File{"/": {Mode: fs.ModeDir | 0o755}}}}
	return d, state.Load(&d.files)
}

// canonical also follows the links of a merged /usr and /var/run, the only ones there are.
func canonical(name string) string {
	name = path.Clean("/" + name)
	top, _, _ := strings.Cut(name[1:], "/")
	if top == "bin" || top == "sbin" || top == "lib" {
		return "/usr" + name
	}
	if within(name, "/var/run") {
		return strings.TrimPrefix(name, "/var")
	}
	return name
}

func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

func (d *Disk) change(op, name string, apply func(name string) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.checkWay(canonical(name))
	if err == nil {
		err = apply(canonical(name))
	}
	if err == nil {
		err = d.state.Save(d.files)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (d *Disk) checkParent(name string) error {
	parent, ok := d.files[path.Dir(name)]
	if !ok {
		return syscall.ENOENT
	}
	if !parent.Mode.IsDir() {
		return syscall.ENOTDIR
	}
	return nil
}

// Get returns a file or a folder, without the data that the user may not read.
func (d *Disk) Get(name string) (File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.checkWay(canonical(name)); err != nil {
		return File{}, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	f, ok := d.files[canonical(name)]
	if !ok {
		return f, &fs.PathError{Op: "open", Path: name, Err: syscall.ENOENT}
	}
	if !d.Permits(f, MayRead) {
		f.Data = nil
	}
	return f, nil
}

// Exists reports whether there is a file or a folder.
func (d *Disk) Exists(name string) bool {
	_, err := d.Get(name)
	return err == nil
}

// IsDir reports whether there is a folder.
func (d *Disk) IsDir(name string) bool {
	f, err := d.Get(name)
	return err == nil && f.Mode.IsDir()
}

// Read returns a copy of a file's content.
func (d *Disk) Read(name string) ([]byte, error) {
	f, err := d.Get(name)
	if f.Mode.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EISDIR}
	}
	if err == nil && !d.Permits(f, MayRead) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.EACCES}
	}
	return slices.Clone(f.Data), err
}

// Write replaces a file's content. The mode applies only to a new file.
func (d *Disk) Write(name string, data []byte, mode fs.FileMode) error {
	return d.rewrite(name, mode, func([]byte) []byte { return slices.Clone(data) })
}

// Append adds to a file. The mode applies only to a new file.
func (d *Disk) Append(name string, data []byte, mode fs.FileMode) error {
	return d.rewrite(name, mode, func(old []byte) []byte { return slices.Concat(old, data) })
}

func (d *Disk) rewrite(name string, mode fs.FileMode, content func(old []byte) []byte) error {
	if canonical(name) == "/dev/null" {
		return nil
	}
	return d.change("open", name, func(name string) error {
		if err := d.checkParent(name); err != nil {
			return err
		}
		old, exists := d.files[name]
		if old.Mode.IsDir() {
			return syscall.EISDIR
		}
		if !exists {
			if err := d.checkEntry(name); err != nil {
				return err
			}
			old = File{Mode: mode, Owner: d.user}
		} else if !d.Permits(old, MayWrite) {
			return syscall.EACCES
		}
		d.files[name] = File{Mode: old.Mode, Owner: old.Owner, Data: content(old.Data), ModTime: time.Now()}
		return nil
	})
}

// Put stores files and their missing parents in one step, which a crash
// cannot split.
func (d *Disk) Put(files map[string]File) error {
	return d.change("write", "/", func(string) error {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			f := files[name]
			name = canonical(name)
			if err := d.mkdirAll(path.Dir(name), 0o755); err != nil {
				return err
			}
			if d.files[name].Mode.IsDir() && !f.Mode.IsDir() {
				return syscall.EISDIR
			}
			if err := d.checkEntry(name); err != nil {
				return err
			}
			d.files[name] = File{Mode: f.Mode, Owner: cmp.Or(d.user, f.Owner), Data: f.Data, ModTime: time.Now()}
		}
		return nil
	})
}

// Mkdir makes one folder.
func (d *Disk) Mkdir(name string, mode fs.FileMode) error {
	return d.change("mkdir", name, func(name string) error {
		if _, exists := d.files[name]; exists {
			return syscall.EEXIST
		}
		if err := d.checkParent(name); err != nil {
			return err
		}
		return d.mkdirAll(name, mode)
	})
}

// MkdirAll makes a folder and its missing parents.
func (d *Disk) MkdirAll(name string, mode fs.FileMode) error {
	return d.change("mkdir", name, func(name string) error { return d.mkdirAll(name, mode) })
}

func (d *Disk) mkdirAll(name string, mode fs.FileMode) error {
	if f, exists := d.files[name]; exists {
		if !f.Mode.IsDir() {
			return syscall.ENOTDIR
		}
		return nil
	}
	if err := d.mkdirAll(path.Dir(name), mode); err != nil {
		return err
	}
	if err := d.checkEntry(name); err != nil {
		return err
	}
	d.files[name] = File{Mode: fs.ModeDir | mode, Owner: d.user, ModTime: time.Now()}
	return nil
}

// Chmod sets the permission bits.
func (d *Disk) Chmod(name string, mode fs.FileMode) error {
	return d.change("chmod", name, func(name string) error {
		f, exists := d.files[name]
		if !exists {
			return syscall.ENOENT
		}
		if err := d.checkOwner(name); err != nil {
			return err
		}
		f.Mode = f.Mode.Type() | mode.Perm()
		d.files[name] = f
		return nil
	})
}

// RemoveAll removes a file or a whole folder. A missing one is no error.
func (d *Disk) RemoveAll(name string) error {
	return d.change("remove", name, func(name string) error {
		if name == "/" {
			return syscall.EPERM
		}
		if _, exists := d.files[name]; exists {
			if err := d.checkEntry(name); err != nil {
				return err
			}
		}
		maps.DeleteFunc(d.files, func(other string, _ File) bool { return within(other, name) })
		return nil
	})
}

// Rename moves a file over another, or a folder to a new name.
func (d *Disk) Rename(from, to string) error {
	to = canonical(to)
	return d.change("rename", from, func(from string) error {
		source, exists := d.files[from]
		target, taken := d.files[to]
		switch {
		case !exists:
			return syscall.ENOENT
		case within(to, from):
			return syscall.EINVAL
		case taken && (source.Mode.IsDir() || target.Mode.IsDir()):
			return syscall.EEXIST
		}
		if err := cmp.Or(d.checkParent(to), d.checkEntry(from), d.checkEntry(to)); err != nil {
			return err
		}
		for name, f := range maps.Clone(d.files) {
			if within(name, from) {
				delete(d.files, name)
				d.files[to+strings.TrimPrefix(name, from)] = f
			}
		}
		return nil
	})
}
