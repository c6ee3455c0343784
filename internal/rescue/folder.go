package rescue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	folderMode = 0o700
	fileMode   = 0o600
)

// makeFolder makes a folder that only its owner opens, or takes one that is empty.
func makeFolder(dir string) error {
	err := os.Mkdir(dir, folderMode)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and nothing in it is overwritten: name a new folder with --out", dir)
	}
	return os.Chmod(dir, folderMode)
}

// newFolder makes one of that name, or with the first number after it that is free.
func newFolder(name string) (string, error) {
	for dir, number := name, 2; ; dir, number = fmt.Sprintf("%s-%d", name, number), number+1 {
		if err := os.Mkdir(dir, folderMode); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func writeFiles(dir string, files []File) error {
	for _, f := range files {
		path := filepath.Join(dir, filepath.FromSlash(f.Name))
		if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
			return err
		}
		file, err := createNew(path)
		if err != nil {
			return err
		}
		_, err = file.Write(f.Content)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
}

// SaveArchive makes a private file before it fetches the content, so that no secret is asked for in vain.
func SaveArchive(path string, fetch func() ([]byte, error)) error {
	file, err := createNew(path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is not overwritten: name a new file with --out", path)
	} else if err != nil {
		return err
	}
	archive, err := fetch()
	if err == nil {
		_, err = file.Write(archive)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
