package hetzner

import (
	"errors"
	"net/http"
	"net/netip"

	"github.com/k3yard/k3yard/internal/sandbox/tunnel"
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
	tunnel.Serve(c.life, w, machine)
}
