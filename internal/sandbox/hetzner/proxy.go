package hetzner

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
)

// serveProxy answers at once where a real client would wait for a timeout.
func (c *Cloud) serveProxy(w http.ResponseWriter, r *http.Request) {
	to, err := netip.ParseAddrPort(r.Host)
	if err != nil || !c.publicRange.Contains(to.Addr()) {
		http.Error(w, "this proxy serves only the sandbox's own public addresses", http.StatusForbidden)
		return
	}
	source, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		http.Error(w, "the client has no IP address", http.StatusForbidden)
		return
	}
	machine, err := c.Dial(r.Context(), source.Addr().Unmap(), to)
	if err != nil {
		status := http.StatusBadGateway
		if errors.Is(err, ErrFiltered) || errors.Is(err, ErrNoRoute) {
			status = http.StatusGatewayTimeout
		}
		http.Error(w, err.Error(), status)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = machine.Close()
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	c.tunnel(client, buffered, machine)
}

// tunnel copies both ways until the machine or the cloud closes. Errors only
// mean that one side has gone.
func (c *Cloud) tunnel(client net.Conn, fromClient io.Reader, machine net.Conn) {
	closeBoth := func() { _, _ = client.Close(), machine.Close() }
	stop := context.AfterFunc(c.life, closeBoth)
	defer stop()

	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, err := io.Copy(machine, fromClient)
		if half, ok := machine.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
			return
		}
		_ = machine.Close()
	}()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		_, _ = io.Copy(client, machine)
	}
	closeBoth()
	<-sent
}
