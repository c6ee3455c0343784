// Package store keeps k3yard's data in one bbolt file, with secrets sealed by
// a key that lives outside it.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

// Errors that callers act on.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrInUse    = errors.New("in use")
)

const (
	databaseFile = "k3yard.db"
	// DefaultKeyFile is the sealing key's name inside the data folder.
	DefaultKeyFile = "sealing.key"
)

// Store is the open database. It is safe for concurrent use.
type Store struct {
	db     *database
	sealer sealer
	// auditRate counts the entries of each source in each lane.
	auditRate *auth.Limiter
	// gatewayWrites counts the gateway's entries that are on their way to the disk.
	gatewayWrites atomic.Int32
	shared        shared
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Dir is the data folder.
func (s *Store) Dir() string { return s.db.dir }

// table is a bucket of JSON records of one type.
type table[T any] string

func (t table[T]) bucket(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(t)) }

func (t table[T]) has(tx *bolt.Tx, key string) bool { return t.bucket(tx).Get([]byte(key)) != nil }

func (t table[T]) get(tx *bolt.Tx, key string) (*T, error) {
	data := t.bucket(tx).Get([]byte(key))
	if data == nil {
		return nil, ErrNotFound
	}
	return t.decode(data)
}

func (t table[T]) decode(data []byte) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, fmt.Errorf("read a record of %s: %w", t, err)
	}
	return value, nil
}

func (t table[T]) put(tx *bolt.Tx, key string, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("write a record of %s: %w", t, err)
	}
	return t.bucket(tx).Put([]byte(key), data)
}

func (t table[T]) delete(tx *bolt.Tx, key string) error { return t.bucket(tx).Delete([]byte(key)) }

// all returns the records in the order of their keys.
func (t table[T]) all(tx *bolt.Tx) ([]*T, error) {
	var values []*T
	err := t.bucket(tx).ForEach(func(_, data []byte) error {
		value, err := t.decode(data)
		values = append(values, value)
		return err
	})
	return values, err
}

func (t table[T]) deleteWhere(tx *bolt.Tx, match func(*T) bool) error {
	var keys []string
	err := t.bucket(tx).ForEach(func(key, data []byte) error {
		value, err := t.decode(data)
		if err == nil && match(value) {
			keys = append(keys, string(key))
		}
		return err
	})
	for _, key := range keys {
		err = errors.Join(err, t.delete(tx, key))
	}
	return err
}

// view runs a read that yields a value.
func view[T any](s *Store, read func(*bolt.Tx) (T, error)) (T, error) {
	var value T
	err := s.db.View(func(tx *bolt.Tx) (err error) {
		value, err = read(tx)
		return err
	})
	return value, err
}

// update changes one record in a transaction, which an error from change undoes.
func update[T any](s *Store, t table[T], key string, change func(*T) error) (value *T, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		if value, err = t.get(tx, key); err != nil {
			return err
		}
		if err := change(value); err != nil {
			return err
		}
		return t.put(tx, key, value)
	})
	return value, err
}
