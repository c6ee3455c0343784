package auth

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// sweepAbove is the number of keys from which idle ones are dropped.
const sweepAbove = 4096

// Limiter allows each key a burst of attempts, and then one for each interval.
type Limiter struct {
	burst    int
	interval time.Duration

	mu   sync.Mutex
	keys map[string]*rate.Limiter
	// survivors is how many keys the last sweep left. The next waits for as many
	// again, or a flood of keys would cost a sweep for each attempt.
	survivors int
}

// NewLimiter returns a limiter on which no attempt has been made.
func NewLimiter(burst int, interval time.Duration) *Limiter {
	return &Limiter{burst: burst, interval: interval, keys: map[string]*rate.Limiter{}}
}

// Attempt counts one attempt and returns zero, or else how long the key must wait.
func (l *Limiter) Attempt(key string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.keys) > max(sweepAbove, 2*l.survivors) {
		maps.DeleteFunc(l.keys, func(_ string, idle *rate.Limiter) bool { return idle.Tokens() >= float64(l.burst) })
		l.survivors = len(l.keys)
	}
	if l.keys[key] == nil {
		l.keys[key] = rate.NewLimiter(rate.Every(l.interval), l.burst)
	}
	if l.keys[key].Allow() {
		return 0
	}
	return max(time.Second, time.Duration((1-l.keys[key].Tokens())*float64(l.interval)))
}

// Forget gives a key its full burst back.
func (l *Limiter) Forget(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.keys, key)
}
