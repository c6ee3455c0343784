package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	// idlePass is for what only time changes, such as a kubeconfig's expiry.
	idlePass = time.Minute
	// storePause follows a pass that could not be stored, such as on a full disk.
	storePause = 5 * time.Second
)

// runner looks after one cluster.
type runner struct {
	access
	engine   *Engine
	name, id string
	since    time.Time
	kube     *kubeWatcher
	journal  *journal
	wake     chan struct{}
	// nodeChanges is how steps store what concerns one node.
	nodeChanges *batcher
	// rancherTurn is held by each step of the registration.
	rancherTurn sync.Mutex
	// steps is the board as the last pass left it, for other goroutines.
	steps atomic.Pointer[Steps]

	// The loop's goroutine alone touches these.
	board    board
	outcomes chan outcome
	// hiddenFor are the revisions of the secrets that were last opened for redacting.
	hiddenFor cluster.SecretRevisions
	// autoscaled is the last trace of the autoscaler's work.
	autoscaled string
}

func newRunner(e *Engine, c *cluster.Cluster, secrets *pki.Secrets, project *Project) *runner {
	r := &runner{
		engine: e, name: c.Name(), id: c.ID, since: time.Now(), access: newAccess(c, secrets, project),
		wake:     make(chan struct{}, 1),
		board:    board{tasks: map[plan.Key]*task{}},
		outcomes: make(chan outcome),
	}
	r.journal, r.nodeChanges = &journal{runner: r}, newBatcher(r.update)
	r.kube = &kubeWatcher{runner: r, poke: make(chan struct{}, 1)}
	return r
}

// run returns when the cluster is gone or the engine stops.
func (r *runner) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	listed, letGo := r.project.use()
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		r.kube.run(ctx)
	}()
	defer func() {
		stop()
		r.ssh.Close()
		for r.board.busy > 0 {
			r.board.finish(<-r.outcomes, time.Now())
		}
		r.journal.flush()
		<-watched
		r.ssh.Close()
		letGo()
	}()

	var seen outlook
	for ctx.Err() == nil {
		next, err := r.pass(ctx)
		switch {
		case errors.Is(err, store.ErrNotFound):
			r.engine.broker.Publish(r.name)
			return
		case errors.Is(err, store.ErrDiskFull):
			// As after a restart, each step begins afresh, so none is blocked for the time that it lost.
			r.board.dropAll()
			next = time.Now().Add(storePause)
		case err != nil:
			r.engine.log.Error("cannot store a cluster's state", "cluster", r.name, "error", err)
			next = time.Now().Add(storePause)
		}
		r.steps.Store(r.board.count())
		seen = r.await(ctx, listed, seen, next)
	}
}

// await returns when there is cause for another pass. If that is a listing, it says what it saw,
// so that the next call can sleep through news of the same.
func (r *runner) await(ctx context.Context, listed <-chan struct{}, seen outlook, next time.Time) outlook {
	for {
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-listed:
			if current := r.project.outlook(); !current.same(seen) {
				return current
			}
			continue
		case <-time.After(time.Until(next)):
		case ended := <-r.outcomes:
			r.takeIn(ended)
		}
		r.takeInWaiting()
		return outlook{}
	}
}

func (r *runner) takeIn(ended outcome) {
	r.engine.tally.countAttempt(ended)
	r.journal.outcome(ended, r.board.finish(ended, time.Now()))
	events.Signal(r.project.poke)
}

// takeInWaiting lets one pass answer all that has happened since the last. A pass costs as
// much as the cluster is large, so one for each step that ends would grow with its square.
func (r *runner) takeInWaiting() {
	for {
		select {
		case <-r.wake:
		case ended := <-r.outcomes:
			r.takeIn(ended)
		default:
			return
		}
	}
}

// pass observes and plans inside one transaction, so that no edit can come
// between the two, and starts steps only once their intent is on disk.
func (r *runner) pass(ctx context.Context) (next time.Time, err error) {
	// A pass that changes nothing would start steps whose results cannot be stored.
	if err := r.engine.store.Room(); err != nil {
		return time.Time{}, err
	}
	var steps []plan.Step
	var observed *plan.Observation
	var phase cluster.Phase
	c, err := r.update(func(c *cluster.Cluster) error {
		observed, phase = r.observe(), c.Status.Phase
		observed.Kube = plan.Presume(c, observed)
		plan.Absorb(c, observed)
		steps = plan.Next(c, observed)
		r.board.reconcile(c, steps, observed)
		plan.Report(c, observed, r.board.efforts())
		c.Status.Message = r.redact(c.Status.Message)
		return nil
	})
	if err != nil {
		return time.Time{}, err
	}
	r.hideSecrets(c)
	r.followAutoscaler(c, observed.Kube)
	before := r.latest.Swap(c)
	r.tellRegistered(before, c)
	r.engine.tally.countEnded(before.Status.Operation, c.Status.Operation)
	if r.journal.changes(before, c); before.Retries != c.Retries {
		r.ssh.Forgive()
	}
	if c.Status.Phase != phase {
		events.Signal(r.wake) // Some upkeep waits for Ready, which is known only after planning.
	}

	// Connections to workers are needed only while there is something to do there.
	r.ssh.Keep(func(name string) bool {
		n := c.Node(name)
		return n != nil && c.Deletion == nil && !n.Discarded &&
			(n.Role == cluster.RoleControlPlane || n.Role == cluster.RoleWorker && !n.Reached(cluster.Joined) || n.Checkup.At.IsZero() || r.board.concerns(name))
	})
	events.Signal(r.kube.poke)

	now := time.Now()
	for _, t := range r.board.due(steps, now) {
		r.start(ctx, t, c)
	}
	r.journal.flush()
	next = r.board.nextDue(now, now.Add(idlePass))
	if due := plan.NextDue(c, observed.Now); !due.IsZero() && due.Before(next) {
		next = due
	}
	return next, nil
}

func (r *runner) observe() *plan.Observation {
	l := r.project.link.Load()
	return &plan.Observation{
		Now: time.Now().UTC(), Since: r.since, Cloud: l.provider.Listing(), Kube: r.kube.state(), Catalogue: r.project.catalogue.Load(),
		Endpoint: l.account.Endpoint, Token: l.token, Mirror: l.account.Mirror, FirstHostKey: r.firstHostKey,
	}
}

func (r *runner) firstHostKey(name string) string { return r.secrets.FirstHostKey(name).Public() }

// update changes the record, unless its name has passed to another cluster.
func (r *runner) update(change func(*cluster.Cluster) error) (*cluster.Cluster, error) {
	c, changed, err := r.engine.store.UpdateCluster(r.name, func(c *cluster.Cluster) error {
		if c.ID != r.id {
			return store.ErrNotFound
		}
		return change(c)
	})
	if changed {
		r.engine.broker.Publish(r.name)
	}
	return c, err
}

// errOvertaken says that the record has moved on since the step was planned.
var errOvertaken = errors.New("the node is no longer wanted")

// updateNode changes a node that is still wanted, in a cluster that is still being built.
func (r *runner) updateNode(name string, change func(*cluster.Cluster, *cluster.Node)) (*cluster.Cluster, error) {
	return r.nodeChanges.update(func(c *cluster.Cluster) error {
		n := c.Node(name)
		if n == nil || n.Discarded || c.Deletion != nil {
			return errOvertaken
		}
		change(c, n)
		return nil
	})
}

func (r *runner) start(ctx context.Context, t *task, c *cluster.Cluster) {
	if t.attempts == 0 && t.step.Action != plan.CheckUp && t.step.Action != plan.CheckRegistration {
		r.journal.add(cluster.LogInfo, t.step.Title())
	}
	ctx, job := r.board.begin(ctx, t)
	go func() { r.outcomes <- r.attempt(ctx, job, c) }()
}
