package store

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// sealer encrypts with AES-256-GCM. Each value is bound to its bucket and key, so that
// one cannot be moved to where another stood. A rotation recognises sealed values by that too.
type sealer struct {
	key  []byte
	aead cipher.AEAD
}

// newSealer takes a key of keyBytes, with which neither call can fail.
func newSealer(key []byte) sealer {
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer{key: key, aead: aead}
}

func (s sealer) seal(bucket, key string, plain []byte) []byte {
	return s.aead.Seal(nil, nil, plain, place(bucket, key))
}

func (s sealer) open(bucket, key string, sealed []byte) ([]byte, error) {
	return s.aead.Open(nil, nil, sealed, place(bucket, key))
}

func place(bucket, key string) []byte {
	// The first format bound the key's check to its name alone.
	if bucket == string(metaBucket) {
		return []byte(key)
	}
	return []byte(bucket + "/" + key)
}

// sealedTable is a bucket of sealed JSON records of one type.
type sealedTable[T any] string

func (t sealedTable[T]) get(s *Store, tx *bolt.Tx, key string) (*T, error) {
	sealed := tx.Bucket([]byte(t)).Get([]byte(key))
	if sealed == nil {
		return nil, ErrNotFound
	}
	plain, err := s.sealer.open(string(t), key, sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: unseal a record of %s: %w", ErrDamaged, t, err)
	}
	return table[T](t).decode(plain)
}

func (t sealedTable[T]) put(s *Store, tx *bolt.Tx, key string, value *T) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("write a record of %s: %w", t, err)
	}
	return tx.Bucket([]byte(t)).Put([]byte(key), s.sealer.seal(string(t), key, plain))
}

func (t sealedTable[T]) delete(tx *bolt.Tx, key string) error { return table[T](t).delete(tx, key) }
