package hetzner

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

const requestsPerHour = 3600

// budget is a project's rate limit. Its zero value is full.
type budget struct {
	used   float64
	at     time.Time
	frozen bool
}

// spend takes one request if there is one left, and sets the rate headers.
func (b *budget) spend(refillPerSecond float64, header http.Header) bool {
	now := time.Now()
	if !b.frozen {
		b.used = max(0, b.used-now.Sub(b.at).Seconds()*refillPerSecond)
	}
	b.at = now
	allowed := b.used+1 <= requestsPerHour
	if allowed {
		b.used++
	}
	full := float64(now.UnixMilli())/1000 + b.used/refillPerSecond
	header.Set("RateLimit-Limit", strconv.Itoa(requestsPerHour))
	header.Set("RateLimit-Remaining", strconv.Itoa(int(requestsPerHour-b.used)))
	header.Set("RateLimit-Reset", strconv.FormatInt(int64(math.Ceil(full)), 10))
	return allowed
}
