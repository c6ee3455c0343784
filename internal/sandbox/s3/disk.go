package s3

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// disk is the folder that keeps the buckets, or empty. A key can be longer than
// a file's name, so the file is named by the key's hash, and starts with the quoted key.
type disk string

const objectSuffix = ".object"

func (d disk) path(bucket, key string) string {
	return filepath.Join(string(d), bucket, digest([]byte(key))+objectSuffix)
}

func (d disk) create(bucket string) error {
	if d == "" {
		return nil
	}
	return os.MkdirAll(filepath.Join(string(d), bucket), 0o700)
}

func (d disk) save(bucket, key string, data []byte) error {
	if d == "" {
		return nil
	}
	path := d.path(bucket, key)
	if err := os.WriteFile(path+".new", append([]byte(strconv.Quote(key)+"\n"), data...), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (d disk) remove(bucket, key string) error {
	if d == "" {
		return nil
	}
	return os.RemoveAll(d.path(bucket, key))
}

func (d disk) load(s *Service) error {
	folders, err := os.ReadDir(string(d))
	if d == "" || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		err = errors.Join(err, d.loadBucket(s, folder.Name()))
	}
	return err
}

func (d disk) loadBucket(s *Service, name string) error {
	files, err := os.ReadDir(filepath.Join(string(d), name))
	if err := errors.Join(err, s.CreateBucket(name)); err != nil {
		return err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != objectSuffix {
			continue
		}
		content, readErr := os.ReadFile(filepath.Join(string(d), name, file.Name()))
		quoted, data, _ := bytes.Cut(content, []byte("\n"))
		key, err := strconv.Unquote(string(quoted))
		if err := errors.Join(readErr, err); err != nil {
			return err
		}
		s.buckets[name].objects[key] = data
	}
	return nil
}
