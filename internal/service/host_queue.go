package service

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/events"
)

type hostID struct{ account, name string }

// hostChecks knows which hosts wait for a check, and which are being worked on.
type hostChecks struct {
	mu      sync.Mutex
	waiting []hostID
	running map[hostID]int
	// arrived wakes one worker, which wakes the next.
	arrived chan struct{}
}

func newHostChecks() *hostChecks {
	return &hostChecks{running: map[hostID]int{}, arrived: make(chan struct{}, 1)}
}

// add takes a host that is being checked too: that check may have begun before what calls for this one.
func (q *hostChecks) add(id hostID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.waiting, id) {
		q.waiting = append(q.waiting, id)
	}
	events.Signal(q.arrived)
}

// due yields a worker each host whose work it has begun, until the context ends.
func (q *hostChecks) due(ctx context.Context) iter.Seq[hostID] {
	return func(yield func(hostID) bool) {
		for ctx.Err() == nil {
			if id, found := q.take(); !found {
				select {
				case <-ctx.Done():
				case <-q.arrived:
				}
			} else if !yield(id) {
				return
			}
		}
	}
}

// take begins the work on the first host that waits and is not being worked on.
func (q *hostChecks) take() (id hostID, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(id hostID) bool { return q.running[id] == 0 })
	if i < 0 {
		return id, false
	}
	id = q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.running[id]++
	events.Signal(q.arrived)
	return id, true
}

func (q *hostChecks) begin(id hostID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running[id]++
}

func (q *hostChecks) end(id hostID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[id]--; q.running[id] == 0 {
		delete(q.running, id)
	}
	events.Signal(q.arrived)
}

// busy holds the names of an account's hosts that wait or are being worked on.
func (q *hostChecks) busy(account string) map[string]bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	names := map[string]bool{}
	for _, id := range slices.AppendSeq(slices.Clone(q.waiting), maps.Keys(q.running)) {
		if id.account == account {
			names[id.name] = true
		}
	}
	return names
}
