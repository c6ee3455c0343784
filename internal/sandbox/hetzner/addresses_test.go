package hetzner_test

import (
	"net"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func private(o *hcloud.ServerCreateOpts) { o.PublicNet = &hcloud.ServerCreatePublicNet{} }

func switchedOff(o *hcloud.ServerCreateOpts) { o.StartAfterCreate = new(false) }

func (f *fixture) dividedNetwork() *hcloud.Network {
	return ok(f.Network.Create(f.ctx, hcloud.NetworkCreateOpts{
		Name: "net", IPRange: cidr("10.0.0.0/16"), Subnets: []hcloud.NetworkSubnet{subnet("10.0.0.0/24"), subnet("10.0.1.0/24"), subnet("10.0.2.0/24")},
	}))
}

func TestAPrivateServerNeedsANetworkAndTakesNoFirewall(t *testing.T) {
	f := fresh(t)
	n, fw := f.network("net"), f.firewall("fw")
	assert.Equal(t, "invalid_input", code(f.Server.Create(f.ctx, serverOpts("a", private))))
	assert.Equal(t, "private_net_only_server", code(f.Server.Create(f.ctx, serverOpts("a", private, in(n), behind(fw)))))

	s, open := f.server("a", private, in(n), apiRole), f.server("open", in(n), apiRole)
	assert.True(t, s.PublicNet.IPv4.IsUnspecified())
	assert.Equal(t, "private_net_only_server", code(f.Firewall.ApplyResources(f.ctx, fw, []hcloud.FirewallResource{{
		Type: hcloud.FirewallResourceTypeServer, Server: &hcloud.FirewallResourceServer{ID: s.ID},
	}})))
	f.wait(ok(f.Firewall.ApplyResources(f.ctx, fw, byAPIRole()))...)
	f.balancer(n, 2)
	assert.Len(t, f.reread(open).PublicNet.Firewalls, 1)
	assert.Empty(t, f.reread(s).PublicNet.Firewalls)
}

func TestAServerGetsAFixedAddressWhileItIsOff(t *testing.T) {
	f := fresh(t)
	n, s := f.dividedNetwork(), f.server("a", private, switchedOff)
	attach := func(s *hcloud.Server, ip string) (*hcloud.Action, *hcloud.Response, error) {
		return f.Server.AttachToNetwork(f.ctx, s, hcloud.ServerAttachToNetworkOpts{Network: n, IP: net.ParseIP(ip)})
	}
	assert.Equal(t, hcloud.ServerStatusOff, s.Status)
	assert.Equal(t, "invalid_input", code(f.Server.Poweron(f.ctx, s)))
	for _, ip := range []string{"10.0.0.1", "10.0.1.0", "10.0.1.255", "10.0.3.1"} {
		assert.Equal(t, "ip_not_available", code(attach(s, ip)), ip)
	}
	f.done(attach(s, "10.0.1.1"))
	assert.Equal(t, "server_already_attached", code(attach(s, "10.0.1.2")))
	assert.Equal(t, "ip_not_available", code(attach(f.server("b"), "10.0.1.1")))
	_, on := f.rack.machine(s.ID)
	assert.False(t, on)

	f.done(f.Server.Poweron(f.ctx, s))
	m, _ := f.rack.machine(s.ID)
	require.Len(t, m.Links, 1)
	assert.Equal(t, "10.0.1.1", m.Links[0].IP.String())
}

func TestABareBalancerIsAttachedHiddenAndMovedToAnotherPort(t *testing.T) {
	f := fresh(t)
	n := f.dividedNetwork()
	api := f.server("api", private, in(n), apiRole)
	opts := balancerOpts(nil)
	opts.Targets, opts.PublicInterface = nil, new(false)
	assert.Equal(t, "load_balancer_not_attached_to_network", code(f.LoadBalancer.Create(f.ctx, opts)))
	opts.PublicInterface = nil
	made := ok(f.LoadBalancer.Create(f.ctx, opts))
	f.wait(made.Action)
	b := made.LoadBalancer
	assert.NotNil(t, b.PublicNet.IPv6.IP)
	assert.Equal(t, "load_balancer_not_attached_to_network", code(f.LoadBalancer.DisablePublicInterface(f.ctx, b)))
	f.done(f.LoadBalancer.AttachToNetwork(f.ctx, b, hcloud.LoadBalancerAttachToNetworkOpts{Network: n, IP: net.ParseIP("10.0.2.7")}))
	f.done(f.LoadBalancer.AddLabelSelectorTarget(f.ctx, b, hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: "role=api", UsePrivateIP: new(true)}))
	require.Eventually(t, func() bool { return len(f.cloud.Topology().Balancers[0].Targets) == 1 }, patience, tick)

	outside := func(port uint16) string { return f.connect(address(b.PublicNet.IPv4.IP, port).String()) }
	inside := func(port uint16) error {
		_, _, err := f.cloud.Route(api.ID, address(net.ParseIP("10.0.2.7"), port))
		return err
	}
	assert.Equal(t, "api 10.0.0.2:6443", outside(443))
	f.done(f.LoadBalancer.DisablePublicInterface(f.ctx, b))
	assert.Equal(t, "504", outside(443))
	require.NoError(t, inside(443))

	f.done(f.LoadBalancer.AddService(f.ctx, b, hcloud.LoadBalancerAddServiceOpts{
		Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: new(8443), DestinationPort: new(6443), Proxyprotocol: new(false),
		HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: new(6443), Interval: new(3 * time.Second), Timeout: new(time.Second), Retries: new(1),
		},
	}))
	f.done(f.LoadBalancer.DeleteService(f.ctx, b, 443))
	f.done(f.LoadBalancer.EnablePublicInterface(f.ctx, b))
	require.ErrorIs(t, inside(443), hetzner.ErrRefused)
	assert.Equal(t, "api 10.0.0.2:6443", outside(8443))
}
