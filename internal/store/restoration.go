package store

import (
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/ledger"
)

const restorations table[Restoration] = "restoration"

const restorationKey = "latest"

// Restoration says that the data came from a backup.
type Restoration struct {
	TakenAt    time.Time `json:"takenAt"`
	RestoredAt time.Time `json:"restoredAt"`
	// Suspended lasts until an admin has chosen who has access again.
	Suspended bool `json:"suspended,omitempty"`
	// HostKeys are those that an admin has confirmed, by the machine's name.
	HostKeys map[string]string `json:"hostKeys,omitempty"`
}

// MarkRestored suspends all access and holds every cluster until an admin has reviewed them. What was
// issued for a short while, or was waiting to be sent or decided, may have ended since, and so ends now.
func (s *Store) MarkRestored(takenAt time.Time) error {
	at := time.Now().UTC()
	err := s.db.Update(func(tx *bolt.Tx) error {
		all, err := clusters.all(tx)
		for _, c := range all {
			c.Unreviewed, c.Grants = true, nil
			err = errors.Join(err, clusters.put(tx, c.Name(), c))
		}
		return errors.Join(err,
			empty(sessions.bucket(tx)), empty(links.bucket(tx)), empty(kubeconfigs.bucket(tx)), empty(tx.Bucket(outboxBucket)),
			approvals.deleteWhere(tx, func(a *ledger.Approval) bool { return a.StateAt(at) == ledger.Pending }),
			restorations.put(tx, restorationKey, &Restoration{TakenAt: takenAt.UTC(), RestoredAt: at, Suspended: true}),
		)
	})
	if err != nil {
		return err
	}
	return s.AppendAudit(audit.Entry{Time: at, Actor: "k3yard restore", Action: "review.open", Detail: "Restored the backup of " + takenAt.UTC().Format(time.RFC3339) + "."})
}

// empty keeps the bucket, with its sequence and the buckets in it.
func empty(bucket *bolt.Bucket) error {
	var keys [][]byte
	err := bucket.ForEach(func(key, _ []byte) error {
		keys = append(keys, slices.Clone(key))
		return nil
	})
	for _, key := range keys {
		if inner := bucket.Bucket(key); inner != nil {
			err = errors.Join(err, empty(inner))
		} else {
			err = errors.Join(err, bucket.Delete(key))
		}
	}
	return err
}

// Restoration is the latest one. It is zero for data that was never restored.
func (s *Store) Restoration() (Restoration, error) {
	r, err := view(s, func(tx *bolt.Tx) (*Restoration, error) { return restorations.get(tx, restorationKey) })
	if errors.Is(err, ErrNotFound) {
		return Restoration{}, nil
	} else if err != nil {
		return Restoration{}, err
	}
	return *r, nil
}

// ConfirmHostKey stores an admin's word on a machine's host key.
func (s *Store) ConfirmHostKey(machine, key string) error {
	_, err := update(s, restorations, restorationKey, func(r *Restoration) error {
		if r.HostKeys == nil {
			r.HostKeys = map[string]string{}
		}
		r.HostKeys[machine] = key
		return nil
	})
	return err
}

// EndSuspension disables every person and deletes every API token but those with these ids.
// It fails with ErrNotFound if access is not suspended.
func (s *Store) EndSuspension(people, tokens []string) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		r, err := restorations.get(tx, restorationKey)
		if err != nil {
			return err
		} else if !r.Suspended {
			return ErrNotFound
		}
		r.Suspended = false
		everyone, err := users.all(tx)
		for _, user := range everyone {
			user.Disabled = user.Disabled || !slices.Contains(people, user.ID)
			err = errors.Join(err, users.put(tx, user.ID, user))
		}
		return errors.Join(err,
			apiTokens.deleteWhere(tx, func(t *auth.APIToken) bool { return !slices.Contains(tokens, t.ID) }),
			restorations.put(tx, restorationKey, r),
		)
	})
}
