package memnet

import (
	"context"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
)

// Ports are the listening ports of one machine. The zero value has none.
type Ports struct {
	mu        sync.Mutex
	listeners map[uint16]*listener
}

// ClientPort is the port that every connection comes from.
const ClientPort = 49152

// Listen takes a port on all of the machine's addresses.
func (p *Ports) Listen(port uint16) (net.Listener, error) { return p.take(port, false) }

// Hold takes a port for a program that is not simulated, and hangs up on whoever connects.
func (p *Ports) Hold(port uint16) (io.Closer, error) { return p.take(port, true) }

// Listening lists the ports that are taken.
func (p *Ports) Listening() []uint16 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.listeners))
}

func (p *Ports) take(port uint16, mute bool) (net.Listener, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listeners[port] != nil {
		return nil, syscall.EADDRINUSE
	}
	if p.listeners == nil {
		p.listeners = map[uint16]*listener{}
	}
	l := &listener{ports: p, port: port, mute: mute, incoming: make(chan net.Conn), closed: make(chan struct{})}
	p.listeners[port] = l
	return l, nil
}

// Dial connects to a port, and fails at once if nothing listens.
func (p *Ports) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return p.DialFrom(ctx, netip.AddrPortFrom(netip.IPv4Unspecified(), ClientPort), to)
}

// DialFrom is Dial from a known address.
func (p *Ports) DialFrom(ctx context.Context, from, to netip.AddrPort) (net.Conn, error) {
	p.mu.Lock()
	l := p.listeners[to.Port()]
	p.mu.Unlock()
	if l != nil {
		client, server := Pipe(from, to)
		if l.mute {
			return client, server.Close()
		}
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
	mute     bool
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
