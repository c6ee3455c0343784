package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// Why a connection does not arrive.
var (
	ErrNoRoute  = compute.ErrNoRoute
	ErrFiltered = compute.ErrFiltered
	ErrRefused  = errors.New("connection refused")
)

// destination is a server, or else the targets of a balancer in the order to
// try them.
type destination struct {
	serverID   int64
	candidates []candidate
}

// Route implements compute.Cloud.
func (c *Cloud) Route(from int64, to netip.AddrPort) (int64, netip.AddrPort, error) {
	c.mu.Lock()
	dest, err := c.fromServer(from, to)
	c.mu.Unlock()
	if err != nil {
		return 0, to, fmt.Errorf("connect to %s: %w", to, err)
	}
	end, err := c.choose(c.life, dest, to)
	return end.serverID, end.at, err
}

// Depart implements compute.Neighbour.
func (c *Cloud) Depart(from int64, to netip.AddrPort) (netip.Addr, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, source := c.findServer(from)
	switch {
	case source == nil || !source.PublicIP.IsValid():
		return netip.Addr{}, ErrNoRoute
	case !p.filter(source).allowsTCP(Outbound, to.Addr(), to.Port()):
		return netip.Addr{}, ErrFiltered
	}
	return source.PublicIP, nil
}

// Arrive implements compute.Neighbour.
func (c *Cloud) Arrive(source netip.Addr, to netip.AddrPort) (int64, netip.AddrPort, error) {
	c.mu.Lock()
	dest, err := c.fromInternet(source, to)
	c.mu.Unlock()
	if err != nil {
		return 0, to, fmt.Errorf("connect to %s: %w", to, err)
	}
	end, err := c.choose(c.life, dest, to)
	return end.serverID, end.at, err
}

// PublicRange holds all of the cloud's public IPv4 addresses.
func (c *Cloud) PublicRange() netip.Prefix { return c.publicRange }

// Reach implements compute.Cloud.
func (c *Cloud) Reach(from int64, to netip.Addr) (int64, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p, source := c.findServer(from); source != nil {
		if s, _ := p.neighbour(source, to); s != nil {
			return s.ID, true
		}
	}
	return 0, false
}

// DefaultGateway implements compute.Cloud.
func (c *Cloud) DefaultGateway(from int64, source netip.Addr) (int64, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, sender := c.findServer(from)
	if sender == nil {
		return 0, false
	}
	l := first(sender.Links.ready(), func(l *link) bool { return l.IP == source })
	if l == nil || p.Networks[l.NetworkID] == nil {
		return 0, false
	}
	for _, rt := range p.Networks[l.NetworkID].Routes {
		if router, _ := p.neighbour(sender, rt.Gateway); rt.Destination.Bits() == 0 && router != nil {
			return router.ID, true
		}
	}
	return 0, false
}

// Dial connects to a public address of this cloud as a client on the internet
// at source would, through firewalls and load balancers. It never leaves the cloud.
func (c *Cloud) Dial(ctx context.Context, source netip.Addr, to netip.AddrPort) (net.Conn, error) {
	c.mu.Lock()
	dest, err := c.fromInternet(source, to)
	c.mu.Unlock()
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", to, err)
	}
	end, err := c.choose(ctx, dest, to)
	if err != nil {
		return nil, err
	}
	conn, err := c.backend.Dial(ctx, end.serverID, cmp.Or(end.balancer, source), end.at)
	if err != nil || !end.proxyProtocol {
		return conn, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	if _, err := fmt.Fprintf(conn, "PROXY TCP4 %s %s 0 %d\r\n", source, to.Addr(), to.Port()); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

type endpoint struct {
	serverID      int64
	at            netip.AddrPort
	proxyProtocol bool
	// balancer is the address that the connection comes from, if it passes one.
	balancer netip.Addr
}

func (c *Cloud) choose(ctx context.Context, dest destination, to netip.AddrPort) (endpoint, error) {
	if dest.serverID != 0 {
		return endpoint{serverID: dest.serverID, at: to}, nil
	}
	for _, cand := range dest.candidates {
		if c.healthy(ctx, cand) {
			at := netip.AddrPortFrom(cand.target.IP, cand.service.DestinationPort)
			return endpoint{cand.target.ServerID, at, cand.service.ProxyProtocol, cand.from}, nil
		}
	}
	return endpoint{}, fmt.Errorf("connect to %s: no healthy target: %w", to, ErrRefused)
}

func (c *Cloud) findServer(id int64) (*project, *server) {
	for _, p := range c.projects {
		if s := p.Servers[id]; s != nil {
			return p, s
		}
	}
	return nil, nil
}

func (c *Cloud) fromServer(from int64, to netip.AddrPort) (destination, error) {
	p, source := c.findServer(from)
	if source == nil {
		return destination{}, ErrNoRoute
	}
	switch s, b := p.neighbour(source, to.Addr()); {
	case s != nil:
		return destination{serverID: s.ID}, nil
	case b != nil:
		return p.through(b, to.Port())
	case !source.PublicIP.IsValid():
		return destination{}, ErrNoRoute
	case source.PublicIP == to.Addr():
		return destination{serverID: source.ID}, nil
	case !p.filter(source).allowsTCP(Outbound, to.Addr(), to.Port()):
		return destination{}, ErrFiltered
	}
	return c.fromInternet(source.PublicIP, to)
}

// neighbour finds the server or the balancer that holds an address on one of
// the source's private networks.
func (p *project) neighbour(source *server, ip netip.Addr) (*server, *balancer) {
	holds := func(theirs links) bool {
		return slices.ContainsFunc(theirs, func(l *link) bool {
			return l.Ready && l.IP == ip && source.Links.on(l.NetworkID).usable()
		})
	}
	for _, s := range p.Servers {
		if holds(s.Links) {
			return s, nil
		}
	}
	for _, b := range p.Balancers {
		if holds(b.Links) {
			return nil, b
		}
	}
	return nil, nil
}

func (c *Cloud) fromInternet(source netip.Addr, to netip.AddrPort) (destination, error) {
	if !c.publicRange.Contains(to.Addr()) {
		return destination{}, ErrNoRoute
	}
	for _, p := range c.projects {
		for _, b := range p.Balancers {
			if b.reachableAt() == to.Addr() {
				return p.through(b, to.Port())
			}
		}
		for _, s := range p.Servers {
			if s.PublicIP != to.Addr() || s.Status != statusRunning {
				continue
			}
			if !p.filter(s).allowsTCP(Inbound, source, to.Port()) {
				return destination{}, ErrFiltered
			}
			return destination{serverID: s.ID}, nil
		}
	}
	return destination{}, ErrNoRoute
}

func (p *project) through(b *balancer, port uint16) (destination, error) {
	i := b.serviceOn(port)
	if i < 0 || !b.Ready {
		return destination{}, ErrRefused
	}
	all := p.candidates(b, b.Services[i])
	start := b.turn % max(1, len(all))
	b.turn++
	return destination{candidates: slices.Concat(all[start:], all[:start])}, nil
}
