package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
)

// KeptSpecs is how many generations of a cluster's spec are kept.
const KeptSpecs = 100

const specs table[cluster.Revision] = "specs" // by specKey

func specKey(clusterID string, generation int64) string {
	return fmt.Sprintf("%s/%019d", clusterID, generation)
}

// specKeys lists a cluster's keys, oldest first.
func specKeys(tx *bolt.Tx, clusterID string) []string {
	var keys []string
	prefix, cursor := []byte(clusterID+"/"), specs.bucket(tx).Cursor()
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
		keys = append(keys, string(key))
	}
	return keys
}

// keepSpec adds the cluster's present generation to its history.
func keepSpec(tx *bolt.Tx, c *cluster.Cluster, by string, at time.Time) error {
	revision := &cluster.Revision{Generation: c.Generation, Spec: c.Spec, Version: c.Target(), By: by, At: at}
	if before, err := specs.get(tx, specKey(c.ID, c.Generation-1)); err == nil {
		earlier, _ := before.Spec.YAML() // A stored spec holds only plain values.
		later, _ := c.Spec.YAML()
		revision.Diff = audit.Diff(earlier, later)
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	return errors.Join(specs.put(tx, specKey(c.ID, c.Generation), revision), dropSpecs(tx, c.ID, KeptSpecs))
}

// dropSpecs leaves only so many of a cluster's newest generations.
func dropSpecs(tx *bolt.Tx, clusterID string, kept int) (err error) {
	keys := specKeys(tx, clusterID)
	for _, key := range keys[:max(0, len(keys)-kept)] {
		err = errors.Join(err, specs.delete(tx, key))
	}
	return err
}

// beginHistories gives each cluster of an older format its present spec to start from.
func beginHistories(tx *bolt.Tx) error {
	all, err := clusters.all(tx)
	if err != nil {
		return err
	}
	for _, c := range all {
		by, at := c.CreatedBy, c.CreatedAt
		if c.Generation > 1 {
			by, at = "", time.Time{}
		}
		err = errors.Join(err, keepSpec(tx, c, by, at))
	}
	return err
}

// Specs lists the kept generations of a cluster's spec, newest first.
func (s *Store) Specs(clusterID string) ([]*cluster.Revision, error) {
	return view(s, func(tx *bolt.Tx) ([]*cluster.Revision, error) {
		var revisions []*cluster.Revision
		for _, key := range slices.Backward(specKeys(tx, clusterID)) {
			revision, err := specs.get(tx, key)
			if err != nil {
				return nil, err
			}
			revisions = append(revisions, revision)
		}
		return revisions, nil
	})
}

// Spec finds one generation of a cluster's spec.
func (s *Store) Spec(clusterID string, generation int64) (*cluster.Revision, error) {
	return view(s, func(tx *bolt.Tx) (*cluster.Revision, error) { return specs.get(tx, specKey(clusterID, generation)) })
}
