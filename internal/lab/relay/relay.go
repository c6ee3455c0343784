// Package relay passes TCP connections through unchanged, as a load balancer does.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

const dialTimeout = 5 * time.Second

// Relay spreads connections over targets in turn, and skips those that do not answer.
type Relay struct {
	Targets func() []netip.AddrPort
	Dial    func(ctx context.Context, target netip.AddrPort) (net.Conn, error)
}

// Serve relays until ctx ends, and then closes the listener and every connection.
func (r Relay) Serve(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var open sync.WaitGroup
	defer open.Wait()
	for turn := 0; ; turn++ {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		open.Go(func() {
			defer client.Close()
			if server := r.connect(ctx, turn); server != nil {
				defer server.Close()
				splice(ctx, client, server)
			}
		})
	}
}

func (r Relay) connect(ctx context.Context, turn int) net.Conn {
	targets := r.Targets()
	for i := range targets {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err := r.Dial(ctx, targets[(turn+i)%len(targets)])
		cancel()
		if err == nil {
			return conn
		}
	}
	return nil
}

func splice(ctx context.Context, a, b net.Conn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		// One side's end of input must not cut off the other side's answer.
		if tcp, ok := to.(*net.TCPConn); !ok || err != nil || tcp.CloseWrite() != nil {
			hangUp()
		}
	}
	var both sync.WaitGroup
	both.Go(func() { pass(a, b) })
	pass(b, a)
	both.Wait()
}
