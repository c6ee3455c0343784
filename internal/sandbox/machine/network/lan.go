package network

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/clock"
	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// connectTimeout is how long Linux repeats a SYN that nobody answers.
const connectTimeout = 127 * time.Second

// LAN is the fixed network of a machine that belongs to no cloud.
type LAN struct {
	// Interfaces are always up. The first has the default routes.
	Interfaces []Interface
	// Lookup returns the addresses of a name.
	Lookup func(name string) []netip.Addr
	Speed  clock.Speed
}

// Resolve returns the addresses that a name or an address stands for.
func (s *Stack) Resolve(host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if host == "localhost" {
		return []netip.Addr{Loopback}, nil
	}
	if s.LAN != nil {
		if addrs := s.LAN.Lookup(host); len(addrs) > 0 {
			return addrs, nil
		}
	}
	return nil, &net.DNSError{Err: "Name or service not known", Name: host}
}

// DialName connects to the first of a name's addresses that answers.
func (s *Stack) DialName(ctx context.Context, host string, port uint16) (conn net.Conn, err error) {
	addrs, err := s.Resolve(host)
	for _, addr := range addrs {
		if conn, err = s.Dial(ctx, netip.AddrPortFrom(addr, port)); err == nil {
			break
		}
	}
	return conn, err
}

// awaitTimeout takes as long over a dropped connection as the kernel would.
func (s *Stack) awaitTimeout(ctx context.Context, err error) {
	if s.LAN != nil && errors.Is(err, syscall.ETIMEDOUT) {
		_ = s.LAN.Speed.Sleep(ctx, connectTimeout) // the dial fails either way
	}
}

// DefaultAddresses are those of the interface with the default route.
func (s *Stack) DefaultAddresses() []netip.Addr {
	nic, _ := s.wayOut(false)
	return nic.Addresses()
}

// wayOut is the default route's interface and gateway. The gateway is invalid if there is no such route.
func (s *Stack) wayOut(ipv6 bool) (Interface, netip.Addr) {
	switch {
	case s.LAN != nil && ipv6:
		return s.LAN.Interfaces[0], s.LAN.Interfaces[0].Range6.Addr().Next()
	case s.LAN != nil:
		return s.LAN.Interfaces[0], s.LAN.Interfaces[0].Range.Addr().Next()
	case ipv6:
		return Interface{}, netip.Addr{}
	}
	if nic, gateway, set := s.defaultRoute(); set {
		return nic, gateway
	}
	if s.Translated {
		nic, _ := s.towards(netip.IPv4Unspecified())
		return nic, nic.Range.Addr().Next()
	}
	if nic, public := s.Named(publicName); public {
		return nic, netip.AddrFrom4([4]byte{172, 31, 1, 1})
	}
	return Interface{}, netip.Addr{}
}

type route struct {
	Destination string     `json:"dst"`
	Gateway     netip.Addr `json:"gateway"`
	Device      string     `json:"dev"`
	Protocol    string     `json:"protocol"`
	Flags       []string   `json:"flags"`
}

func (s *Stack) showDefaultRoute(p *shell.Process, l listing) error {
	nic, gateway := s.wayOut(l.onlyIPv6)
	routes, text := []route{}, ""
	if gateway.IsValid() {
		routes = append(routes, route{"default", gateway, nic.Name, "static", []string{}})
		text = fmt.Sprintf("default via %s dev %s proto static\n", routes[0].Gateway, nic.Name)
	}
	if l.json {
		return json.NewEncoder(p.Stdout).Encode(routes)
	}
	return p.Printf("%s", text)
}

// Sockets is ss, for what listens.
func (s *Stack) Sockets(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("H|no-header l|listening n|numeric t|tcp u|udp", 0)
	if err != nil {
		return err
	}
	if !flags.Has("H") || !flags.Has("l") || !flags.Has("n") || !flags.Has("t") || !flags.Has("u") || len(flags.Operands) > 0 {
		return errors.New("only -Hlntu is simulated")
	}
	var out strings.Builder
	row := func(protocol, state string, queue int, local, peer string) {
		fmt.Fprintf(&out, "%s %-6s 0      %-6d %20s %10s\n", protocol, state, queue, local, peer)
	}
	row("udp", "UNCONN", 0, "127.0.0.53%lo:53", "0.0.0.0:*")
	for _, port := range s.BusyUDP {
		row("udp", "UNCONN", 0, "0.0.0.0:"+strconv.Itoa(int(port)), "0.0.0.0:*")
	}
	for _, port := range s.Ports.Listening() {
		row("tcp", "LISTEN", 4096, "0.0.0.0:"+strconv.Itoa(int(port)), "0.0.0.0:*")
		row("tcp", "LISTEN", 4096, "[::]:"+strconv.Itoa(int(port)), "[::]:*")
	}
	return p.Printf("%s", out.String())
}

// source is the address that a connection to another machine comes from.
func (s *Stack) source(to netip.Addr) netip.AddrPort {
	nic, _ := s.towards(to)
	if _, own := s.Holding(to); own {
		return netip.AddrPortFrom(to, memnet.ClientPort)
	}
	if to.Is6() {
		return netip.AddrPortFrom(nic.Addr6, memnet.ClientPort)
	}
	return netip.AddrPortFrom(nic.Addr, memnet.ClientPort)
}
