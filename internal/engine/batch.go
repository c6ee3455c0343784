package engine

import (
	"cmp"
	"sync"

	"github.com/k3yard/k3yard/internal/cluster"
)

// recordChange alters a cluster's record, or refuses to.
type recordChange = func(*cluster.Cluster) error

// batcher stores the changes that wait together in one transaction. Each transaction reads and writes
// the whole record, so one for each worker of a large cluster would keep its servers waiting.
type batcher struct {
	commit func(recordChange) (*cluster.Cluster, error)
	// turn is held by the caller that commits for all.
	turn chan struct{}

	mu      sync.Mutex
	waiting []*batched
}

type batched struct {
	change recordChange
	done   chan struct{}
	record *cluster.Cluster
	err    error
}

func newBatcher(commit func(recordChange) (*cluster.Cluster, error)) *batcher {
	return &batcher{commit: commit, turn: make(chan struct{}, 1)}
}

// update returns once the change is on disk. Nothing is undone for a change that refuses, so it must
// do so before it alters anything. The record has the others' changes too, and is only to be read.
func (b *batcher) update(change recordChange) (*cluster.Cluster, error) {
	mine := &batched{change: change, done: make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, mine)
	b.mu.Unlock()
	select {
	case <-mine.done:
	case b.turn <- struct{}{}:
		b.commitWaiting()
		<-b.turn
	}
	return mine.record, mine.err
}

func (b *batcher) commitWaiting() {
	b.mu.Lock()
	batch := b.waiting
	b.waiting = nil
	b.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	record, err := b.commit(func(c *cluster.Cluster) error {
		for _, one := range batch {
			one.err = one.change(c)
		}
		return nil
	})
	for _, one := range batch {
		one.record, one.err = record, cmp.Or(one.err, err)
		close(one.done)
	}
}
