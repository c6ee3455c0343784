package windows

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	ps "github.com/k3yard/k3yard/internal/sandbox/machine/powershell"
)

const (
	serviceName = "rke2"
	// restartPause is what RKE2 asks of the service manager, and lingerTime how long its process outlives a stop.
	restartPause = 30 * time.Second
	lingerTime   = 3 * time.Second
	mostEvents   = 1000
)

// service is RKE2 from a start to a stop, with the restarts between.
type service struct {
	stop    context.CancelFunc
	wanted  context.Context
	running atomic.Bool
	// ended is closed once no process is left.
	ended chan struct{}
}

func (s *System) current() *service {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.service
}

func (v *service) up() bool { return v != nil && v.wanted.Err() == nil && v.running.Load() }

func (v *service) hasProcess() bool { return v != nil && v.running.Load() }

func (s *System) startService() {
	if s.current().up() {
		return
	}
	s.stopService()
	v := &service{ended: make(chan struct{})}
	v.wanted, v.stop = context.WithCancel(context.Background())
	v.running.Store(true)
	s.mu.Lock()
	s.service = v
	s.mu.Unlock()
	s.Spawn(func(powered context.Context) {
		defer close(v.ended)
		defer v.running.Store(false)
		defer context.AfterFunc(powered, v.stop)()
		for {
			if s.runAgent(v.wanted); v.wanted.Err() != nil {
				_ = s.System.Speed.Sleep(powered, lingerTime) // Without power it ends sooner.
				return
			}
			if v.running.Store(false); s.System.Speed.Sleep(v.wanted, restartPause) != nil {
				return
			}
			v.running.Store(true)
		}
	})
}

func (s *System) stopService() {
	if v := s.current(); v != nil {
		v.stop()
	}
}

// runAgent returns when RKE2 exits.
func (s *System) runAgent(ctx context.Context) {
	log := eventLog{s}
	version, err := s.releaseAt(s.read().Service)
	if err != nil {
		fmt.Fprintln(log, err)
		return
	}
	p := s.System.Command("rke2.exe", "agent")
	p.Stdout, p.Stderr = log, log
	_ = s.RKE2(version)(ctx, p) // It has logged why it ends.
}

type eventLog struct{ *System }

func (l eventLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events[max(0, len(l.events)-mostEvents):], strings.TrimSpace(string(data)))
	return len(data), nil
}

func (s *System) onService(do func() ps.Value) action {
	return func(_ context.Context, a ps.Arguments) (ps.Value, error) {
		if name := a["Name"].String(); name != serviceName || s.read().Service == "" {
			return nil, fmt.Errorf("cannot find any service with service name '%s'", name)
		}
		return do(), nil
	}
}

func (s *System) describeService() ps.Value {
	status := "Stopped"
	if s.current().up() {
		status = "Running"
	}
	return ps.Object("ServiceController", map[string]ps.Value{"Status": ps.Text(status)})
}

func (s *System) awaitProcess(ctx context.Context, a ps.Arguments) (ps.Value, error) {
	seconds, err := strconv.Atoi(a["Timeout"].String())
	v := s.current()
	switch {
	case err != nil:
		return nil, err
	case !v.hasProcess():
		return nil, errors.New("cannot find a process with the name rke2")
	case v.wanted.Err() == nil:
		return nil, errors.Join(errors.New("the process has not stopped in time"), s.System.Speed.Sleep(ctx, time.Duration(seconds)*time.Second))
	}
	select {
	case <-v.ended:
	case <-ctx.Done():
	}
	return nil, ctx.Err()
}

// getEvents gives the newest first.
func (s *System) getEvents(_ context.Context, a ps.Arguments) (ps.Value, error) {
	most, err := strconv.Atoi(a["Newest"].String())
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var found ps.Value
	for i := len(s.events) - 1; i >= 0 && len(found) < most; i-- {
		found = append(found, ps.Object("EventLogEntry", map[string]ps.Value{"Index": ps.Text(strconv.Itoa(i)), "ReplacementStrings": ps.Text(s.events[i])})...)
	}
	if found == nil {
		return nil, errors.New("no matches found")
	}
	return found, nil
}
