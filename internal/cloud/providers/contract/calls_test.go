package contract

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// loseFirstReplies drops the connection after the first change at each path, and returns a count of those.
func loseFirstReplies(g cloudGround) (lost func() int) {
	var mu sync.Mutex
	seen := map[string]bool{}
	g.SetHooks(disturb.Hooks{After: func(call disturb.Call) {
		mu.Lock()
		defer mu.Unlock()
		if key := call.Method + call.Path; !seen[key] && !strings.Contains(call.Path, "/operations/") {
			seen[key] = true
			panic(http.ErrAbortHandler)
		}
	}})
	return func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(seen)
	}
}

func TestLostRepliesDuplicateAndLeaveNothing(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		s.create(s.prepare())
		undisturbed := len(s.held())
		s.deletingLeavesNothing()

		s.persistent = true
		lost := loseFirstReplies(g)
		m := s.create(s.prepare())
		s.boot(m.Name, "")
		assert.Len(s, s.held(), undisturbed)
		building := lost()
		assert.GreaterOrEqual(s, building, 3)
		s.deletingLeavesNothing()
		assert.Greater(s, lost(), building)
	})
}

func TestAListingHasEveryPage(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		order := s.prepare()
		var names []string
		var orders sync.WaitGroup
		for number := range g.shortestPage(s.T) + 1 {
			names = append(names, machineName(number))
			orders.Go(func() {
				_, err := s.CreateMachine(s.ctx, numbered(order, number))
				assert.NoError(s, err)
			})
		}
		orders.Wait()

		s.Provider = s.open()
		var listed []string
		for _, m := range s.recount().Where(owned).OfKind(cloud.Machine) {
			m = s.available(cloud.Machine, m.Name)
			assert.True(s, m.PublicIP.IsValid() && m.Link(order.Network.ID).IP.IsValid(), "%s lacks an address", m.Name)
			listed = append(listed, m.Name)
		}
		assert.ElementsMatch(s, names, listed)
	})
}

func TestThrottlingNamesATimeAndProvesNothingAbsent(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		order := s.prepare()
		g.inject(s.T, standin.Faults{Requests: []disturb.Request{{Effect: disturb.Refuse, Status: http.StatusTooManyRequests, Count: -1}}})
		began := time.Now()
		var throttled *cloud.ThrottledError
		_, err := s.CreateMachine(s.ctx, order)
		require.ErrorAs(s, err, &throttled)
		assert.WithinRange(s, throttled.Until, began, began.Add(10*time.Minute))
		listing, err := s.Recount(s.ctx)
		require.ErrorAs(s, err, &throttled)
		assert.False(s, listing.Known)
		_, err = s.Exists(s.ctx, order.Network)
		require.ErrorAs(s, err, &throttled)

		g.Clear()
		s.until(func() error {
			_, err := s.Recount(s.ctx)
			return err
		})
		s.create(order)
	})
}
