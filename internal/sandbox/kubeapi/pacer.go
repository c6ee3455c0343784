package kubeapi

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// pacer tells one controller when to work on each object: once for given
// inputs, and again with a growing delay for as long as that fails.
type pacer struct {
	scaled func(time.Duration) time.Duration
	tasks  map[types.UID]*task
	wake   time.Time
}

type task struct {
	inputs  string
	next    time.Time
	backoff time.Duration
	done    bool
	seen    bool
}

// due says whether to work on an object now. New inputs start it afresh, after a delay.
func (p *pacer) due(id types.UID, inputs string, delay time.Duration) bool {
	t := p.tasks[id]
	if t == nil || t.inputs != inputs {
		t = &task{inputs: inputs, next: time.Now().Add(p.scaled(delay)), backoff: firstBackoff}
		p.tasks[id] = t
	}
	t.seen = true
	if !t.done && time.Now().Before(t.next) {
		p.wakeBy(t.next)
		return false
	}
	return !t.done
}

// finish records the outcome of work on an object that due was asked about.
func (p *pacer) finish(id types.UID, err error) {
	t := p.tasks[id]
	if t.done = err == nil; !t.done {
		t.next = time.Now().Add(p.scaled(t.backoff))
		t.backoff = min(2*t.backoff, maxBackoff)
		p.wakeBy(t.next)
	}
}

// again makes work that was due come round once more.
func (p *pacer) again(id types.UID, delay time.Duration) {
	t := p.tasks[id]
	t.next = time.Now().Add(p.scaled(delay))
	p.wakeBy(t.next)
}

func (p *pacer) begin() {
	p.wake = time.Time{}
	for _, t := range p.tasks {
		t.seen = false
	}
}

func (p *pacer) forgetUnseen() {
	maps.DeleteFunc(p.tasks, func(_ types.UID, t *task) bool { return !t.seen })
}

func (p *pacer) wakeBy(moment time.Time) {
	if p.wake.IsZero() || moment.Before(p.wake) {
		p.wake = moment
	}
}

// alarm is nil if nothing is waiting.
func (p *pacer) alarm() <-chan time.Time {
	if p.wake.IsZero() {
		return nil
	}
	return time.After(time.Until(p.wake))
}
