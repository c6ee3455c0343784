package engine

import (
	"maps"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Activity is what the engine is doing, and has done since it started.
type Activity struct {
	// Steps is by the cluster's id.
	Steps      map[string]Steps
	Attempts   Attempts
	Operations map[cluster.Phase]Operations
	// Usage is by the name of each open account that has a cloud.
	Usage map[string]cloud.Usage
}

// Steps counts a cluster's steps. Those that wait are between two attempts.
type Steps struct{ Running, Waiting, Blocked int }

// Attempts counts the attempts at steps by how they ended. Done includes those that were no longer needed.
type Attempts struct{ Done, Failed, Throttled, Blocked uint64 }

// Operations are the completed ones of a kind.
type Operations struct {
	Count uint64
	Took  time.Duration
}

// tally keeps the counts that outlast a runner.
type tally struct {
	mu         sync.Mutex
	attempts   Attempts
	operations map[cluster.Phase]Operations
}

// Activity calls no cloud.
func (e *Engine) Activity() Activity {
	a := Activity{Steps: map[string]Steps{}, Usage: map[string]cloud.Usage{}}
	e.tally.mu.Lock()
	a.Attempts, a.Operations = e.tally.attempts, maps.Clone(e.tally.operations)
	e.tally.mu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	for id, r := range e.runners {
		if steps := r.steps.Load(); steps != nil {
			a.Steps[id] = *steps
		}
	}
	for name, project := range e.projects {
		if metered, ok := project.Provider().(cloud.Metered); ok {
			a.Usage[name] = metered.Usage()
		}
	}
	return a
}

func (t *tally) countAttempt(o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case o.block != nil:
		t.attempts.Blocked++
	case !o.resumeAt.IsZero():
		t.attempts.Throttled++
	case o.trouble != "":
		t.attempts.Failed++
	default:
		t.attempts.Done++
	}
}

func (t *tally) countOperation(kind cluster.Phase, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.operations == nil {
		t.operations = map[cluster.Phase]Operations{}
	}
	t.operations[kind] = Operations{Count: t.operations[kind].Count + 1, Took: t.operations[kind].Took + max(took, 0)}
}

// countEnded counts an operation that has ended between two passes.
func (t *tally) countEnded(before, after cluster.Operation) {
	if !after.EndedAt.IsZero() && !after.EndedAt.Equal(before.EndedAt) {
		t.countOperation(after.Kind, after.EndedAt.Sub(after.StartedAt))
	}
}

func (b *board) count() *Steps {
	var steps Steps
	for _, t := range b.tasks {
		switch {
		case t.block != nil:
			steps.Blocked++
		case t.cancel != nil:
			steps.Running++
		default:
			steps.Waiting++
		}
	}
	return &steps
}
