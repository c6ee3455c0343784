// Package standin is what the simulated Azure and Google Compute Engine share, so that each is only its API:
// state that is locked and saved, machines that follow that state, their traffic, faults and a log of calls.
package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine/clock"
	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// Config describes a simulated cloud.
type Config struct {
	// Speed divides every delay. Zero means 1.
	Speed float64
	// StateDir keeps the state across restarts. Empty means memory only.
	StateDir string
	// BaseURL is where the sandbox is served over TLS, such as https://127.0.0.1:8081.
	BaseURL string
	Backend compute.Backend
}

// Model is a cloud's whole state, as a pointer that JSON can save and load. Its methods are called under the lock.
type Model interface {
	// Machines lists every machine that has a disk, in all projects.
	Machines() []Machine
	// Admits is the firewall's decision.
	Admits(flow Flow) bool
	// Resources lists all that exists in a project, and so all that a deletion could leave behind.
	Resources(project string) []Resource
}

// Account is what a client needs to build in one project.
type Account struct {
	// Project names it for Base.Project. On Azure it is the subscription.
	Project          string
	Tenant, ClientID string
	// Secret is a client secret, or the text of a key file.
	Secret                                  string
	Endpoint, LoginEndpoint, PricesEndpoint string
	// Regions are a few that the cloud has, for a provider that asks which to read.
	Regions []string
}

// Base guards a Model, and keeps the machines as it says.
type Base struct {
	Site    Site
	speed   clock.Speed
	backend compute.Backend
	file    statefile.File

	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	// powering is taken before mu, and held while the backend is called.
	powering sync.Mutex
	applied  map[int64]Machine

	mu    sync.Mutex
	model Model

	projectsMu sync.Mutex
	projects   map[string]*Project
}

// New loads the saved state into the model. It does not call the backend.
func New(cfg Config, site Site, model Model) (*Base, error) {
	switch {
	case cfg.Backend == nil:
		return nil, errors.New("the simulated cloud needs a backend")
	case cfg.Speed < 0:
		return nil, fmt.Errorf("speed %v is negative", cfg.Speed)
	case cfg.StateDir != "":
		if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
			return nil, err
		}
	}
	b := &Base{
		Site: site, speed: clock.Speed(cmp.Or(cfg.Speed, 1)), backend: cfg.Backend, file: statefile.In(cfg.StateDir, "state.json"),
		model: model, applied: map[int64]Machine{}, projects: map[string]*Project{},
	}
	if err := b.file.Load(model); err != nil {
		return nil, err
	}
	b.life, b.stop = context.WithCancel(context.Background())
	return b, nil
}

// View runs look under the lock.
func (b *Base) View(look func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	look()
}

// Change runs change under the lock, saves the model, and then powers machines on and off and destroys them as it says.
func (b *Base) Change(change func()) (err error) {
	b.View(func() {
		if b.life.Err() != nil {
			err = errors.New("the sandbox is stopping")
			return
		}
		change()
		err = b.file.Save(b.model)
	})
	if err != nil {
		return err
	}
	return b.Power()
}

// After makes a change once a simulated time has passed, unless the cloud closes first. Call it under the lock.
func (b *Base) After(delay time.Duration, change func()) {
	b.Go(func(ctx context.Context) error {
		if err := b.Sleep(ctx, delay); err != nil {
			return err
		}
		return b.Change(change)
	})
}

// Go runs work in the background, with a context that Close ends. Call it under the lock.
func (b *Base) Go(work func(ctx context.Context) error) {
	if b.life.Err() != nil {
		return
	}
	b.workers.Go(func() {
		if err := work(b.life); err != nil && b.life.Err() == nil {
			slog.Error("a simulated cloud failed in the background", "cloud", b.Site.Name, "error", err)
		}
	})
}

// Real is how long a simulated time lasts.
func (b *Base) Real(d time.Duration) time.Duration { return b.speed.Real(d) }

// Sleep waits for a simulated time, or until ctx ends or the cloud closes.
func (b *Base) Sleep(ctx context.Context, d time.Duration) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	return b.speed.Sleep(ctx, d)
}

// Close ends background work, held requests and tunnels. It leaves the machines to the backend.
func (b *Base) Close() error {
	b.View(b.stop)
	b.workers.Wait()
	return nil
}
