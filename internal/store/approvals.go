package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/ledger"
)

const (
	approvals table[ledger.Approval] = "approvals" // by id

	// KeptApprovals is how many requests are kept besides the pending ones.
	KeptApprovals = 200
)

// PutApproval stores a request, and forgets the oldest of those that are settled.
func (s *Store) PutApproval(a *ledger.Approval) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if err := approvals.put(tx, a.ID, a); err != nil {
			return err
		}
		all, err := newestApprovals(tx)
		settled := slices.DeleteFunc(all, func(other *ledger.Approval) bool {
			return other.ID == a.ID || other.StateAt(time.Now()) == ledger.Pending
		})
		for _, old := range settled[min(len(settled), KeptApprovals):] {
			err = errors.Join(err, approvals.delete(tx, old.ID))
		}
		return err
	})
}

// Approval finds a request by its id.
func (s *Store) Approval(id string) (*ledger.Approval, error) {
	return view(s, func(tx *bolt.Tx) (*ledger.Approval, error) { return approvals.get(tx, id) })
}

// Approvals lists the requests, newest first.
func (s *Store) Approvals() ([]*ledger.Approval, error) { return view(s, newestApprovals) }

func newestApprovals(tx *bolt.Tx) ([]*ledger.Approval, error) {
	all, err := approvals.all(tx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *ledger.Approval) int { return b.RequestedAt.Compare(a.RequestedAt) })
	return all, nil
}
