package engine

import (
	"context"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

const (
	firstBackoff = 500 * time.Millisecond
	lastBackoff  = 30 * time.Second
)

// board tracks the steps that are running, waiting to be repeated, or blocked.
// None of it is stored: after a restart each step gets a fresh deadline.
type board struct {
	tasks map[plan.Key]*task
	epoch epoch
	// busy counts attempts that have not ended, and abandoned those among them that were cancelled.
	busy, abandoned int
}

// epoch changes when a person acts, which gives every blocked step another chance.
type epoch struct {
	generation int64
	retries    int
	deleting   bool
	token      string
}

type task struct {
	step      plan.Step
	deadline  time.Time
	attempts  int
	notBefore time.Time
	trouble   string
	block     *cluster.Block
	// persists says that the step is tried again while it is blocked.
	persists bool
	// cancel is set while an attempt runs.
	cancel  context.CancelFunc
	dropped bool
}

// job is what one attempt needs of its task.
type job struct {
	task     *task
	step     plan.Step
	deadline time.Time
	attempts int
	epoch    epoch
}

// outcome is how an attempt ended. With none of its fields set, it succeeded.
type outcome struct {
	job
	// trouble says why the step is to be repeated.
	trouble string
	// resumeAt is when a throttled step may go on, or a blocked one is tried again.
	resumeAt time.Time
	block    *cluster.Block
}

// reconcile takes on the steps that are new, and drops those that are known to be over.
func (b *board) reconcile(c *cluster.Cluster, steps []plan.Step, o *plan.Observation) {
	now := epoch{generation: c.Generation, retries: c.Retries, deleting: c.Deletion != nil, token: o.Token}
	for key, t := range b.tasks {
		planned := slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Key == key })
		restart := now != b.epoch && (t.cancel == nil || now.deleting != b.epoch.deleting)
		// Another version of the step, or a restore, ends it whatever could be observed.
		superseded := c.Restore.Underway() && (key.InKube() || t.step.Node.Reached(cluster.Installed)) ||
			slices.ContainsFunc(steps, func(s plan.Step) bool {
				return s.Action == key.Action && s.Node.Name != "" && s.Node.Name == t.step.Node.Name
			})
		if restart || !planned && (c.Paused || superseded || key.Decided(o)) {
			b.drop(t)
		}
	}
	b.epoch = now
	for _, step := range steps {
		if b.tasks[step.Key] == nil {
			b.tasks[step.Key] = &task{deadline: o.Now.Add(step.Deadline())}
		}
		b.tasks[step.Key].step = step
	}
}

func (b *board) drop(t *task) {
	delete(b.tasks, t.step.Key)
	t.dropped = true
	if t.cancel != nil {
		t.cancel()
		b.abandoned++
	}
}

func (b *board) dropAll() {
	for _, t := range b.tasks {
		b.drop(t)
	}
}

// due lists the tasks to start. An abandoned order may still go through, so
// whatever concludes that something is absent, or would order it again, waits for those.
func (b *board) due(steps []plan.Step, now time.Time) []*task {
	var due []*task
	for _, step := range steps {
		t := b.tasks[step.Key]
		heldBack := b.abandoned > 0 && (b.epoch.deleting || step.Action == plan.DropNode || step.Action == plan.CreateMachine || step.Action == plan.Claim)
		if t.cancel == nil && (t.block == nil || t.persists) && !now.Before(t.notBefore) && !heldBack {
			due = append(due, t)
		}
	}
	return due
}

func (b *board) nextDue(now, latest time.Time) time.Time {
	for _, t := range b.tasks {
		if t.notBefore.After(now) && t.notBefore.Before(latest) {
			latest = t.notBefore
		}
	}
	return latest
}

func (b *board) begin(ctx context.Context, t *task) (context.Context, job) {
	ctx, t.cancel = context.WithCancel(ctx)
	t.attempts++
	b.busy++
	return ctx, job{task: t, step: t.step, deadline: t.deadline, attempts: t.attempts, epoch: b.epoch}
}

// finish records an outcome, and reports whether it is news. Even a step that
// succeeded backs off, in case it is planned again because it had no effect.
func (b *board) finish(o outcome, now time.Time) (news bool) {
	t := o.task
	t.cancel()
	t.cancel = nil
	b.busy--
	if t.dropped {
		b.abandoned--
		return false
	}
	if o.block != nil && o.epoch != b.epoch {
		// A person acted while the attempt ran, which may have mended this.
		b.drop(t)
		return false
	}
	news = o.block != nil && t.block == nil || o.trouble != "" && o.trouble != t.trouble
	t.block, t.trouble, t.persists = o.block, o.trouble, o.block != nil && !o.resumeAt.IsZero()
	t.notBefore = now.Add(min(firstBackoff<<min(t.attempts-1, 10), lastBackoff))
	if !o.resumeAt.IsZero() {
		// Time spent waiting for the allowance is not the step's own.
		t.notBefore, t.deadline = o.resumeAt, o.resumeAt.Add(t.step.Deadline())
	}
	return news
}

// concerns reports whether any step is about the node.
func (b *board) concerns(name string) bool {
	for _, t := range b.tasks {
		if t.step.Node.Name == name {
			return true
		}
	}
	return false
}

func (b *board) efforts() []plan.Effort {
	efforts := make([]plan.Effort, 0, len(b.tasks))
	for _, t := range b.tasks {
		efforts = append(efforts, plan.Effort{Step: t.step, Block: t.block, Trouble: t.trouble})
	}
	return efforts
}
