package store

import (
	"bytes"
	"errors"
	"maps"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
)

// shared holds what readers would otherwise decode again and again.
type shared struct {
	clusters    memo[*cluster.Cluster]
	farewells   memo[*cluster.Farewell]
	authorities memo[time.Time]
}

// memo keeps what was made of each record of one bucket. An entry is used only while the
// bucket holds the same bytes, so no writer has to know of it. It is for read-only transactions.
type memo[T any] struct {
	mu      sync.Mutex
	entries map[string]*memoEntry[T]
}

type memoEntry[T any] struct {
	value  T
	stored []byte
	// seenIn is the last transaction in which stored was compared. Readers that no write came between have the same id.
	seenIn int
}

func (m *memo[T]) get(bucket *bolt.Bucket, key []byte, decode func([]byte) (T, error)) (value T, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, tx := m.entries[string(key)], bucket.Tx().ID()
	if entry != nil && entry.seenIn == tx {
		return entry.value, nil
	}
	stored := bucket.Get(key)
	if stored == nil {
		return value, ErrNotFound
	}
	if entry != nil && bytes.Equal(entry.stored, stored) {
		entry.seenIn = tx
		return entry.value, nil
	}
	if value, err = decode(stored); err != nil {
		return value, err
	}
	if m.entries == nil {
		m.entries = map[string]*memoEntry[T]{}
	}
	if entry == nil {
		maps.DeleteFunc(m.entries, func(key string, e *memoEntry[T]) bool { return e.seenIn < tx && bucket.Get([]byte(key)) == nil })
	}
	m.entries[string(key)] = &memoEntry[T]{value: value, stored: bytes.Clone(stored), seenIn: tx}
	return value, nil
}

// allShared is all, with records that other readers hold too.
func (t table[T]) allShared(tx *bolt.Tx, m *memo[*T]) ([]*T, error) {
	var values []*T
	bucket := t.bucket(tx)
	err := bucket.ForEach(func(key, _ []byte) error {
		value, err := m.get(bucket, key, t.decode)
		values = append(values, value)
		return err
	})
	return values, err
}

// SharedCluster is Cluster for a caller that changes nothing in the record. Until
// the next change is stored, every such caller gets the same one.
func (s *Store) SharedCluster(name string) (*cluster.Cluster, error) {
	return view(s, func(tx *bolt.Tx) (*cluster.Cluster, error) {
		return s.shared.clusters.get(clusters.bucket(tx), []byte(name), clusters.decode)
	})
}

// SharedClusters lists the records of SharedCluster by name. The slice is the caller's own.
func (s *Store) SharedClusters() ([]*cluster.Cluster, error) {
	return view(s, func(tx *bolt.Tx) ([]*cluster.Cluster, error) { return clusters.allShared(tx, &s.shared.clusters) })
}

// AuthoritiesExpire tells for each cluster when the first of its CAs does. That is zero for one that has gone.
func (s *Store) AuthoritiesExpire(of []*cluster.Cluster) ([]time.Time, error) {
	return view(s, func(tx *bolt.Tx) ([]time.Time, error) {
		ends, bucket := make([]time.Time, len(of)), tx.Bucket([]byte(clusterSecrets))
		for i, c := range of {
			var err error
			ends[i], err = s.shared.authorities.get(bucket, []byte(c.ID), func([]byte) (time.Time, error) {
				secrets, err := clusterSecrets.get(s, tx, c.ID)
				if err != nil {
					return time.Time{}, err
				}
				return secrets.AuthoritiesExpire()
			})
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
		}
		return ends, nil
	})
}
