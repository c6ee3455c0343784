//go:build linux && lab

package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestNoNamespaceHasARouteOut(t *testing.T) {
	n := newTestNetwork(t)
	m := plugIn(t, n, 7)

	// The machine's default route leads to a router, where it ends.
	for space, want := range map[namespace]string{
		n.internet:             "198.51.100.7",
		n.private[1].namespace: "10.0.0.7",
		m.namespace:            "10.0.0.0/16 10.0.0.1 172.31.1.1 default",
	} {
		routes, err := run("ip route show | cut -d ' ' -f 1", append(space.prefix(), "sh")...)
		require.NoError(t, err)
		assert.ElementsMatch(t, strings.Fields(want), strings.Fields(routes))
	}
}

func TestFirewallGuardsOnlyThePublicInterface(t *testing.T) {
	n := newTestNetwork(t)
	guarded, peer := plugIn(t, n, 7), plugIn(t, n, 8)
	greet(t, guarded, 22)
	greet(t, guarded, 80)
	greet(t, peer, 80)
	require.NoError(t, n.setFirewalls([]hetzner.ServerFilter{{ID: guarded.ID, Filter: hetzner.Filter{
		Active: true,
		Rules: []hetzner.Rule{
			{Direction: hetzner.Inbound, Protocol: "icmp", Peers: []netip.Prefix{netip.MustParsePrefix("::/0"), publicRange}},
			{Direction: hetzner.Inbound, Protocol: "tcp", FirstPort: 22, LastPort: 22, Peers: []netip.Prefix{netip.PrefixFrom(serviceIP, 32)}},
		},
	}}}))

	assert.Equal(t, "7 greets 203.0.113.1", greeting(t, n.internet, "198.51.100.7:22"))
	assert.Equal(t, "7 greets 10.0.0.8", greeting(t, peer.namespace, "10.0.0.7:80"))
	assert.Equal(t, "8 greets 198.51.100.7", greeting(t, guarded.namespace, "198.51.100.8:80"))
	assertDropped(t, n.internet, "198.51.100.7:80")
	assertDropped(t, peer.namespace, "198.51.100.7:22")
}

func TestBalancerServesBothAddressesAndSkipsDeadTargets(t *testing.T) {
	n := newTestNetwork(t)
	dead, alive := plugIn(t, n, 7), plugIn(t, n, 8)
	greet(t, alive, 6443)
	all := &balancers{network: n, running: map[int64]*balancer{}}
	require.NoError(t, all.set([]hetzner.Balancer{{
		ID: 9, PublicIP: netip.MustParseAddr("198.51.100.9"), Link: new(linkOf(9)),
		Services: []hetzner.Service{{ListenPort: 443, DestinationPort: 6443, HealthPort: 6443}},
		Targets:  []hetzner.Target{{IP: dead.Links[0].IP, Private: true}, {IP: alive.Links[0].IP, Private: true}},
	}}))
	t.Cleanup(func() { assert.NoError(t, all.set(nil)) })

	assert.Equal(t, "8 greets 10.0.0.9", greeting(t, n.internet, "198.51.100.9:443"))
	assert.Equal(t, "8 greets 10.0.0.9", greeting(t, dead.namespace, "10.0.0.9:443"))
}

func TestBalancerFollowsItsListenPort(t *testing.T) {
	n := newTestNetwork(t)
	target := plugIn(t, n, 7)
	greet(t, target, 6443)
	all := &balancers{network: n, running: map[int64]*balancer{}}
	t.Cleanup(func() { assert.NoError(t, all.set(nil)) })
	for _, port := range []uint16{6443, 443} {
		require.NoError(t, all.set([]hetzner.Balancer{{
			ID: 9, Link: new(linkOf(9)), Targets: []hetzner.Target{{IP: target.Links[0].IP, Private: true}},
			Services: []hetzner.Service{{ListenPort: port, DestinationPort: 6443, HealthPort: 6443}},
		}}))
		assert.Equal(t, "7 greets 10.0.0.9", greeting(t, target.namespace, fmt.Sprint("10.0.0.9:", port)))
	}
	_, err := target.namespace.dial(t.Context(), netip.Addr{}, netip.MustParseAddrPort("10.0.0.9:6443"))
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
}

func TestNetworkRouteLastsWhileItsGatewayComesAndGoes(t *testing.T) {
	n := newTestNetwork(t)
	const behindGateway = "10.0.200.1"
	require.NoError(t, n.setRoutes([]hetzner.Route{{NetworkID: 1, Destination: everywhere, Gateway: linkOf(8).IP}}))
	caller, gateway := plugIn(t, n, 7), plugIn(t, n, 8)
	require.NoError(t, gateway.namespace.ip("address add %s/32 dev lo", behindGateway))
	greet(t, gateway, 80)
	assert.Equal(t, "8 greets 10.0.0.7", greeting(t, caller.namespace, behindGateway+":80"))

	require.NoError(t, gateway.setLinks(nil))
	require.NoError(t, gateway.setLinks(gateway.Links))
	assert.Equal(t, "8 greets 10.0.0.7", greeting(t, caller.namespace, behindGateway+":80"))

	require.NoError(t, n.setRoutes(nil))
	_, err := caller.namespace.dial(t.Context(), netip.Addr{}, netip.MustParseAddrPort(behindGateway+":80"))
	assert.ErrorIs(t, err, syscall.ENETUNREACH)
}

func newTestNetwork(t *testing.T) *network {
	c, err := openCache()
	require.NoError(t, err)
	n, err := newNetwork(newRecord(t, c.runs))
	require.NoError(t, err)
	return n
}

func linkOf(host byte) compute.Link {
	return compute.Link{
		NetworkID: 1, Range: netip.MustParsePrefix("10.0.0.0/16"),
		IP: netip.AddrFrom4([4]byte{10, 0, 0, host}), MAC: fmt.Sprintf("86:00:00:00:00:%02x", host),
	}
}

// plugIn connects a machine without booting it.
func plugIn(t *testing.T, n *network, host byte) *machine {
	m := &machine{network: n, Machine: compute.Machine{
		ID: int64(host), PublicIP: netip.AddrFrom4([4]byte{198, 51, 100, host}), Links: []compute.Link{linkOf(host)},
	}}
	require.NoError(t, m.connect())
	return m
}

// greet tells each caller whom it reached, and from which address.
func greet(t *testing.T, m *machine, port uint16) {
	listener, err := m.namespace.listen(netip.AddrPortFrom(netip.IPv4Unspecified(), port))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			caller, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
			_, _ = fmt.Fprintf(conn, "%d greets %s", m.ID, caller)
			_ = conn.Close()
		}
	}()
}

func greeting(t *testing.T, from namespace, to string) string {
	conn, err := from.dial(t.Context(), netip.Addr{}, netip.MustParseAddrPort(to))
	require.NoError(t, err)
	defer conn.Close()
	text, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(text)
}

// assertDropped gives up soon, as a dropped packet has no answer to wait for.
func assertDropped(t *testing.T, from namespace, to string) {
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := from.dial(ctx, netip.Addr{}, netip.MustParseAddrPort(to))
	assert.True(t, os.IsTimeout(err), "connecting to %s gave: %v", to, err)
}
