// Package engine runs a goroutine for each cluster, which observes, asks the
// planner what is safe, and carries it out. All that it must remember is in the
// store, so after a crash it simply starts again.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/release"
	"github.com/k3yard/k3yard/internal/store"
)

// Engine keeps every cluster as its spec says.
type Engine struct {
	store    *store.Store
	broker   *events.Broker
	connect  cloud.Connector
	log      *slog.Logger
	releases *release.Cache
	tally    tally

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	runners  map[string]*runner // by cluster id
	projects map[string]*Project
}

// New returns an engine that runs a cluster only once it is woken or asked about.
func New(db *store.Store, broker *events.Broker, connect cloud.Connector, log *slog.Logger) *Engine {
	e := &Engine{store: db, broker: broker, connect: connect, log: log, runners: map[string]*runner{}, projects: map[string]*Project{}}
	e.releases = release.NewCache(filepath.Join(db.Dir(), "releases"))
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e
}

// Resume wakes every stored cluster.
func (e *Engine) Resume() error {
	clusters, err := e.store.SharedClusters()
	if err != nil {
		return err
	}
	for _, c := range clusters {
		if err := e.Wake(c.Name()); err != nil {
			return fmt.Errorf("resume cluster %s: %w", c.Name(), err)
		}
	}
	return nil
}

// Stop interrupts every step, and starts no more.
func (e *Engine) Stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stop()
}

// Close stops all work, and waits for orders that are on their way.
func (e *Engine) Close() {
	e.Stop()
	e.running.Wait()
	for _, project := range e.projects {
		project.close()
	}
}

// Wake has a cluster looked at again, after its record has changed.
func (e *Engine) Wake(name string) error {
	r, err := e.runner(name)
	if err == nil {
		events.Signal(r.wake)
		e.broker.Publish(name)
	} else if errors.Is(err, context.Canceled) {
		return nil // The change is stored, and the next start takes it up.
	}
	return err
}

// runner finds a cluster's runner, and starts it if there is none.
func (e *Engine) runner(name string) (*runner, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	c, err := e.store.SharedCluster(name)
	if err != nil {
		return nil, err
	}
	if err := e.ctx.Err(); err != nil {
		return nil, err
	}
	if r := e.runners[c.ID]; r != nil {
		return r, nil
	}
	project, err := e.projectLocked(c.Spec.Account)
	if err != nil {
		return nil, err
	}
	secrets, err := e.store.ClusterSecrets(c.ID)
	if err != nil {
		return nil, err
	}
	r := newRunner(e, c, secrets, project)
	e.runners[c.ID] = r
	e.running.Go(func() {
		r.run(e.ctx)
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.runners, c.ID)
	})
	return r, nil
}

// Project opens an account, or returns the one that is open.
func (e *Engine) Project(account string) (*Project, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.projectLocked(account)
}

func (e *Engine) projectLocked(name string) (*Project, error) {
	if project := e.projects[name]; project != nil {
		return project, nil
	}
	if err := e.ctx.Err(); err != nil {
		return nil, err
	}
	project := &Project{poke: make(chan struct{}, 1)}
	if err := e.open(project, name); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(e.ctx)
	project.stop = stop
	e.projects[name] = project
	e.running.Go(func() { project.watch(ctx) })
	return project, nil
}

// Reopen takes in an account's new credentials, or that it has been removed.
func (e *Engine) Reopen(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if project := e.projects[name]; project != nil && e.open(project, name) != nil {
		project.close()
		delete(e.projects, name)
	}
}

// Forget removes a cluster's record, and so stops its runner.
func (e *Engine) Forget(farewell *cluster.Farewell) error {
	r, err := e.runner(farewell.Name)
	if err != nil {
		return err
	}
	defer events.Signal(r.wake)
	return e.store.RemoveCluster(farewell)
}

// Kube waits for a client of the cluster's API, through a server that answers.
func (e *Engine) Kube(ctx context.Context, c *cluster.Cluster) (*kube.Client, error) {
	r, err := e.runnerOf(c)
	if err != nil {
		return nil, err
	}
	return r.kube.awaitClient(ctx)
}

// runnerOf fails if the cluster's name has passed to another.
func (e *Engine) runnerOf(c *cluster.Cluster) (*runner, error) {
	r, err := e.runner(c.Name())
	if err == nil && r.id != c.ID {
		return nil, store.ErrNotFound
	}
	return r, err
}
