package store

import (
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/cluster"
)

// detachments are never dropped: only they tell a running cluster's resources from orphans.
const detachments table[cluster.Detachment] = "detachments" // by the cluster's id

// DetachCluster forgets a cluster and its secrets, unless check refuses the record as it is then.
// Its hosts keep their leases, so that no other cluster gets them.
func (s *Store) DetachCluster(name, by string, check func(*cluster.Cluster) error) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		c, err := clusters.get(tx, name)
		if err != nil {
			return err
		}
		if err := check(c); err != nil {
			return err
		}
		lent, err := hostsOf(tx, c.Spec.Account)
		for _, h := range lent {
			if h.Lease != nil && h.Lease.ClusterID == c.ID {
				h.Lease.Detached = true
				err = errors.Join(err, hosts.put(tx, hostKey(h.Account, h.Name), h))
			}
		}
		return errors.Join(err,
			detachments.put(tx, c.ID, &cluster.Detachment{
				ID: c.ID, Name: name, Team: c.Spec.Team, Account: c.Spec.Account, TokenMarks: c.TokenMarks, Disclosures: c.Disclosures,
			}),
			dropCluster(tx, &cluster.Farewell{
				ID: c.ID, Name: name, Team: c.Spec.Team, Account: c.Spec.Account, DeletedBy: by, DeletedAt: time.Now().UTC(), Detached: true,
			}))
	})
}

// Detachments lists the clusters that run on without k3yard.
func (s *Store) Detachments() ([]*cluster.Detachment, error) { return view(s, detachments.all) }
