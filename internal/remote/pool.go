package remote

import (
	"context"
	"errors"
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
	return &Pool{route: route, conns: map[string]*Conn{}, refusals: map[string]refusal{}}
}

// Connect returns the open connection to the target, or makes one. A connection
// whose host key is no longer among the target's is never reused.
func (p *Pool) Connect(ctx context.Context, target Target) (*Conn, error) {
	p.mu.Lock()
	open, last := p.usable(target), p.refusals[target.Name]
	p.mu.Unlock()
	secrets := target.secrets()
	if open != nil {
		return open, nil
	} else if last.secrets == secrets && time.Now().Before(last.until) {
		return nil, last.err
	}
	conn, err := Connect(ctx, p.route, target)
	p.mu.Lock()
	defer p.mu.Unlock()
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
