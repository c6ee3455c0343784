// Package clock shortens the simulated machines' delays.
package clock

import (
	"context"
	"time"
)

// Speed divides every delay.
type Speed float64

// Real returns how long a simulated duration lasts.
func (s Speed) Real(d time.Duration) time.Duration {
	return time.Duration(float64(d) / float64(s))
}

// Sleep waits for a simulated duration, or returns ctx's error.
func (s Speed) Sleep(ctx context.Context, d time.Duration) error {
	// The minimum keeps retry loops from spinning at very high speeds.
	timer := time.NewTimer(max(s.Real(d), time.Millisecond))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
