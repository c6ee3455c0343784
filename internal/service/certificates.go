package service

import (
	"errors"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

// authoritiesExpire is zero for a cluster that has gone since it was read.
func (s *Service) authoritiesExpire(c *cluster.Cluster) (time.Time, error) {
	secrets, err := s.store.ClusterSecrets(c.ID)
	if errors.Is(err, store.ErrNotFound) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, err
	}
	return secrets.AuthoritiesExpire()
}
