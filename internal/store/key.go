package store

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const keyBytes = 32

// KeyPath is where a data folder's sealing key is. An empty keyFile means the default one inside the folder.
func KeyPath(dir, keyFile string) string {
	if keyFile == "" {
		return filepath.Join(dir, DefaultKeyFile)
	}
	return keyFile
}

// ReadKey returns the 32 bytes of a sealing key. It never creates one.
func ReadKey(path string) ([]byte, error) {
	text, err := os.ReadFile(filepath.Clean(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the sealing key %s %w, and the data cannot be opened without it: put it back, or name it with --key-file", path, errMissing)
	} else if err != nil {
		return nil, fmt.Errorf("read the sealing key: %w", err)
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != keyBytes {
		return nil, fmt.Errorf("the sealing key %s must hold %d hexadecimal digits: put back your copy of it, or name that with --key-file", path, 2*keyBytes)
	}
	return key, nil
}

var errMissing = errors.New("is missing")

// SealingKey is the key that the data is sealed with, whatever has become of its file since.
func (s *Store) SealingKey() []byte { return bytes.Clone(s.sealer.key) }

// readOrCreateKey is only for a key that nothing is sealed with yet. For existing data, a new one would hide the loss of the old.
func readOrCreateKey(path string, like fs.FileInfo) ([]byte, error) {
	key, err := ReadKey(path)
	if !errors.Is(err, errMissing) {
		return key, err
	}
	key = make([]byte, keyBytes)
	rand.Read(key)
	if err := writeKey(path, key, like); err != nil {
		return nil, err
	}
	return key, nil
}

// writeKey has the whole key on disk before it returns. The file gets the owner and mode of like, unless that is nil.
func writeKey(path string, key []byte, like fs.FileInfo) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.WriteString(hex.EncodeToString(key) + "\n")
		err = errors.Join(err, resemble(file.Name(), like), file.Sync(), file.Close())
	}
	if err == nil {
		err = renameDurably(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("write the sealing key %s: %w", path, explainFull(filepath.Dir(path), err))
	}
	return nil
}

// unlock finds the key that opens the data. rotated says that it is the one of a rotation that was cut short.
func (s *Store) unlock(keyFile string) (rotated bool, err error) {
	if err = s.tryKey(keyFile); err != nil && s.tryKey(nextKeyOf(keyFile)) == nil {
		return true, nil
	}
	return false, err
}

func (s *Store) tryKey(keyFile string) error {
	key, err := ReadKey(keyFile)
	if err != nil {
		return err
	}
	s.sealer = newSealer(key)
	return s.db.View(func(tx *bolt.Tx) error {
		if _, err := s.sealer.open(string(metaBucket), string(keyCheckKey), tx.Bucket(metaBucket).Get(keyCheckKey)); err != nil {
			return fmt.Errorf("%s %w: name the right one with --key-file. Data from before a rotation needs the key of that time", keyFile, ErrWrongKey)
		}
		return nil
	})
}
