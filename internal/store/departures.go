package store

import (
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/auth"
)

const (
	departures table[auth.Departure] = "departures" // by id

	keptDepartures = 500
)

// AddDeparture keeps a departure, and drops the oldest once there are too many.
func (s *Store) AddDeparture(d *auth.Departure) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if err := departures.put(tx, d.ID, d); err != nil {
			return err
		}
		all, err := newestDepartures(tx)
		for _, old := range all[min(len(all), keptDepartures):] {
			err = errors.Join(err, departures.delete(tx, old.ID))
		}
		return err
	})
}

// Departures lists the departures, newest first.
func (s *Store) Departures() ([]*auth.Departure, error) { return view(s, newestDepartures) }

func newestDepartures(tx *bolt.Tx) ([]*auth.Departure, error) {
	all, err := departures.all(tx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *auth.Departure) int { return b.At.Compare(a.At) })
	return all, nil
}
