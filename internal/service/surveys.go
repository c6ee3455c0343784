package service

import (
	"context"
	"sync"
	"time"
)

// surveyLasts is how long the servers' answers are handed to further callers.
const surveyLasts = 3 * time.Second

// sharedSurveys has a cluster's servers asked once, however many people are watching.
type sharedSurveys struct {
	mu        sync.Mutex
	byCluster map[string]*survey
}

type survey struct {
	done    chan struct{}
	servers []Server
}

// join waits for the cluster's survey, and starts one if none is recent. A caller
// who leaves gets nothing, and does not cut it short for the others.
func (s *sharedSurveys) join(ctx context.Context, clusterID string, ask func(context.Context) []Server) []Server {
	shared := s.find(clusterID, func() []Server { return ask(context.WithoutCancel(ctx)) })
	select {
	case <-shared.done:
		return shared.servers
	case <-ctx.Done():
		return nil
	}
}

func (s *sharedSurveys) find(clusterID string, ask func() []Server) *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if recent := s.byCluster[clusterID]; recent != nil {
		return recent
	}
	if s.byCluster == nil {
		s.byCluster = map[string]*survey{}
	}
	started := &survey{done: make(chan struct{})}
	s.byCluster[clusterID] = started
	go func() {
		started.servers = ask()
		close(started.done)
		time.AfterFunc(surveyLasts, func() { s.forget(clusterID) })
	}()
	return started
}

func (s *sharedSurveys) forget(clusterID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byCluster, clusterID)
}
