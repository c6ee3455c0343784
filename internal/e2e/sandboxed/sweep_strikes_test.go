package sandboxed

import (
	"context"
	"errors"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// strike is what befalls k3yard at a side effect.
type strike struct {
	name string
	// land reports whether it has hit the moment that it aims at.
	land func(j *journey, sender context.Context, p point, carryOut func() bool) (hit bool)
}

var (
	// notice lists the side effects, and does no harm.
	notice = strike{"notice", func(_ *journey, _ context.Context, _ point, carryOut func() bool) bool { return carryOut() }}

	killBefore = strike{"kill before", func(j *journey, _ context.Context, _ point, _ func() bool) bool {
		return j.killAndStart()
	}}
	killAfter = strike{"kill after", func(j *journey, sender context.Context, _ point, carryOut func() bool) bool {
		return carryOut() && sender.Err() == nil && j.killAndStart()
	}}

	// useUpAllowance leaves no API call, so that a request to the cloud is refused. Then it refills as usual.
	useUpAllowance = strike{"allowance used up", func(j *journey, _ context.Context, p point, carryOut func() bool) bool {
		frozen := j.project.Inject(hetzner.Faults{RateLimit: &hetzner.RateLimit{Frozen: true}})
		refused := !carryOut()
		assert.NoError(j.t, errors.Join(frozen, j.project.Inject(hetzner.Faults{RateLimit: &hetzner.RateLimit{}})))
		return refused || p.channel != disturb.Cloud
	}}
)

func (j *journey) killAndStart() bool {
	j.k3yard.Kill()
	return assert.NoError(j.t, j.k3yard.Start(j.ctx))
}

// point is a side effect of an operation.
type point struct {
	operation string
	sideEffect
}

func (p point) String() string { return p.operation + ", " + p.sideEffect.String() }

// campaign strikes once at each point that it aims at, in any number of journeys.
type campaign struct {
	strike strike
	aims   func(point) bool

	mu   sync.Mutex
	hits map[point]bool
}

func newCampaign(s strike, aims func(point) bool) *campaign {
	return &campaign{strike: s, aims: aims, hits: map[point]bool{}}
}

func (c *campaign) awaits(p point) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.aims(p) && !c.hits[p]
}

func (c *campaign) count(p point) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hits[p] = true
}

func anywhere(point) bool { return true }

// troubleAt keeps a journey to a share of the campaign's points.
func (c *campaign) troubleAt(share func(point) bool) trouble {
	return func(j *journey, op operation, request func() error) { c.disturb(j, op, request, share) }
}

// disturb lets no other change begin during a strike, so a kill finds k3yard at exactly
// its point, and no side effect slips past unswept while k3yard is down.
func (c *campaign) disturb(j *journey, op operation, request func() error, share func(point) bool) {
	turn, names, over := make(chan struct{}, 1), namer{}, false
	struck := func(sender context.Context, change disturb.Change, what string, carryOut func() bool) (dealtWith bool) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-sender.Done():
		}
		if sender.Err() != nil || over {
			return sender.Err() != nil
		}
		if op.restores && change.Channel == disturb.SSH {
			what += j.qualifier()
		}
		p := point{op.name, names.name(change.Channel, what)}
		if !share(p) || !c.awaits(p) {
			return false
		}
		if c.strike.land(j, sender, p, carryOut) {
			c.count(p)
			j.t.Logf("%s: %s", c.strike.name, p)
		}
		return true
	}
	alone := func(do func()) {
		turn <- struct{}{}
		defer func() { <-turn }()
		do()
	}

	gate := j.box.Machines().Gate()
	gate.Intercept(func(sender context.Context, change disturb.Change, carryOut func() bool) {
		if what := describeChange(change); what == "" || !struck(sender, change, what, carryOut) {
			carryOut()
		}
	})
	defer gate.Intercept(nil)
	defer alone(func() { over = true })
	alone(func() { require.NoError(j.t, request()) })
	j.awaitSettled()
}

// qualifier tells apart the stages in which a restore gives its first server the same commands.
func (j *journey) qualifier() string {
	stage, err := j.stageOfRestore()
	if assert.NoError(j.t, err) && (stage == "stopping" || stage == "resetting" || stage == "reviving") {
		return " while " + stage
	}
	return ""
}
