package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

const (
	clusters       table[cluster.Cluster]   = "clusters"       // by name
	clusterSecrets sealedTable[pki.Secrets] = "clusterSecrets" // by id
	farewells      table[cluster.Farewell]  = "farewells"      // by id

	keptFarewells = 50
)

// errUnchanged rolls a transaction back, which spares the disk a write.
var errUnchanged = errors.New("unchanged")

// NewCluster is a record with its secrets.
type NewCluster struct {
	Record  *cluster.Cluster
	Secrets *pki.Secrets
}

// CreateClusters stores all of them, or none. It fails with ErrExists if a name is taken,
// with ErrNotFound if an account or a team is gone, and as CheckSecrets does.
func (s *Store) CreateClusters(fresh ...NewCluster) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		for _, one := range fresh {
			if err := s.createCluster(tx, one.Record, one.Secrets); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) createCluster(tx *bolt.Tx, c *cluster.Cluster, secrets *pki.Secrets) error {
	if clusters.has(tx, c.Name()) {
		return ErrExists
	}
	if !accounts.has(tx, c.Spec.Account) || !teams.has(tx, c.Spec.Team) {
		return ErrNotFound
	}
	if err := s.bindSecrets(tx, c); err != nil {
		return err
	}
	_, err := tx.Bucket(logsBucket).CreateBucket([]byte(c.ID))
	return errors.Join(err, clusters.put(tx, c.Name(), c), clusterSecrets.put(s, tx, c.ID, secrets), keepSpec(tx, c, c.CreatedBy, c.CreatedAt))
}

// Cluster finds a cluster by name.
func (s *Store) Cluster(name string) (*cluster.Cluster, error) {
	return view(s, func(tx *bolt.Tx) (*cluster.Cluster, error) { return clusters.get(tx, name) })
}

// Clusters lists the clusters by name.
func (s *Store) Clusters() ([]*cluster.Cluster, error) { return view(s, clusters.all) }

// ClusterSecrets unseals a cluster's secrets.
func (s *Store) ClusterSecrets(id string) (*pki.Secrets, error) {
	return view(s, func(tx *bolt.Tx) (*pki.Secrets, error) { return clusterSecrets.get(s, tx, id) })
}

// UpdateCluster changes a record in one transaction, which an error from change
// undoes. It returns the record, and whether it differs from before.
func (s *Store) UpdateCluster(name string, change func(*cluster.Cluster) error) (c *cluster.Cluster, changed bool, err error) {
	return s.UpdateClusterAs("k3yard", name, change)
}

// UpdateClusterAs is UpdateCluster, with the name that the history gives as the author of a new generation.
// A new generation fails as CheckSecrets does.
func (s *Store) UpdateClusterAs(author, name string, change func(*cluster.Cluster) error) (c *cluster.Cluster, changed bool, err error) {
	err = s.db.Update(func(tx *bolt.Tx) error {
		if c, err = clusters.get(tx, name); err != nil {
			return err
		}
		generation := c.Generation
		if err := change(c); err != nil {
			return err
		}
		if c.Generation != generation {
			if err := s.bindSecrets(tx, c); err != nil {
				return err
			}
			if err := keepSpec(tx, c, author, time.Now().UTC()); err != nil {
				return err
			}
		}
		after, err := json.Marshal(c)
		if err != nil {
			return fmt.Errorf("write cluster %s: %w", name, err)
		}
		if bytes.Equal(after, clusters.bucket(tx).Get([]byte(name))) {
			return errUnchanged
		}
		return clusters.bucket(tx).Put([]byte(name), after)
	})
	if errors.Is(err, errUnchanged) {
		return c, false, nil
	}
	return c, err == nil, err
}

// RemoveCluster forgets a cluster, its secrets, its history and its log, and keeps the farewell.
// A cluster with snapshots in S3 leaves an archive.
func (s *Store) RemoveCluster(farewell *cluster.Farewell) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(s.keepArchive(tx, farewell), noteKeptVolumes(tx, farewell), dropCluster(tx, farewell))
	})
}

func dropCluster(tx *bolt.Tx, farewell *cluster.Farewell) error {
	err := errors.Join(
		tx.Bucket(logsBucket).DeleteBucket([]byte(farewell.ID)),
		clusters.delete(tx, farewell.Name),
		dropSpecs(tx, farewell.ID, 0),
		clusterSecrets.delete(tx, farewell.ID),
		farewells.put(tx, farewell.ID, farewell),
	)
	all, listErr := newestFirst(farewells.all(tx))
	for _, old := range all[min(len(all), keptFarewells):] {
		err = errors.Join(err, farewells.delete(tx, old.ID))
	}
	return errors.Join(err, listErr)
}

// Farewells lists the recently deleted clusters, newest first. The records are shared, and nobody may change them.
func (s *Store) Farewells() ([]*cluster.Farewell, error) {
	return view(s, func(tx *bolt.Tx) ([]*cluster.Farewell, error) {
		return newestFirst(farewells.allShared(tx, &s.shared.farewells))
	})
}

func newestFirst(all []*cluster.Farewell, err error) ([]*cluster.Farewell, error) {
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *cluster.Farewell) int { return b.DeletedAt.Compare(a.DeletedAt) })
	return all, nil
}
