package kubeapi

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// ClientHeader is where Traefik's stand-in tells, over plain HTTP, the client address that it would pass on to a backend.
const ClientHeader = "X-Real-Ip"

// openDoor listens until the function that it gives is called, or the cluster closes.
func (c *Cluster) openDoor(ctx context.Context, d door) (context.CancelFunc, error) {
	listener, err := d.host.Listen(d.port)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	c.loops.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c.loops.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				d.answer(conn, c.serveTLS)
				_ = conn.Close()
			})
		}
	})
	return func() {
		cancel()
		_ = listener.Close() // Its successor needs the port at once.
	}, nil
}

// answer speaks plain HTTP and TLS on every entry point. Like Traefik, it passes over the PROXY header
// of a peer that it does not trust, and takes one for a bad request if it expects none.
func (d door) answer(conn net.Conn, serveTLS func(net.Conn)) {
	peer, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	client, reader := cmp.Or(d.masquerade, peer.Addr()), bufio.NewReader(conn)
	const signature = "PROXY "
	if start, _ := reader.Peek(len(signature)); string(start) == signature && d.entry.ReadsProxyHeader() {
		line, _ := reader.ReadString('\n')
		if words := strings.Fields(line); len(words) > 2 && d.entry.Trusts(client) {
			client, _ = netip.ParseAddr(words[2])
		}
	}
	const handshakeRecord = "\x16"
	if start, _ := reader.Peek(1); string(start) == handshakeRecord {
		serveTLS(readAhead{conn, reader})
		return
	}
	status := http.StatusNotFound
	if _, err := http.ReadRequest(reader); err != nil {
		status = http.StatusBadRequest
	}
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\n%s: %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status, http.StatusText(status), ClientHeader, client)
}
