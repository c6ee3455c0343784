package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
	"github.com/k3yard/k3yard/internal/sandbox/tunnel"
)

// HostDomain ends the names of hosts.
const HostDomain = ".sandbox.test"

// The LANs are cut from ranges that are reserved for tests and documentation.
// Every LAN has the same private range, which the proxy does not reach.
var (
	lanRange4    = netip.MustParsePrefix("198.18.0.0/15")
	lanRange6    = netip.MustParsePrefix("2001:db8::/32")
	privateRange = netip.MustParsePrefix("192.168.77.0/24")
)

const (
	maxLANs      = 512
	firstHostEnd = 10
	maxLANHosts  = 240
)

// giveAddresses puts a host on the LAN of a number, after so many others.
func (h *Host) giveAddresses(lan, others int) {
	high, low, end := byte(lan>>8&1), byte(lan&0xff), byte((firstHostEnd+others)&0xff)
	if h.Family != IPv6 {
		h.IPv4 = netip.AddrFrom4([4]byte{198, 18 + high, low, end})
	}
	if h.Family != IPv4 {
		h.IPv6 = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, high, low, 15: end})
	}
	if h.PrivateNetwork {
		h.PrivateAddress = netip.AddrFrom4([4]byte{192, 168, 77, end})
	}
	h.Address, h.DNSName = h.addresses()[0], h.Name+HostDomain
}

func (h *Host) addresses() []netip.Addr {
	return network.Interface{Addr: h.IPv4, Addr6: h.IPv6}.Addresses()
}

func (h *Host) holds(addr netip.Addr) bool {
	return addr == h.IPv4 || addr == h.IPv6 || addr == h.PrivateAddress
}

// subnet is the zero value for a host without such an address.
func subnet(addr netip.Addr) netip.Prefix {
	if addr.Is4() {
		return netip.PrefixFrom(addr, 24).Masked()
	}
	return netip.PrefixFrom(addr, 64).Masked()
}

func (hs *Hosts) lanOf(h *Host) *network.LAN {
	mac := func(slot int) string { return fmt.Sprintf("52:54:00:%02x:%02x:%02x", slot, h.ID>>8&0xff, h.ID&0xff) }
	names := [][2]string{{"eno1", "eno2"}, {"enp3s0", "enp4s0"}}[h.ID%2]
	nics := []network.Interface{{
		Name: names[0], MAC: mac(0), Up: true, MTU: 1500, Addr: h.IPv4, Range: subnet(h.IPv4), Addr6: h.IPv6, Range6: subnet(h.IPv6),
	}}
	if h.PrivateNetwork {
		nics = append(nics, network.Interface{Name: names[1], MAC: mac(1), Up: true, MTU: 1500, Addr: h.PrivateAddress, Range: privateRange})
	}
	return &network.LAN{Interfaces: nics, Lookup: hs.lookup, Speed: hs.fleet.speed}
}

func (hs *Hosts) lookup(name string) (addrs []netip.Addr) {
	name, ours := strings.CutSuffix(strings.TrimSuffix(strings.ToLower(name), "."), HostDomain)
	for _, h := range hs.all() {
		if ours && (h.Name == name || slices.Contains(h.Aliases, name)) {
			addrs = append(addrs, h.addresses()...)
		}
	}
	return addrs
}

// Block is a firewall between two hosts.
type Block struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Port is zero for all TCP ports.
	Port uint16 `json:"port,omitempty"`
	// Drop answers nothing, where the default is "No route to host".
	Drop bool `json:"drop,omitempty"`
}

// lans is the compute.Cloud of the hosts.
type lans struct{ *Hosts }

func (l lans) ends(from int64, to netip.Addr) (source, target *Host) {
	source = l.find(func(h *Host) bool { return h.ID == from })
	return source, l.find(func(h *Host) bool { return h.LAN == source.LAN && h.holds(to) })
}

func (lans) DefaultGateway(int64, netip.Addr) (int64, bool) { return 0, false }

func (l lans) Reach(from int64, to netip.Addr) (int64, bool) {
	if _, target := l.ends(from, to); target != nil {
		return target.ID, true
	}
	return 0, false
}

func (l lans) Route(from int64, to netip.AddrPort) (int64, netip.AddrPort, error) {
	source, target := l.ends(from, to.Addr())
	if target == nil {
		return 0, to, syscall.EHOSTUNREACH
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, block := range l.state.Blocks {
		if block.From != source.Name || block.To != target.Name || block.Port != 0 && block.Port != to.Port() {
			continue
		}
		if block.Drop {
			return 0, to, syscall.ETIMEDOUT
		}
		return 0, to, syscall.EHOSTUNREACH
	}
	return target.ID, to, nil
}

// IsHostAddress reports whether a host and port would be on a LAN.
func IsHostAddress(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	if addr, err := netip.ParseAddr(host); err == nil {
		return lanRange4.Contains(addr) || lanRange6.Contains(addr)
	}
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(host), "."), HostDomain)
}

// Dial connects from outside the LANs to an address or a name, with its port.
func (hs *Hosts) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	name, portText, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err := errors.Join(splitErr, portErr); err != nil {
		return nil, err
	}
	addrs := hs.lookup(name)
	if addr, err := netip.ParseAddr(name); err == nil {
		addrs = []netip.Addr{addr}
	}
	err = &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
	for _, addr := range addrs {
		if conn, err = hs.dialAddress(ctx, netip.AddrPortFrom(addr, uint16(port))); err == nil {
			break
		}
	}
	return conn, err
}

func (hs *Hosts) dialAddress(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if h := hs.find(func(h *Host) bool { return !h.Hidden && slices.Contains(h.addresses(), to.Addr()) }); h != nil {
		if stack := hs.fleet.stack(h.ID); stack != nil {
			router := netip.AddrPortFrom(subnet(to.Addr()).Addr().Next(), memnet.ClientPort)
			return stack.Ports.DialFrom(ctx, router, to)
		}
	}
	return nil, memnet.DialError(to, syscall.EHOSTUNREACH)
}

// ServeProxy answers a CONNECT request, at once where a real client would wait for a timeout.
func (hs *Hosts) ServeProxy(w http.ResponseWriter, r *http.Request) {
	switch conn, err := hs.Dial(r.Context(), r.Host); {
	case errors.Is(err, syscall.EHOSTUNREACH):
		http.Error(w, err.Error(), http.StatusGatewayTimeout)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		// The tunnel ends with the host's side of it, at the latest when the power goes.
		tunnel.Serve(context.WithoutCancel(r.Context()), w, conn)
	}
}
