package remote

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
)

// Pool keeps at most one connection to each machine of a cluster.
type Pool struct {
	route Route

	mu       sync.Mutex
	conns    map[string]*Conn
	refusals map[string]refusal
	attempts []*attempt
}

// attempt is a connection in the making, which all who want it wait for:
// sshd drops connections at random once ten are signing in.
type attempt struct {
	target Target
	done   chan struct{}
	conn   *Conn
	err    error
	// abandoned says that its caller left, so the error tells nothing of the machine.
	abandoned bool
}

// refusal is a password that did not work. Trying it again and again would have the host lock the account.
type refusal struct {
	err     error
	secrets [2]Secret
	pause   time.Duration
	until   time.Time
}

const (
	firstPause = 10 * time.Second
	lastPause  = 20 * time.Minute
)

func (t Target) secrets() [2]Secret {
	if t.Bastion == nil {
		return [2]Secret{t.Secret}
	}
	return [2]Secret{t.Secret, t.Bastion.Secret}
}

func (s Secret) hasPassword() bool { return s.Password != "" || s.SudoPassword != "" }

// NewPool returns a pool with no connection yet.
func NewPool(route Route) *Pool {
	route.bastions = &turns{taken: map[string]chan struct{}{}}
	return &Pool{route: route, conns: map[string]*Conn{}, refusals: map[string]refusal{}}
}

// Connect returns the open connection to the target, or makes one. A connection
// whose host key is no longer among the target's is never reused.
func (p *Pool) Connect(ctx context.Context, target Target) (*Conn, error) {
	for {
		p.mu.Lock()
		open, last := p.usable(target), p.refusals[target.Name]
		if open != nil {
			p.mu.Unlock()
			return open, nil
		} else if last.secrets == target.secrets() && time.Now().Before(last.until) {
			p.mu.Unlock()
			return nil, last.err
		}
		a, mine := p.attemptAt(target)
		p.mu.Unlock()
		if mine {
			p.carryOut(ctx, a)
			return a.conn, a.err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("no SSH server answered at %s: %w", target.Address, ctx.Err())
		case <-a.done:
			if !a.abandoned || ctx.Err() != nil {
				return a.conn, a.err
			}
		}
	}
}

// attemptAt needs the lock. A new attempt is the caller's to carry out.
func (p *Pool) attemptAt(target Target) (a *attempt, isNew bool) {
	for _, running := range p.attempts {
		if reflect.DeepEqual(running.target, target) {
			return running, false
		}
	}
	a = &attempt{target: target, done: make(chan struct{})}
	p.attempts = append(p.attempts, a)
	return a, true
}

func (p *Pool) carryOut(ctx context.Context, a *attempt) {
	conn, err := Connect(ctx, p.route, a.target)
	p.mu.Lock()
	defer p.mu.Unlock()
	a.conn, a.err = p.record(a.target, conn, err)
	a.abandoned = ctx.Err() != nil
	p.attempts = slices.DeleteFunc(p.attempts, func(other *attempt) bool { return other == a })
	close(a.done)
}

// record keeps a new connection, or a password's refusal. It needs the lock.
func (p *Pool) record(target Target, conn *Conn, err error) (*Conn, error) {
	secrets, last := target.secrets(), p.refusals[target.Name]
	if (errors.Is(err, ErrSignIn) || errors.Is(err, ErrSudo)) && slices.ContainsFunc(secrets[:], Secret.hasPassword) {
		pause := min(max(firstPause, 4*last.pause), lastPause)
		p.refusals[target.Name] = refusal{err: err, secrets: secrets, pause: pause, until: time.Now().Add(pause)}
	}
	if err != nil {
		return nil, err
	}
	delete(p.refusals, target.Name)
	if open := p.usable(target); open != nil {
		conn.Close()
		return open, nil
	}
	if old := p.conns[target.Name]; old != nil {
		old.Close()
	}
	p.conns[target.Name] = conn
	return conn, nil
}

func (p *Pool) usable(target Target) *Conn {
	if conn := p.conns[target.Name]; conn != nil && conn.alive() && slices.Contains(target.HostKeys, conn.HostKey) {
		return conn
	}
	return nil
}

// Keep closes the connections to every machine that is not wanted.
func (p *Pool) Keep(wanted func(name string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, conn := range p.conns {
		if !wanted(name) {
			conn.Close()
			delete(p.conns, name)
		}
	}
}

// Drop closes the connection to one machine, and lets the next try go ahead at once.
func (p *Pool) Drop(name string) {
	p.Keep(func(other string) bool { return other != name })
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.refusals, name)
}

// Forgive lets every password that was refused be tried again at once.
func (p *Pool) Forgive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.refusals)
}

// Close closes every connection.
func (p *Pool) Close() { p.Keep(func(string) bool { return false }) }
