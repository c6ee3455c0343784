package hetzner_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// connect goes through the proxy, and returns the machine's greeting or else
// the proxy's status.
func (f *fixture) connect(to string) string {
	f.Helper()
	conn := must(new(net.Dialer).DialContext(f.ctx, "tcp", strings.TrimPrefix(f.url, "http://")))
	defer func() { assert.NoError(f, conn.Close()) }()
	// The echo shows that bytes sent along with the request are not lost.
	must(fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\nping\n", to))
	reader := bufio.NewReader(conn)
	status := strings.Fields(must(reader.ReadString('\n')))[1]
	if status != "200" {
		return status
	}
	must(reader.ReadString('\n'))
	greeting := must(reader.ReadString('\n'))
	assert.Equal(f, "ping\n", must(reader.ReadString('\n')))
	return strings.TrimSpace(greeting)
}

func TestProxyObeysFirewalls(t *testing.T) {
	f := fresh(t)
	fw := f.firewall("fw", allow("20-22", "127.0.0.1/32"), allow("6443", "203.0.113.0/24"))
	s := f.server("node", behind(fw))
	ssh, api := address(s.PublicNet.IPv4.IP, 22).String(), address(s.PublicNet.IPv4.IP, 6443).String()
	assert.Equal(t, "node "+ssh, f.connect(ssh))
	assert.Equal(t, "504", f.connect(api))

	f.wait(ok(f.Firewall.SetRules(f.ctx, fw, hcloud.FirewallSetRulesOpts{Rules: []hcloud.FirewallRule{allow("6443", "0.0.0.0/0")}}))...)
	assert.Equal(t, "504", f.connect(ssh))
	assert.Equal(t, "node "+api, f.connect(api))
	f.rack.change(func() { f.rack.deaf[s.ID] = true })
	assert.Equal(t, "502", f.connect(api))
}

func TestProxyServesOnlyTheCloudsPublicAddresses(t *testing.T) {
	f := fresh(t)
	s := f.server("node")
	itself := strings.TrimPrefix(f.url, "http://")
	assert.Equal(t, "403", f.connect(itself))
	assert.Equal(t, "403", f.connect(strings.Replace(itself, "127.0.0.1", "localhost", 1)))
	f.deleteServer(s)
	assert.Equal(t, "504", f.connect(address(s.PublicNet.IPv4.IP, 22).String()))
}

func TestBalancerBypassesFirewallsAndSkipsUnhealthyTargets(t *testing.T) {
	f := fresh(t)
	n, closed := f.network("net"), f.firewall("closed")
	a := f.server("a", in(n), behind(closed), apiRole)
	b := f.server("b", in(n), behind(closed), apiRole)
	lb := f.balancer(n, 2)
	front := address(lb.PublicNet.IPv4.IP, 443).String()
	assert.ElementsMatch(t, []string{"a 10.0.0.2:6443", "b 10.0.0.3:6443"}, []string{f.connect(front), f.connect(front)})
	assert.Equal(t, "502", f.connect(address(lb.PublicNet.IPv4.IP, 80).String()))

	f.rack.change(func() { f.rack.deaf[a.ID] = true })
	assert.Equal(t, []string{"b 10.0.0.3:6443", "b 10.0.0.3:6443"}, []string{f.connect(front), f.connect(front)})
	targets := ok(f.LoadBalancer.GetByID(f.ctx, lb.ID)).Targets[0].Targets
	assert.EqualValues(t, "unhealthy", targets[0].HealthStatus[0].Status)
	assert.EqualValues(t, "healthy", targets[1].HealthStatus[0].Status)

	f.done(f.Server.Poweroff(f.ctx, b))
	assert.Equal(t, "502", f.connect(front))
}

func TestHTTPHealthCheckNeedsAnHTTPAnswer(t *testing.T) {
	f := fresh(t)
	n := f.network("net")
	f.server("a", in(n), apiRole)
	lb := f.balancer(n, 1)
	status, _ := f.send(http.MethodPost, fmt.Sprintf("/v1/load_balancers/%d/actions/add_service", lb.ID),
		`{"protocol":"tcp","listen_port":80,"destination_port":80,"proxyprotocol":false,
		"health_check":{"protocol":"http","port":80,"interval":3,"timeout":1,"retries":1,"http":{"path":"/readyz"}}}`)
	require.Equal(t, http.StatusCreated, status)
	assert.Equal(t, []hcloud.LoadBalancerTargetHealthStatus{{ListenPort: 443, Status: "healthy"}, {ListenPort: 80, Status: "unhealthy"}},
		ok(f.LoadBalancer.GetByID(f.ctx, lb.ID)).Targets[0].Targets[0].HealthStatus)
}

func TestMachinesReachEachOtherOnlyAsTheCloudAllows(t *testing.T) {
	f := fresh(t)
	n := f.network("net")
	api := f.server("api", in(n), behind(f.firewall("closed")), apiRole)
	peer, stranger := f.server("peer", in(n)), f.server("stranger", in(f.network("same-range")))
	hidden := f.server("hidden", in(n), func(o *hcloud.ServerCreateOpts) { o.PublicNet = &hcloud.ServerCreatePublicNet{} })
	lb := f.balancer(n, 1)
	private := address(api.PrivateNet[0].IP, 6443)

	for _, to := range []netip.AddrPort{private, address(lb.PrivateNet[0].IP, 443), address(lb.PublicNet.IPv4.IP, 443)} {
		id, arrived, err := f.cloud.Route(peer.ID, to)
		require.NoError(t, err, to)
		assert.Equal(t, api.ID, id, to)
		assert.Equal(t, private, arrived, to)
	}
	_, _, err := f.cloud.Route(peer.ID, address(api.PublicNet.IPv4.IP, 6443))
	require.ErrorIs(t, err, hetzner.ErrFiltered)
	_, _, err = f.cloud.Route(stranger.ID, address(peer.PrivateNet[0].IP, 22))
	require.ErrorIs(t, err, hetzner.ErrNoRoute)
	_, _, err = f.cloud.Route(hidden.ID, address(peer.PublicNet.IPv4.IP, 22))
	require.ErrorIs(t, err, hetzner.ErrNoRoute)

	id, _ := f.cloud.Reach(hidden.ID, private.Addr())
	assert.Equal(t, api.ID, id)
	_, found := f.cloud.Reach(stranger.ID, address(peer.PrivateNet[0].IP, 0).Addr())
	assert.False(t, found)
}

func TestOutboundRuleDropsAllOtherOutboundTraffic(t *testing.T) {
	f := fresh(t)
	rule := allow("443", "0.0.0.0/0")
	rule.Direction, rule.SourceIPs, rule.DestinationIPs = hcloud.FirewallRuleDirectionOut, nil, rule.SourceIPs
	from, to := f.server("from", behind(f.firewall("fw", rule))), f.server("to").PublicNet.IPv4.IP
	_, _, err := f.cloud.Route(from.ID, address(to, 443))
	require.NoError(t, err)
	_, _, err = f.cloud.Route(from.ID, address(to, 80))
	require.ErrorIs(t, err, hetzner.ErrFiltered)
}

func TestObserverLearnsOfFirewallsAndBalancers(t *testing.T) {
	var seen atomic.Pointer[hetzner.Topology]
	f := start(t, hetzner.Config{
		PublicRange: netip.MustParsePrefix("198.51.100.0/24"),
		Observe:     func(topology hetzner.Topology) { seen.Store(&topology) },
	})
	n := f.network("net")
	s := f.server("api", in(n), behind(f.firewall("fw", allow("22", "0.0.0.0/0"))), apiRole)
	assert.Equal(t, []hetzner.ServerFilter{{ID: s.ID, PublicIP: netip.MustParseAddr("198.51.100.2"), Filter: hetzner.Filter{
		Active: true,
		Rules: []hetzner.Rule{{
			Direction: hetzner.Inbound, Protocol: "tcp", FirstPort: 22, LastPort: 22, Peers: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")},
		}},
	}}}, seen.Load().Servers)

	f.balancer(n, 1)
	require.Eventually(t, func() bool {
		all := seen.Load().Balancers
		return len(all) == 1 && len(all[0].Targets) == 1
	}, patience, tick)
	lb := seen.Load().Balancers[0]
	assert.Equal(t, "10.0.0.3", lb.Link.IP.String())
	assert.Equal(t, []hetzner.Service{{ListenPort: 443, DestinationPort: 6443, HealthPort: 6443}}, lb.Services)
	assert.Equal(t, hetzner.Target{ServerID: s.ID, IP: netip.MustParseAddr("10.0.0.2"), Private: true}, lb.Targets[0])
}
