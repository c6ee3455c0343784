package service

import (
	"context"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
)

const (
	// watchGap merges a burst of changes into one look, and watchIdle is the longest time without one.
	watchGap  = 200 * time.Millisecond
	watchIdle = 30 * time.Second
)

// watchClusters calls look at once, after changes, and within the time that it returned. look must change no record.
func (s *Service) watchClusters(ctx context.Context, look func([]*cluster.Cluster) time.Duration) {
	changed, unsubscribe := s.Subscribe(events.AllClusters)
	defer unsubscribe()
	for {
		within := watchIdle
		if clusters, err := s.store.SharedClusters(); err != nil {
			s.log.Error("cannot read the clusters", "error", err)
		} else {
			within = look(clusters)
		}
		if !awaitSignal(ctx, nil, watchGap) || !awaitSignal(ctx, changed, within-watchGap) {
			return
		}
	}
}

// awaitSignal waits for the signal or the limit, and reports whether the context lasted.
func awaitSignal(ctx context.Context, signal <-chan struct{}, limit time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-signal:
	case <-time.After(limit):
	}
	return ctx.Err() == nil
}
