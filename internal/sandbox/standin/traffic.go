package standin

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/tunnel"
)

// The protocols of flows.
const (
	TCP  = "tcp"
	ICMP = "icmp"
)

// Flow is traffic that is about to arrive at a machine.
type Flow struct {
	// From is the sender's id if the flow stays within the private network. It is zero for one that comes by the public address.
	From   int64
	Source netip.Addr
	To     int64
	// Destination is the private address in either case.
	Destination netip.Addr
	Protocol    string
	Port        uint16
}

var _ compute.Neighbour = (*Base)(nil)

func find(machines []Machine, wanted func(Machine) bool) (Machine, bool) {
	if i := slices.IndexFunc(machines, func(m Machine) bool { return m.On && wanted(m) }); i >= 0 {
		return machines[i], true
	}
	return Machine{}, false
}

// within passes a flow from a machine to an address of its own network.
func (b *Base) within(from int64, to netip.Addr, protocol string, port uint16) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	machines := b.model.Machines()
	sender, on := find(machines, func(m Machine) bool { return m.ID == from })
	target, found := find(machines, func(m Machine) bool { return m.Network == sender.Network && m.PrivateIP == to })
	if !on || !found {
		return 0, compute.ErrNoRoute
	}
	if !b.model.Admits(Flow{From: from, Source: sender.PrivateIP, To: target.ID, Destination: to, Protocol: protocol, Port: port}) {
		return 0, compute.ErrFiltered
	}
	return target.ID, nil
}

// Route implements compute.Cloud. A connection to a public address passes the firewall as any from the internet does.
func (b *Base) Route(from int64, to netip.AddrPort) (int64, netip.AddrPort, error) {
	if !b.Site.PublicRange.Contains(to.Addr()) {
		id, err := b.within(from, to.Addr(), TCP, to.Port())
		return id, to, err
	}
	source, err := b.Depart(from, to)
	if err != nil {
		return 0, to, err
	}
	return b.Arrive(source, to)
}

// Reach implements compute.Cloud.
func (b *Base) Reach(from int64, to netip.Addr) (int64, bool) {
	id, err := b.within(from, to, ICMP, 0)
	return id, err == nil
}

// DefaultGateway implements compute.Cloud. No machine is one.
func (*Base) DefaultGateway(int64, netip.Addr) (int64, bool) { return 0, false }

// Depart implements compute.Neighbour.
func (b *Base) Depart(from int64, _ netip.AddrPort) (netip.Addr, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if sender, on := find(b.model.Machines(), func(m Machine) bool { return m.ID == from && m.PublicIP.IsValid() }); on {
		return sender.PublicIP, nil
	}
	return netip.Addr{}, compute.ErrNoRoute
}

// Arrive implements compute.Neighbour.
func (b *Base) Arrive(source netip.Addr, to netip.AddrPort) (int64, netip.AddrPort, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	target, found := find(b.model.Machines(), func(m Machine) bool { return m.PublicIP == to.Addr() })
	if !found {
		return 0, to, compute.ErrNoRoute
	}
	if !b.model.Admits(Flow{Source: source, To: target.ID, Destination: target.PrivateIP, Protocol: TCP, Port: to.Port()}) {
		return 0, to, compute.ErrFiltered
	}
	return target.ID, netip.AddrPortFrom(target.PrivateIP, to.Port()), nil
}

// Dial connects to a public address of this cloud as a client on the internet at source would. It never leaves the cloud.
func (b *Base) Dial(ctx context.Context, source netip.Addr, to netip.AddrPort) (net.Conn, error) {
	id, at, err := b.Arrive(source, to)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: TCP, Addr: net.TCPAddrFromAddrPort(to), Err: err}
	}
	return b.backend.Dial(ctx, id, source, at)
}

// ServeProxy answers a CONNECT request, at once where a real client would wait for a timeout.
func (b *Base) ServeProxy(w http.ResponseWriter, r *http.Request) {
	to, toErr := netip.ParseAddrPort(r.Host)
	source, sourceErr := netip.ParseAddrPort(r.RemoteAddr)
	if toErr != nil || sourceErr != nil {
		http.Error(w, "this proxy connects one IP address to another", http.StatusForbidden)
		return
	}
	switch conn, err := b.Dial(r.Context(), source.Addr().Unmap(), to); {
	case errors.Is(err, compute.ErrFiltered) || errors.Is(err, compute.ErrNoRoute):
		http.Error(w, err.Error(), http.StatusGatewayTimeout)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		tunnel.Serve(b.life, w, conn)
	}
}
