package service

import (
	"context"
	"sync"
)

// Run does what k3yard does without being asked, until the context ends.
func (s *Service) Run(ctx context.Context) {
	if !s.awaitReview(ctx) {
		return
	}
	var chores sync.WaitGroup
	for _, chore := range []func(context.Context){s.keepAccess, s.keepBackingUp, s.keepBooks, s.keepChannels, s.keepChecking, s.keepExpiry, s.keepNotifying, s.keepRoom, s.keepVouching} {
		chores.Go(func() { chore(ctx) })
	}
	chores.Wait()
}
