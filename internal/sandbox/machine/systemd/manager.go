// Package systemd runs a simulated machine's services from their unit files,
// and provides systemctl and journalctl.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const (
	inactive   = "inactive"
	activating = "activating"
	active     = "active"
	failed     = "failed"

	wantsFolder = "/etc/systemd/system/multi-user.target.wants/"
)

// Manager is the service manager of one boot.
type Manager struct {
	system *shell.System
	// spawn runs a task until it ends or the machine loses power.
	spawn  func(task func(ctx context.Context))
	reboot func()

	mu          sync.Mutex
	definitions map[string]*definition
	services    map[string]*service
}

// service is a unit's state. Manager.mu guards it.
type service struct {
	name     string
	state    string
	restarts int
	journal  *journal
	// running is nil unless the service is active or will be tried again.
	running  *supervision
	attempt  *attempt
	onReload func()
}

type supervision struct {
	stop  context.CancelFunc
	ended chan struct{}
}

// attempt is one try at starting.
type attempt struct {
	settled chan struct{}
	once    sync.Once
	err     error
}

func newAttempt() *attempt { return &attempt{settled: make(chan struct{})} }

func (a *attempt) settle(err error) {
	a.once.Do(func() {
		a.err = err
		close(a.settled)
	})
}

// New returns a manager that has read the unit files and started nothing.
func New(system *shell.System, spawn func(task func(ctx context.Context)), reboot func()) *Manager {
	m := &Manager{system: system, spawn: spawn, reboot: reboot, services: map[string]*service{}}
	m.reload()
	return m
}

// StartEnabled starts the enabled services without waiting for them.
func (m *Manager) StartEnabled() {
	entries, _ := m.system.Disk.ReadDir(wantsFolder) // missing when nothing is enabled
	for _, entry := range entries {
		if _, err := m.start(entry.Name()); err != nil {
			m.service(entry.Name()).journal.logf("%v", err)
		}
	}
}

// Overlook forgets the units whose files are under a folder, until the next reload.
func (m *Manager) Overlook(folder string) {
	m.locked(func() {
		maps.DeleteFunc(m.definitions, func(_ string, def *definition) bool { return strings.HasPrefix(def.file, folder+"/") })
	})
}

func (m *Manager) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *Manager) reload() {
	m.locked(func() { m.definitions = readDefinitions(m.system.Disk) })
}

var errNotFound = errors.New("not found")

func (m *Manager) definition(name string) (def *definition, err error) {
	m.locked(func() { def = m.definitions[name] })
	switch {
	case def == nil:
		return nil, fmt.Errorf("unit %s %w", name, errNotFound)
	case def.err != nil:
		return nil, fmt.Errorf("unit %s has a bad unit file setting: %w", name, def.err)
	}
	return def, nil
}

func (m *Manager) service(name string) *service {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.services[name] == nil {
		m.services[name] = &service{name: name, state: inactive, journal: &journal{}}
	}
	return m.services[name]
}

// start returns the attempt that is under way or has succeeded.
func (m *Manager) start(name string) (*attempt, error) {
	def, err := m.definition(name)
	if err != nil {
		return nil, err
	}
	s := m.service(name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.running != nil {
		return s.attempt, nil
	}
	ctx, stop := context.WithCancel(context.Background())
	running := &supervision{stop: stop, ended: make(chan struct{})}
	s.running, s.attempt, s.state, s.restarts = running, newAttempt(), activating, 0
	m.spawn(func(powered context.Context) {
		defer close(running.ended)
		defer stop()
		defer context.AfterFunc(powered, stop)()
		m.supervise(ctx, s, def)
	})
	return s.attempt, nil
}

func (m *Manager) stop(ctx context.Context, name string) error {
	s := m.service(name)
	var running *supervision
	m.locked(func() { running = s.running })
	if running == nil {
		return nil
	}
	running.stop()
	select {
	case <-running.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Manager) supervise(ctx context.Context, s *service, def *definition) {
	for {
		s.journal.logf("Starting %s - %s...", s.name, def.last("Description"))
		err := m.runOnce(ctx, s, def)
		if ctx.Err() != nil {
			s.journal.logf("Stopped %s - %s.", s.name, def.last("Description"))
			m.finish(s, inactive, errors.New("was canceled"))
			return
		}
		state, policy := inactive, def.last("Restart")
		if err != nil {
			s.journal.logf("%s: %v", s.name, err)
			s.journal.logf("%s: Failed with result 'exit-code'.", s.name)
			state, err = failed, errors.New("failed because the control process exited with error code")
		}
		if policy != "always" && (policy != "on-failure" || err == nil) {
			m.finish(s, state, err)
			return
		}
		m.locked(func() {
			s.attempt.settle(err)
			s.state, s.attempt = activating, newAttempt()
			s.restarts++
		})
		pause, err := shell.Interval(def.last("RestartSec"))
		if err != nil {
			pause = 100 * time.Millisecond
		}
		_ = m.system.Speed.Sleep(ctx, pause) // a stop is noticed above
		if reloaded, err := m.definition(s.name); err == nil {
			def = reloaded
		}
	}
}

func (m *Manager) finish(s *service, state string, result error) {
	m.locked(func() {
		s.state, s.running = state, nil
		s.attempt.settle(result)
	})
}

func (m *Manager) runOnce(ctx context.Context, s *service, def *definition) error {
	if err := m.runCommands(ctx, s, def, "ExecStartPre"); err != nil {
		return err
	}
	ready := func(onReload func()) {
		s.journal.logf("Started %s - %s.", s.name, def.last("Description"))
		m.locked(func() {
			s.state, s.onReload = active, onReload
			s.attempt.settle(nil)
		})
	}
	switch def.last("Type") {
	case "notify":
		ctx = context.WithValue(ctx, notifyKey{}, ready)
	case "oneshot":
	default:
		ready(nil)
	}
	err := m.runCommands(ctx, s, def, "ExecStart")
	m.locked(func() {
		if err == nil && def.last("Type") == "notify" && s.state != active {
			err = errors.New("exited before it was ready")
		}
	})
	if remain := def.last("RemainAfterExit"); err == nil && (remain == "yes" || remain == "true") {
		ready(nil)
		<-ctx.Done()
	}
	return err
}

func (m *Manager) runCommands(ctx context.Context, s *service, def *definition, key string) error {
	for _, line := range def.values[key] {
		// An earlier command may have written an environment file.
		env, err := def.environment(m.system.Disk)
		if err != nil {
			return err
		}
		line, mayFail := strings.CutPrefix(line, "-")
		p := m.system.Command(expandCommand(line, env)...)
		if len(p.Args) == 0 {
			return fmt.Errorf("%s is empty", key)
		}
		maps.Copy(p.Env, env)
		p.Dir, p.Stdout, p.Stderr = "/", s.journal, s.journal
		if status := p.Run(ctx); status != 0 && !mayFail {
			return fmt.Errorf("%s process exited, code=exited, status=%d/FAILURE", key, status)
		}
	}
	return nil
}

type notifyKey struct{}

// Notify tells the manager that the calling service is ready. onReload, which
// may be nil, stands for its handler of SIGHUP.
func Notify(ctx context.Context, onReload func()) {
	if ready, ok := ctx.Value(notifyKey{}).(func(func())); ok {
		ready(onReload)
	}
}
