// Package statefile keeps a value in a JSON file of the sandbox's state folder.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a path on the host. The empty File keeps nothing.
type File string

// In names a file in dir, or returns the empty File if dir is empty.
func In(dir, name string) File {
	if dir == "" {
		return ""
	}
	return File(filepath.Join(dir, name))
}

// Load leaves value alone if nothing was saved.
func (f File) Load(value any) error {
	if f == "" {
		return nil
	}
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", f, err)
	}
	return nil
}

// Save replaces the file in one step. It does not sync: the state has to
// outlive the process, not the host.
func (f File) Save(value any) error {
	if f == "" {
		return nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(string(f)+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(string(f)+".new", string(f))
}

// Remove deletes the file if it exists.
func (f File) Remove() error {
	if f == "" {
		return nil
	}
	return errors.Join(os.RemoveAll(string(f)), os.RemoveAll(string(f)+".new"))
}
