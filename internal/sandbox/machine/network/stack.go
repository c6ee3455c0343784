// Package network is a simulated machine's interfaces and routes, and the
// commands that show, change and probe them.
package network

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
)

const (
	publicMTU  = 1500
	privateMTU = 1450
	publicName = "eth0"
)

// Loopback is the only local address in 127.0.0.0/8, because the sandbox takes
// its public addresses from that range.
var Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Trouble is what is wrong with a machine's private interfaces.
type Trouble struct {
	// Late is the real time that an interface takes to appear.
	Late         time.Duration
	Unconfigured bool
	WrongMTU     bool
}

// Interface is a network interface as it is now.
type Interface struct {
	Name, MAC string
	Up        bool
	MTU       int
	// Addr is zero while the interface has no address.
	Addr netip.Addr
	// Range is the private network that the interface leads to, if any.
	Range netip.Prefix
	// Addr6 and Range6 are the same for IPv6, which only a LAN has.
	Addr6  netip.Addr
	Range6 netip.Prefix
}

// Addresses lists those that the interface has, IPv4 first.
func (nic Interface) Addresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{nic.Addr, nic.Addr6}, func(addr netip.Addr) bool { return !addr.IsValid() })
}

// Stack is the network of one boot.
type Stack struct {
	ID       int64
	PublicIP netip.Addr
	// Translated says that no interface has PublicIP, and that the only one leads everywhere.
	Translated bool
	Cloud      compute.Cloud
	// Peer returns another machine's stack, or nil while it is off.
	Peer    func(id int64) *Stack
	Trouble func() Trouble
	// Forwarding reports whether the kernel passes packets on.
	Forwarding func() bool
	Ports      memnet.Ports
	// LAN is nil on a cloud's machine.
	LAN *LAN
	// BusyUDP are the UDP ports that other programs hold.
	BusyUDP []uint16

	mu    sync.Mutex
	links []*link
	// These are what commands have set.
	defaultLink    *link
	defaultGateway netip.Addr
	masquerades    []masquerade
}

// link is a private interface with what commands have done to it.
type link struct {
	compute.Link
	name                      string
	attached                  time.Time
	raised, addressed, leased bool
	mtu                       int
}

// SetLinks attaches and detaches private interfaces.
func (s *Stack) SetLinks(links []compute.Link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links = slices.DeleteFunc(s.links, func(l *link) bool { return !slices.Contains(links, l.Link) })
	for _, wanted := range links {
		if !slices.ContainsFunc(s.links, func(l *link) bool { return l.Link == wanted }) {
			s.links = append(s.links, &link{Link: wanted, name: cmp.Or(wanted.Name, s.freeName()), attached: time.Now()})
		}
	}
}

// freeName differs between machines, as it does between server types.
func (s *Stack) freeName() string {
	for slot := 0; ; slot++ {
		name := fmt.Sprintf("enp%ds0", 7+slot)
		if s.ID%2 == 0 {
			name = fmt.Sprintf("ens%d", 10+slot)
		}
		if !slices.ContainsFunc(s.links, func(l *link) bool { return l.name == name }) {
			return name
		}
	}
}

// Interfaces lists loopback, then the public interface, then the private ones.
func (s *Stack) Interfaces() []Interface {
	trouble := s.Trouble()
	all := []Interface{{Name: "lo", MAC: "00:00:00:00:00:00", Up: true, MTU: 65536, Addr: Loopback}}
	if s.LAN != nil {
		all[0].Addr6 = netip.IPv6Loopback()
		return append(all, s.LAN.Interfaces...)
	}
	if s.PublicIP.IsValid() && !s.Translated {
		mac := fmt.Sprintf("96:00:00:%02x:%02x:%02x", s.ID>>16&0xff, s.ID>>8&0xff, s.ID&0xff)
		all = append(all, Interface{Name: publicName, MAC: mac, Up: true, MTU: publicMTU, Addr: s.PublicIP})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		if time.Since(l.attached) < trouble.Late {
			continue
		}
		nic := Interface{Name: l.name, MAC: l.MAC, Up: l.raised, MTU: publicMTU}
		if l.leased || !trouble.Unconfigured {
			nic.Up, nic.Addr, nic.Range = true, l.IP, l.Range
			if !trouble.WrongMTU {
				nic.MTU = cmp.Or(l.MTU, privateMTU)
			}
		}
		if l.mtu != 0 {
			nic.MTU = l.mtu
		}
		all = append(all, nic)
	}
	return all
}

func (s *Stack) find(matches func(Interface) bool) (Interface, bool) {
	for _, nic := range s.Interfaces() {
		if matches(nic) {
			return nic, true
		}
	}
	return Interface{}, false
}

// Named returns the interface of a name.
func (s *Stack) Named(name string) (Interface, bool) {
	return s.find(func(nic Interface) bool { return nic.Name == name })
}

// Holding returns the interface that has an address.
func (s *Stack) Holding(addr netip.Addr) (Interface, bool) {
	return s.find(func(nic Interface) bool { return slices.Contains(nic.Addresses(), addr) })
}

// towards returns the interface that packets for an address leave by.
func (s *Stack) towards(addr netip.Addr) (Interface, bool) {
	if s.Translated {
		return s.find(func(nic Interface) bool { return nic.Range.IsValid() })
	}
	if addr.IsPrivate() || s.LAN != nil {
		return s.find(func(nic Interface) bool { return nic.Range.Contains(addr) || nic.Range6.Contains(addr) })
	}
	return s.Named(publicName)
}

// carried is the largest packet that the private network passes on.
func (s *Stack) carried() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.links) == 0 {
		return privateMTU
	}
	return cmp.Or(s.links[0].MTU, privateMTU)
}

func (s *Stack) configure(name string, change func(*link)) error {
	if _, exists := s.Named(name); !exists {
		return fmt.Errorf("cannot find device %q", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.links, func(l *link) bool { return l.name == name })
	if i < 0 {
		return fmt.Errorf("changing %s is not simulated", name)
	}
	change(s.links[i])
	return nil
}

// senderTo is the machine that a connection to an address seems to come from.
func (s *Stack) senderTo(addr netip.Addr) (*Stack, error) {
	if _, routed := s.towards(addr); routed {
		return s, nil
	} else if addr.IsPrivate() || s.LAN != nil {
		return nil, syscall.ENETUNREACH
	}
	return s.exit()
}

// Route returns the running machine that a connection ends at, and its address there.
func (s *Stack) Route(to netip.AddrPort) (*Stack, netip.AddrPort, error) {
	if _, own := s.Holding(to.Addr()); own {
		return s, to, nil
	}
	sender, err := s.senderTo(to.Addr())
	if err != nil {
		return nil, to, memnet.DialError(to, err)
	}
	id, at, err := s.Cloud.Route(sender.ID, to)
	if err != nil {
		return nil, to, memnet.DialError(to, err)
	}
	if peer := s.Peer(id); peer != nil {
		if _, held := peer.Holding(at.Addr()); held {
			return peer, at, nil
		}
	}
	return nil, to, memnet.DialError(to, syscall.EHOSTUNREACH)
}

// Dial connects from this machine.
func (s *Stack) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	peer, at, err := s.Route(to)
	if err != nil {
		s.awaitTimeout(ctx, err)
		return nil, err
	}
	return peer.Ports.DialFrom(ctx, s.source(to.Addr()), at)
}
