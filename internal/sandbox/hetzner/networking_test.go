package hetzner_test

import (
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func TestSubnetsAndRoutesMayNotOverlap(t *testing.T) {
	f := fresh(t)
	n := f.network("net")
	addSubnet := func(s hcloud.NetworkSubnet) (*hcloud.Action, *hcloud.Response, error) {
		return f.Network.AddSubnet(f.ctx, n, hcloud.NetworkAddSubnetOpts{Subnet: s})
	}
	route := hcloud.NetworkRoute{Destination: cidr("10.0.1.0/24"), Gateway: net.ParseIP("10.0.0.2")}
	f.done(f.Network.AddRoute(f.ctx, n, hcloud.NetworkAddRouteOpts{Route: route}))
	assert.Equal(t, "invalid_input", code(addSubnet(subnet("10.0.0.128/25"))))
	assert.Equal(t, "invalid_input", code(addSubnet(subnet("10.0.1.0/24"))))
	f.done(addSubnet(hcloud.NetworkSubnet{Type: hcloud.NetworkSubnetTypeCloud, NetworkZone: hcloud.NetworkZoneEUCentral}))
	assert.Equal(t, "10.0.2.0/24", ok(f.Network.GetByID(f.ctx, n.ID)).Subnets[1].IPRange.String())
	f.done(f.Network.DeleteRoute(f.ctx, n, hcloud.NetworkDeleteRouteOpts{Route: route}))
	f.done(addSubnet(subnet("10.0.1.0/24")))
}

func TestConcurrentNetworkChangesConflict(t *testing.T) {
	f := start(t, hetzner.Config{Delays: &hetzner.Delays{Action: time.Hour}})
	n := f.network("net")
	ok(f.Network.AddSubnet(f.ctx, n, hcloud.NetworkAddSubnetOpts{Subnet: subnet("10.0.1.0/24")}))
	assert.Equal(t, "conflict", code(f.Network.AddSubnet(f.ctx, n, hcloud.NetworkAddSubnetOpts{Subnet: subnet("10.0.2.0/24")})))
}

func TestNetworkServesOnlyItsOwnZone(t *testing.T) {
	f := fresh(t)
	opts := serverOpts("node", in(f.network("net")), at("ash"))
	opts.ServerType.Name = "cpx11"
	assert.Equal(t, "no_subnet_available", code(f.Server.Create(f.ctx, opts)))
}

func TestMembersBlockDeletingASubnetButNotANetwork(t *testing.T) {
	f := fresh(t)
	n, s := f.network("net"), f.server("node")
	links := func() int {
		m, _ := f.rack.machine(s.ID)
		return len(m.Links)
	}
	f.done(f.Server.AttachToNetwork(f.ctx, s, hcloud.ServerAttachToNetworkOpts{Network: n}))
	assert.Equal(t, 1, links())
	status, members := f.send("GET", "/v1/networks/"+strconv.FormatInt(n.ID, 10)+"/members", "")
	assert.Equal(t, 200, status)
	assert.Contains(t, members, `"ip":"10.0.0.2"`)
	assert.Equal(t, "service_error", code(f.Network.DeleteSubnet(f.ctx, n, hcloud.NetworkDeleteSubnetOpts{Subnet: n.Subnets[0]})))

	must(f.Network.Delete(f.ctx, n))
	assert.Empty(t, f.reread(s).PrivateNet)
	require.Eventually(t, func() bool { return links() == 0 }, patience, tick)
}

func byAPIRole() []hcloud.FirewallResource {
	return []hcloud.FirewallResource{{
		Type: hcloud.FirewallResourceTypeLabelSelector, LabelSelector: &hcloud.FirewallResourceLabelSelector{Selector: "role=api"},
	}}
}

func TestFirewallAppliedByASelectorCannotBeDeleted(t *testing.T) {
	f := fresh(t)
	fw, s := f.firewall("fw"), f.server("node", apiRole)
	f.wait(ok(f.Firewall.ApplyResources(f.ctx, fw, byAPIRole()))...)
	assert.Equal(t, "firewall_already_applied", code(f.Firewall.ApplyResources(f.ctx, fw, byAPIRole())))
	require.Eventually(t, func() bool { return len(f.reread(s).PublicNet.Firewalls) == 1 }, patience, tick)
	assert.Equal(t, s.ID, must(f.Firewall.All(f.ctx))[0].AppliedTo[0].AppliedToResources[0].Server.ID)

	f.deleteServer(s)
	assert.Equal(t, "resource_in_use", errCode(f.Firewall.Delete(f.ctx, fw)))
	f.wait(ok(f.Firewall.RemoveResources(f.ctx, fw, byAPIRole()))...)
	must(f.Firewall.Delete(f.ctx, fw))
}

func TestOnlyAFirewallGivenAtCreationIsInForceFromFirstBoot(t *testing.T) {
	f := start(t, hetzner.Config{Delays: &hetzner.Delays{Selector: time.Hour}})
	fw := f.firewall("fw")
	f.wait(ok(f.Firewall.ApplyResources(f.ctx, fw, byAPIRole()))...)
	assert.Empty(t, f.server("late", apiRole).PublicNet.Firewalls)
	assert.Len(t, f.server("early", behind(fw)).PublicNet.Firewalls, 1)
}

func TestBalancerIsLockedAndHasNoPrivateAddressWhileBeingCreated(t *testing.T) {
	f := start(t, hetzner.Config{Delays: &hetzner.Delays{LoadBalancer: time.Hour}})
	b := ok(f.LoadBalancer.Create(f.ctx, balancerOpts(f.network("net")))).LoadBalancer
	assert.Empty(t, b.PrivateNet)
	assert.Equal(t, "locked", code(f.LoadBalancer.DeleteWithResult(f.ctx, b)))
	assert.Empty(t, f.cloud.Topology().Balancers)
}

func TestPrivateTargetsMustShareTheBalancersNetwork(t *testing.T) {
	f := fresh(t)
	assert.Equal(t, "load_balancer_not_attached_to_network", code(f.LoadBalancer.Create(f.ctx, balancerOpts(nil))))
	opts := balancerOpts(nil)
	opts.Targets = nil
	made := ok(f.LoadBalancer.Create(f.ctx, opts))
	f.wait(made.Action)
	b, n := made.LoadBalancer, f.network("net")
	f.done(f.LoadBalancer.AttachToNetwork(f.ctx, b, hcloud.LoadBalancerAttachToNetworkOpts{Network: n}))

	add := func(s *hcloud.Server) (*hcloud.Action, *hcloud.Response, error) {
		return f.LoadBalancer.AddServerTarget(f.ctx, b, hcloud.LoadBalancerAddServerTargetOpts{Server: s, UsePrivateIP: new(true)})
	}
	inside := f.server("inside", in(n))
	assert.Equal(t, "resolve_cloud_private_targets_error", code(add(f.server("outside"))))
	f.done(add(inside))
	assert.Equal(t, "target_already_defined", code(add(inside)))
	f.done(f.LoadBalancer.RemoveServerTarget(f.ctx, b, inside))
	f.done(add(inside))
	assert.Len(t, ok(f.LoadBalancer.GetByID(f.ctx, b.ID)).Targets, 1)
	f.deleteServer(inside)
	assert.Empty(t, ok(f.LoadBalancer.GetByID(f.ctx, b.ID)).Targets)
}

func TestBalancerServicesAreLimitedAndUniqueByPort(t *testing.T) {
	f := fresh(t)
	b := f.balancer(f.network("net"), 0)
	add := func(port int) (*hcloud.Action, *hcloud.Response, error) {
		return f.LoadBalancer.AddService(f.ctx, b, hcloud.LoadBalancerAddServiceOpts{
			Protocol: hcloud.LoadBalancerServiceProtocolTCP, ListenPort: &port, DestinationPort: &port, Proxyprotocol: new(false),
			HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{
				Protocol: hcloud.LoadBalancerServiceProtocolTCP, Port: &port,
				Interval: new(3 * time.Second), Timeout: new(time.Second), Retries: new(1),
			},
		})
	}
	assert.Equal(t, "source_port_already_used", code(add(443)))
	for port := 1; port < 5; port++ {
		f.done(add(port))
	}
	assert.Equal(t, "resource_limit_exceeded", code(add(5)))
	f.done(f.LoadBalancer.DeleteService(f.ctx, b, 1))
	f.done(add(5))
}

func TestBalancerIsDeletedByAnActionUnlessProtected(t *testing.T) {
	f := fresh(t)
	b := f.balancer(f.network("net"), 0)
	f.done(f.LoadBalancer.ChangeProtection(f.ctx, b, hcloud.LoadBalancerChangeProtectionOpts{Delete: new(true)}))
	assert.Equal(t, "protected", code(f.LoadBalancer.DeleteWithResult(f.ctx, b)))
	f.done(f.LoadBalancer.ChangeProtection(f.ctx, b, hcloud.LoadBalancerChangeProtectionOpts{Delete: new(false)}))
	f.wait(ok(f.LoadBalancer.DeleteWithResult(f.ctx, b)).Action)
	assert.Empty(t, must(f.LoadBalancer.All(f.ctx)))
}
