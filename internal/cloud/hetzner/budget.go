package hetzner

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
)

const (
	maxInFlight = 16
	// reserveShare of the allowance is left to the controllers inside the clusters.
	reserveShare = 20
	// longestPause bounds a wait, after which one call reads the headers again.
	longestPause = 30 * time.Second
	// unexplainedPause follows a 429 whose headers show calls to spare.
	unexplainedPause = 5 * time.Second
)

// budget stops calls before the project's allowance runs out. The allowance is
// shared with every other token of the project, so only the headers can tell.
type budget struct {
	next  http.RoundTripper
	slots chan struct{}
	// probe is held by the one call that finds out whether a pause has helped.
	probe sync.Mutex

	mu          sync.Mutex
	pausedUntil time.Time
}

func newBudget(next http.RoundTripper) *budget {
	return &budget{next: next, slots: make(chan struct{}, maxInFlight)}
}

func (b *budget) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	if !b.paused().IsZero() {
		b.probe.Lock()
		defer b.probe.Unlock()
	}
	if until := b.paused(); time.Now().Before(until) {
		return nil, &cloud.ThrottledError{Until: until}
	}
	response, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	wait := timeToRefillReserve(response.Header, time.Now())
	if response.StatusCode != http.StatusTooManyRequests {
		b.pause(wait)
		return response, nil
	}
	_ = response.Body.Close()
	if wait == 0 {
		wait = unexplainedPause
	}
	return nil, &cloud.ThrottledError{Until: b.pause(wait)}
}

// paused is the end of the last pause, or zero if an answer since has shown calls to spare.
func (b *budget) paused() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.pausedUntil
}

// pause holds calls back for at least that long, and returns the end of the pause.
func (b *budget) pause(wait time.Duration) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch until := time.Now().Add(wait); {
	case until.Before(b.pausedUntil):
	case wait == 0:
		b.pausedUntil = time.Time{}
	default:
		b.pausedUntil = until
	}
	return b.pausedUntil
}

// timeToRefillReserve is zero while more than the reserve is left.
func timeToRefillReserve(header http.Header, now time.Time) time.Duration {
	number := func(name string) int64 {
		value, _ := strconv.ParseInt(header.Get("RateLimit-"+name), 10, 64)
		return value
	}
	limit, remaining := number("Limit"), number("Remaining")
	short := limit/reserveShare + 1 - remaining
	if limit <= remaining || short <= 0 {
		return 0
	}
	perCall := time.Unix(number("Reset"), 0).Sub(now) / time.Duration(limit-remaining)
	return min(max(time.Duration(short)*perCall, time.Second), longestPause)
}
