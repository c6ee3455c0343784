package remote

import (
	"context"
	"slices"
	"sync"
)

// Pool keeps at most one connection to each machine of a cluster.
type Pool struct {
	route Route

	mu    sync.Mutex
	conns map[string]*Conn
}

// NewPool returns a pool with no connection yet.
func NewPool(route Route) *Pool {
	return &Pool{route: route, conns: map[string]*Conn{}}
}

// Connect returns the open connection to the target, or makes one. A connection
// whose host key is no longer among the target's is never reused.
func (p *Pool) Connect(ctx context.Context, target Target) (*Conn, error) {
	p.mu.Lock()
	open := p.usable(target)
	p.mu.Unlock()
	if open != nil {
		return open, nil
	}
	conn, err := Connect(ctx, p.route, target)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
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

// Drop closes the connection to one machine.
func (p *Pool) Drop(name string) { p.Keep(func(other string) bool { return other != name }) }

// Close closes every connection.
func (p *Pool) Close() { p.Keep(func(string) bool { return false }) }
