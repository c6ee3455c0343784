package engine

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// bench is a board with a record, an observation and a clock that the test moves.
type bench struct {
	board
	t        *testing.T
	record   cluster.Cluster
	observed plan.Observation
}

func newBench(t *testing.T) *bench {
	return &bench{t: t, board: board{tasks: map[plan.Key]*task{}}, observed: plan.Observation{Now: time.Unix(1e9, 0), Cloud: cloud.Listing{Known: true}}}
}

func stepOf(action plan.Action) plan.Step { return plan.Step{Key: plan.Key{Action: action}} }

// pass plans those actions, and returns the tasks that are due.
func (b *bench) pass(actions ...plan.Action) []*task {
	var steps []plan.Step
	for _, action := range actions {
		steps = append(steps, stepOf(action))
	}
	b.reconcile(&b.record, steps, &b.observed)
	return b.due(steps, b.observed.Now)
}

func (b *bench) start(action plan.Action) (context.Context, job) {
	due := b.pass(action)
	require.Len(b.t, due, 1)
	return b.begin(b.t.Context(), due[0])
}

func TestAFailingStepBacksOffAndIsNewsOnce(t *testing.T) {
	b := newBench(t)
	deadline := b.observed.Now.Add(5 * time.Minute)
	for attempt := range 100 {
		_, j := b.start(plan.CreateNetwork)
		require.Equal(t, deadline, j.deadline)
		require.Empty(t, b.pass(plan.CreateNetwork), "it is running")
		now := b.observed.Now
		require.Equal(t, attempt == 0, b.finish(outcome{job: j, trouble: "502"}, now))
		require.Empty(t, b.pass(plan.CreateNetwork), "it is backing off")

		b.observed.Now = b.nextDue(now, now.Add(time.Hour))
		require.InDelta(t, []float64{0.5, 1, 2, 4, 8, 16, 30}[min(attempt, 6)], b.observed.Now.Sub(now).Seconds(), 0)
	}
}

func TestTimeSpentThrottledIsNotTheStepsOwn(t *testing.T) {
	b := newBench(t)
	_, j := b.start(plan.CreateNetwork)
	resume := b.observed.Now.Add(time.Hour)
	b.finish(outcome{job: j, trouble: "throttled", resumeAt: resume}, b.observed.Now)
	b.observed.Now = resume.Add(-time.Second)
	require.Empty(t, b.pass(plan.CreateNetwork))
	b.observed.Now = resume
	_, j = b.start(plan.CreateNetwork)
	assert.Equal(t, resume.Add(5*time.Minute), j.deadline)
}

func TestABlockHoldsUntilAPersonActs(t *testing.T) {
	for name, act := range map[string]func(*bench){
		"edit":      func(b *bench) { b.record.Generation++ },
		"retry":     func(b *bench) { b.record.Retries++ },
		"delete":    func(b *bench) { b.record.Deletion = &cluster.Deletion{} },
		"new token": func(b *bench) { b.observed.Token = "new" },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			_, j := b.start(plan.AwaitCloud)
			b.finish(outcome{job: j, block: &cluster.Block{}}, b.observed.Now)
			b.observed.Now = b.observed.Now.Add(24 * time.Hour)
			require.Empty(t, b.pass(plan.AwaitCloud))
			require.NotNil(t, b.efforts()[0].Block)

			act(b)
			_, j = b.start(plan.AwaitCloud)
			assert.True(t, j.deadline.After(b.observed.Now))
		})
	}
}

func TestWhatCancelsARunningStep(t *testing.T) {
	for name, c := range map[string]struct {
		happen    func(*bench)
		cancelled bool
	}{
		"no longer planned":         {func(b *bench) { b.pass() }, true},
		"unplanned while not known": {func(b *bench) { b.observed.Cloud.Known = false; b.pass() }, false},
		"paused while not known":    {func(b *bench) { b.observed.Cloud.Known, b.record.Paused = false, true; b.pass() }, true},
		"paused but still planned":  {func(b *bench) { b.record.Paused = true; b.pass(plan.Install) }, false},
		"deleted while not known":   {func(b *bench) { b.observed.Cloud.Known, b.record.Deletion = false, &cluster.Deletion{}; b.pass() }, true},
		"an edit":                   {func(b *bench) { b.record.Generation++; b.pass(plan.Install) }, false},
	} {
		b := newBench(t)
		ctx, _ := b.start(plan.Install)
		c.happen(b)
		assert.Equal(t, c.cancelled, ctx.Err() != nil, name)
	}
}

func TestDeletingWaitsForAnOrderThatMayStillGoThrough(t *testing.T) {
	b := newBench(t)
	_, order := b.start(plan.CreateMachine)
	b.record.Deletion = &cluster.Deletion{}
	require.Empty(t, b.pass(plan.Recount))
	assert.False(t, b.finish(outcome{job: order, trouble: "too late"}, b.observed.Now))
	assert.Len(t, b.pass(plan.Recount), 1)
}

func TestABlockThatTimeMayLiftIsTriedAgainAndIsNewsOnce(t *testing.T) {
	b := newBench(t)
	for _, first := range []bool{true, false} {
		_, j := b.start(plan.Release)
		later := b.observed.Now.Add(time.Minute)
		assert.Equal(t, first, b.finish(outcome{job: j, block: &cluster.Block{}, resumeAt: later}, b.observed.Now))
		assert.Empty(t, b.pass(plan.Release))
		assert.NotNil(t, b.efforts()[0].Block)
		b.observed.Now = later
	}
}
