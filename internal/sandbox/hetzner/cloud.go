// Package hetzner simulates Hetzner Cloud: its API, the traffic between its
// servers and load balancers, and a proxy through which they are reached.
//
// It does not use Hetzner's SDK, so that it is an independent check of code
// that does.
package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// Config describes a simulated cloud. Only Backend is required.
type Config struct {
	// Speed divides every delay and multiplies the rate limit's refill. Zero means 1.
	Speed float64
	// StateDir keeps the projects across restarts. Empty means memory only.
	StateDir string
	Backend  compute.Backend
	// PublicRange supplies public IPv4 addresses, the lowest free one first. Its
	// first two addresses are left for a gateway. The default is 127.64.0.0/16.
	PublicRange netip.Prefix
	// Delays replaces DefaultDelays. A pointer to the zero value means no delays.
	Delays *Delays
	// Observe is told of each new Topology, one call at a time and without the
	// cloud's lock. It has heard of a server before the backend powers that on.
	Observe func(Topology)
}

// Delays says how long things take at speed 1.
type Delays struct {
	Call         time.Duration // any API request
	CreateServer time.Duration
	StartServer  time.Duration
	LoadBalancer time.Duration
	Delete       time.Duration // of a server or load balancer
	Action       time.Duration // any other action
	Selector     time.Duration // until firewalls and balancers notice a server's labels
}

// DefaultDelays are assumptions, not measurements of the real cloud.
func DefaultDelays() Delays {
	return Delays{
		Call:         200 * time.Millisecond,
		CreateServer: 10 * time.Second,
		StartServer:  5 * time.Second,
		LoadBalancer: 8 * time.Second,
		Delete:       2 * time.Second,
		Action:       time.Second,
		Selector:     2 * time.Second,
	}
}

// Cloud serves the API under /v1, faults under /_sandbox/hetzner, and CONNECT
// requests as a proxy.
type Cloud struct {
	speed       float64
	delays      Delays
	backend     compute.Backend
	publicRange netip.Prefix
	store       store
	routes      routeTable
	catalogue   catalogue

	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	observeMu sync.Mutex // taken before mu
	observe   func(Topology)
	observed  Topology

	mu       sync.Mutex
	projects map[string]*project
	// furtherTokens open projects that are filed under their first.
	furtherTokens map[string]*project
	lastID        int64
}

var _ compute.Neighbour = (*Cloud)(nil)

// New makes a cloud and loads its saved state. It does not call the backend:
// with a StateDir, call Resume once the backend is ready.
func New(cfg Config) (*Cloud, error) {
	c := &Cloud{
		speed:       cmp.Or(cfg.Speed, 1),
		delays:      DefaultDelays(),
		backend:     cfg.Backend,
		publicRange: cmp.Or(cfg.PublicRange, netip.MustParsePrefix("127.64.0.0/16")).Masked(),
		store:       store{dir: cfg.StateDir},
		routes:      newRouteTable(),
		catalogue:   newCatalogue(),
		observe:     cfg.Observe,
		lastID:      100_000, // clear of the catalogue's ids
	}
	if cfg.Delays != nil {
		c.delays = *cfg.Delays
	}
	switch {
	case c.backend == nil:
		return nil, errors.New("the simulated cloud needs a backend")
	case !(c.speed > 0):
		return nil, fmt.Errorf("speed must be above zero, not %v", c.speed)
	case !c.publicRange.Addr().Is4():
		return nil, fmt.Errorf("public range %s is not IPv4", cfg.PublicRange)
	}
	var err error
	if c.projects, err = c.store.load(); err != nil {
		return nil, fmt.Errorf("load the simulated cloud: %w", err)
	}
	for _, p := range c.projects {
		c.lastID = max(c.lastID, p.LastID)
	}
	c.life, c.stop = context.WithCancel(context.Background())
	return c, nil
}

// Resume powers on the servers that were running when the state was saved, and
// carries on with unfinished actions. Call it once, before serving requests.
func (c *Cloud) Resume() error {
	c.publish()
	var errs []error
	for _, m := range c.runningMachines() {
		if err := c.backend.PowerOn(m); err != nil {
			errs = append(errs, fmt.Errorf("power on %s: %w", m.Name, err))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.projects {
		for _, j := range p.Jobs {
			c.launch(p, j)
		}
	}
	return errors.Join(errs...)
}

func (c *Cloud) runningMachines() []compute.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	var machines []compute.Machine
	for _, p := range c.projects {
		for _, s := range p.Servers.sorted() {
			if s.Status == statusRunning {
				machines = append(machines, c.machine(s))
			}
		}
	}
	return machines
}

// Close stops actions, held requests and tunnels. It leaves the machines to
// the backend.
func (c *Cloud) Close() error {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.workers.Wait()
	return nil
}

// nextID numbers every kind of thing in every project from one counter, so an
// id used for the wrong kind finds nothing.
func (c *Cloud) nextID(p *project) int64 {
	c.lastID++
	p.LastID = c.lastID
	return c.lastID
}

func (c *Cloud) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) / c.speed)
}

// sleep reports false if the cloud was closed meanwhile.
func (c *Cloud) sleep(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-c.life.Done():
	}
	return c.life.Err() == nil
}
