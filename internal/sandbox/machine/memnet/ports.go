package memnet

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"syscall"
)

// Ports are the listening ports of one machine. The zero value has none.
type Ports struct {
	mu        sync.Mutex
	listeners map[uint16]*listener
}

// Listen takes a port on all of the machine's addresses.
func (p *Ports) Listen(port uint16) (net.Listener, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listeners[port] != nil {
		return nil, syscall.EADDRINUSE
	}
	if p.listeners == nil {
		p.listeners = map[uint16]*listener{}
	}
	l := &listener{ports: p, port: port, incoming: make(chan net.Conn), closed: make(chan struct{})}
	p.listeners[port] = l
	return l, nil
}

// Dial connects to a port, and fails at once if nothing listens.
func (p *Ports) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	p.mu.Lock()
	l := p.listeners[to.Port()]
	p.mu.Unlock()
	if l != nil {
		client, server := Pipe(netip.AddrPortFrom(netip.IPv4Unspecified(), 0), to)
		select {
		case l.incoming <- server:
			return client, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.closed:
		}
	}
	return nil, DialError(to, syscall.ECONNREFUSED)
}

// DialError words a failure as the net package does.
func DialError(to netip.AddrPort, cause error) error {
	return &net.OpError{Op: "dial", Net: "tcp", Addr: net.TCPAddrFromAddrPort(to), Err: cause}
}

type listener struct {
	ports    *Ports
	port     uint16
	incoming chan net.Conn
	closed   chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.ports.mu.Lock()
	defer l.ports.mu.Unlock()
	if l.ports.listeners[l.port] == l {
		delete(l.ports.listeners, l.port)
		close(l.closed)
	}
	return nil
}

func (l *listener) Addr() net.Addr { return &net.TCPAddr{Port: int(l.port)} }
