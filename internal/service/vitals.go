package service

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
)

// Vitals is the state of the whole installation, for monitoring.
type Vitals struct {
	engine.Activity
	Clusters []*cluster.Cluster
	Accounts []*cloud.Account

	// LastBackup is zero if k3yard's own data has never been backed up.
	LastBackup time.Time
	// AwaitsReview says that restored data holds back access or a cluster.
	AwaitsReview bool

	DiskFull                 bool
	DatabaseBytes, FreeBytes uint64
}

// CheckMetricsToken takes an empty token for none.
func CheckMetricsToken(token string) error {
	if token != "" && len(token) < minBootstrapToken {
		return fmt.Errorf("the metrics token has %d characters, and needs %d or more", len(token), minBootstrapToken)
	}
	return nil
}

// SetMetricsToken names a token that reads the vitals and nothing else. It is for whoever starts the process, before anything is served.
func (s *Service) SetMetricsToken(token string) {
	if token != "" {
		s.metricsToken = auth.HashToken(token)
	}
}

// Vitals takes the metrics token, or an admin's API token. It calls no cloud and no cluster.
func (s *Service) Vitals(ctx context.Context, token, from string) (Vitals, error) {
	if subtle.ConstantTimeCompare([]byte(auth.HashToken(token)), []byte(s.metricsToken)) == 0 {
		actor, err := s.ActorForToken(ctx, token, from)
		if err == nil {
			err = s.requireAdmin(actor, "metrics.read", "")
		}
		if err != nil {
			return Vitals{}, err
		}
	}
	v := Vitals{Activity: s.engine.Activity(), DiskFull: s.store.Room() != nil}
	var errs [4]error
	v.Clusters, errs[0] = s.store.SharedClusters()
	v.Accounts, errs[1] = s.store.Accounts()
	v.DatabaseBytes, v.FreeBytes, errs[2] = s.store.Sizes()
	v.LastBackup, errs[3] = s.LastGoodBackup()
	restoration, err := s.store.Restoration()
	v.AwaitsReview = restoration.Suspended || slices.ContainsFunc(v.Clusters, func(c *cluster.Cluster) bool { return c.Unreviewed })
	return v, errors.Join(err, errors.Join(errs[:]...))
}
