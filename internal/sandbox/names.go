package sandbox

import (
	"net"
	"net/netip"
	"strings"
	"sync"
)

// names is the DNS of the sandbox's proxy: sslip.io, and the records that a test has set.
type names struct {
	mu      sync.Mutex
	records map[string]netip.Addr
}

// SetRecord points a name at an address of the sandbox.
func (s *Sandbox) SetRecord(name string, address netip.Addr) {
	s.names.mu.Lock()
	defer s.names.mu.Unlock()
	if s.names.records == nil {
		s.names.records = map[string]netip.Addr{}
	}
	s.names.records[name] = address
}

// resolve leaves a name that it does not know, which the proxy then refuses.
func (n *names) resolve(hostPort string) string {
	name, port, _ := net.SplitHostPort(hostPort)
	n.mu.Lock()
	address := n.records[name]
	n.mu.Unlock()
	if rest, ok := strings.CutSuffix(name, ".sslip.io"); ok {
		labels := strings.Split(rest, ".")
		address, _ = netip.ParseAddr(strings.Join(labels[max(0, len(labels)-4):], "."))
	}
	if !address.IsValid() {
		return hostPort
	}
	return net.JoinHostPort(address.String(), port)
}
