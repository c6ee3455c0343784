package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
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

// sealer encrypts with AES-256-GCM. Each value is bound to its place, so that
// one cannot be moved to where another stood.
type sealer struct{ aead cipher.AEAD }

func (s sealer) seal(plain []byte, place string) []byte {
	return s.aead.Seal(nil, nil, plain, []byte(place))
}

func (s sealer) open(sealed []byte, place string) ([]byte, error) {
	return s.aead.Open(nil, nil, sealed, []byte(place))
}

// loadSealer reads the key. Only new data gets a new one: for existing data it
// would hide the loss of the old key.
func loadSealer(path string, mayCreate bool) (sealer, error) {
	text, err := os.ReadFile(filepath.Clean(path))
	switch {
	case errors.Is(err, fs.ErrNotExist) && mayCreate:
		text, err = createKey(path)
	case errors.Is(err, fs.ErrNotExist):
		return sealer{}, fmt.Errorf("the sealing key %s is missing, and the data cannot be opened without it", path)
	}
	if err != nil {
		return sealer{}, fmt.Errorf("sealing key: %w", err)
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != keyBytes {
		return sealer{}, fmt.Errorf("the sealing key %s must hold %d hexadecimal digits", path, 2*keyBytes)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return sealer{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}, err
}

// createKey has the whole key on disk before anything is sealed with it.
func createKey(path string) ([]byte, error) {
	key := make([]byte, keyBytes)
	rand.Read(key)
	text := []byte(hex.EncodeToString(key) + "\n")
	file, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return nil, err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return text, errors.Join(folder.Sync(), folder.Close())
}

// sealedTable is a bucket of sealed JSON records of one type.
type sealedTable[T any] string

func (t sealedTable[T]) get(s *Store, tx *bolt.Tx, key string) (*T, error) {
	sealed := tx.Bucket([]byte(t)).Get([]byte(key))
	if sealed == nil {
		return nil, ErrNotFound
	}
	plain, err := s.sealer.open(sealed, string(t)+"/"+key)
	if err != nil {
		return nil, fmt.Errorf("unseal a record of %s: %w", t, err)
	}
	return table[T](t).decode(plain)
}

func (t sealedTable[T]) put(s *Store, tx *bolt.Tx, key string, value *T) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("write a record of %s: %w", t, err)
	}
	return tx.Bucket([]byte(t)).Put([]byte(key), s.sealer.seal(plain, string(t)+"/"+key))
}

func (t sealedTable[T]) delete(tx *bolt.Tx, key string) error { return table[T](t).delete(tx, key) }
