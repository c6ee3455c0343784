package hetzner

import (
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
)

// allowance is a project's 3,600 calls, which come back at one a second.
type allowance struct{ status, remaining, calls int }

func (a *allowance) RoundTrip(*http.Request) (*http.Response, error) {
	a.calls++
	header := http.Header{}
	header.Set("RateLimit-Limit", "3600")
	header.Set("RateLimit-Remaining", strconv.Itoa(a.remaining))
	header.Set("RateLimit-Reset", strconv.FormatInt(time.Now().Unix()+int64(3600-a.remaining), 10))
	return &http.Response{StatusCode: a.status, Header: header, Body: http.NoBody}, nil
}

func TestCallsPauseUntilTheReserveIsBack(t *testing.T) {
	for name, c := range map[string]struct {
		first allowance
		pause time.Duration
	}{
		"above the reserve":       {allowance{status: http.StatusOK, remaining: 181}, 0},
		"into the reserve":        {allowance{status: http.StatusOK, remaining: 171}, 10 * time.Second},
		"used up":                 {allowance{status: http.StatusTooManyRequests}, 30 * time.Second},
		"429 with calls to spare": {allowance{status: http.StatusTooManyRequests, remaining: 3000}, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				project := c.first
				b := newBudget(&project)
				call := func() error {
					response, err := b.RoundTrip(&http.Request{})
					if err != nil {
						return err
					}
					return response.Body.Close()
				}
				require.Equal(t, c.first.status == http.StatusOK, call() == nil)
				if c.pause > 0 {
					var throttled *cloud.ThrottledError
					require.ErrorAs(t, call(), &throttled)
					assert.Equal(t, c.pause, time.Until(throttled.Until))
				}
				assert.Equal(t, 1, project.calls)

				time.Sleep(c.pause)
				project.status, project.remaining = http.StatusOK, 3000
				require.NoError(t, call())
				require.NoError(t, call())
			})
		})
	}
}
