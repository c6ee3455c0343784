package hetzner

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	simulated "github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

const patience, tick = time.Minute, 10 * time.Millisecond

// site is a simulated project with a network, and its owner's console.
type site struct {
	*testing.T
	provider *Provider
	console  *hcloud.Client
	project  *simulated.Project
	network  cloud.Resource
}

func newSite(t *testing.T) *site {
	t.Parallel()
	box, token := sandboxtest.Start(t, 1000), sandboxtest.NewToken()
	provider, err := Connect(cloud.Account{Endpoint: box.Endpoint()}, cloud.Credentials{Token: token})
	require.NoError(t, err)
	t.Cleanup(provider.Close)
	s := &site{T: t, provider: provider.(*Provider), project: box.Hetzner().Project(token), console: hcloud.NewClient(
		hcloud.WithEndpoint(box.Endpoint()), hcloud.WithToken(token), hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(tick)}),
	)}
	s.network = s.addNetwork("ours")
	return s
}

func (s *site) addNetwork(name string) cloud.Resource {
	require.NoError(s, s.provider.CreateNetwork(s.Context(), cloud.NetworkOrder{
		Order: cloud.Order{Name: name, Owner: name}, Zone: "eu-central",
		Range: netip.MustParsePrefix("10.0.0.0/16"), Subnets: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")},
	}))
	return s.listed(cloud.Network, name)
}

func (s *site) listed(kind cloud.Kind, name string) cloud.Resource {
	listing, err := s.provider.Recount(s.Context())
	require.NoError(s, err)
	r, _ := listing.Resources.Named(kind, name)
	return r
}

func (s *site) done(action *hcloud.Action, _ *hcloud.Response, err error) {
	s.Helper()
	require.NoError(s, err)
	require.NoError(s, s.console.Action.WaitFor(s.Context(), action))
}

func (s *site) balancerOrder(address netip.Addr) cloud.BalancerOrder {
	return cloud.BalancerOrder{
		Order: cloud.Order{Name: "api", Owner: "ours"}, Type: "lb11", Location: "fsn1", Network: s.network, Front: cloud.Front{Port: 6443}, Address: address,
	}
}

func (s *site) addBalancer() (cloud.Resource, *hcloud.LoadBalancer) {
	require.NoError(s, s.provider.CreateBalancer(s.Context(), s.balancerOrder(netip.Addr{})))
	require.Eventually(s, func() bool { return s.listed(cloud.Balancer, "api").State == cloud.Available }, patience, tick)
	balancer := s.listed(cloud.Balancer, "api")
	require.Empty(s, balancer.Faults)
	return balancer, &hcloud.LoadBalancer{ID: numericID(balancer)}
}

func (s *site) addMachine(networks ...*hcloud.Network) *hcloud.Server {
	made, response, err := s.console.Server.Create(s.Context(), hcloud.ServerCreateOpts{
		Name: "node", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-13"},
		Location: &hcloud.Location{Name: "fsn1"}, Networks: networks,
	})
	s.done(made.Action, response, err)
	require.NoError(s, s.console.Action.WaitFor(s.Context(), made.NextActions...))
	return made.Server
}

func (s *site) detach(b *hcloud.LoadBalancer) {
	s.done(s.console.LoadBalancer.DetachFromNetwork(s.Context(), b, hcloud.LoadBalancerDetachFromNetworkOpts{Network: &hcloud.Network{ID: numericID(s.network)}}))
}

func (s *site) changes() []string {
	var paths []string
	for _, call := range s.project.Calls() {
		if call.Method != http.MethodGet {
			paths = append(paths, call.Path[strings.LastIndex(call.Path, "/")+1:])
		}
	}
	return paths
}

func TestEachFaultOfABalancerIsNamedAndMended(t *testing.T) {
	selector := controlPlaneSelector("ours")
	update := func(opts hcloud.LoadBalancerUpdateServiceOpts) func(*site, *hcloud.LoadBalancer) {
		return func(s *site, b *hcloud.LoadBalancer) {
			s.done(s.console.LoadBalancer.UpdateService(s.Context(), b, 6443, opts))
		}
	}
	for fault, cause := range map[string]func(*site, *hcloud.LoadBalancer){
		"its service on port 6443 is missing": func(s *site, b *hcloud.LoadBalancer) {
			s.done(s.console.LoadBalancer.DeleteService(s.Context(), b, 6443))
		},
		"its service on port 6443 forwards to port 80":     update(hcloud.LoadBalancerUpdateServiceOpts{DestinationPort: new(80)}),
		"its service on port 6443 uses the PROXY protocol": update(hcloud.LoadBalancerUpdateServiceOpts{Proxyprotocol: new(true)}),
		"its service on port 6443 has a changed health check": update(hcloud.LoadBalancerUpdateServiceOpts{
			HealthCheck: &hcloud.LoadBalancerUpdateServiceOptsHealthCheck{
				Protocol: "tcp", Port: new(22), Interval: new(checkInterval), Timeout: new(checkTimeout), Retries: new(checkRetries),
			},
		}),
		"its target for the control plane is missing": func(s *site, b *hcloud.LoadBalancer) {
			s.done(s.console.LoadBalancer.RemoveLabelSelectorTarget(s.Context(), b, selector))
		},
		"its target for the control plane does not use private addresses": func(s *site, b *hcloud.LoadBalancer) {
			s.done(s.console.LoadBalancer.RemoveLabelSelectorTarget(s.Context(), b, selector))
			s.done(s.console.LoadBalancer.AddLabelSelectorTarget(s.Context(), b, hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: selector}))
		},
		"its public interface is off": func(s *site, b *hcloud.LoadBalancer) {
			s.done(s.console.LoadBalancer.DisablePublicInterface(s.Context(), b))
		},
	} {
		t.Run(fault, func(t *testing.T) {
			s := newSite(t)
			whole, b := s.addBalancer()
			cause(s, b)
			broken := s.listed(cloud.Balancer, "api")
			assert.Equal(t, []string{fault}, broken.Faults)
			assert.Equal(t, cloud.Available, broken.State)

			require.NoError(t, s.provider.MendBalancer(t.Context(), broken, s.balancerOrder(netip.Addr{})))
			remembered, _ := s.provider.Listing().Resources.Find(whole.Ref())
			assert.Equal(t, whole, remembered)
			changes := s.changes()
			require.NoError(t, s.provider.MendBalancer(t.Context(), broken, s.balancerOrder(netip.Addr{})))
			assert.Equal(t, changes, s.changes(), "a second mend changes nothing")
			assert.Equal(t, whole, s.listed(cloud.Balancer, "api"))
		})
	}
}

func TestMendingKeepsWhatOthersAddedToABalancer(t *testing.T) {
	s := newSite(t)
	balancer, b := s.addBalancer()
	api := s.console.LoadBalancer
	s.done(api.AddService(t.Context(), b, hcloud.LoadBalancerAddServiceOpts{Protocol: "tcp", ListenPort: new(80), DestinationPort: new(30080), Proxyprotocol: new(true),
		HealthCheck: &hcloud.LoadBalancerAddServiceOptsHealthCheck{Protocol: "tcp", Port: new(30080), Interval: new(time.Minute), Timeout: new(time.Second), Retries: new(1)},
	}))
	s.done(api.AddLabelSelectorTarget(t.Context(), b, hcloud.LoadBalancerAddLabelSelectorTargetOpts{Selector: "theirs"}))
	assert.Empty(t, s.listed(cloud.Balancer, "api").Faults)

	s.done(api.DeleteService(t.Context(), b, 6443))
	s.done(api.RemoveLabelSelectorTarget(t.Context(), b, controlPlaneSelector("ours")))
	require.NoError(t, s.provider.MendBalancer(t.Context(), balancer, s.balancerOrder(netip.Addr{})))
	mended, _, err := api.GetByID(t.Context(), b.ID)
	require.NoError(t, err)
	assert.Empty(t, balancerFaults(mended))
	assert.Len(t, mended.Services, 2)
	assert.Len(t, mended.Targets, 2)
}

func TestABalancerRejoinsItsNetworkAtItsFormerAddress(t *testing.T) {
	s := newSite(t)
	balancer, b := s.addBalancer()
	s.detach(b)
	other := &hcloud.Network{ID: numericID(s.addNetwork("other"))}
	s.done(s.console.LoadBalancer.AttachToNetwork(t.Context(), b, hcloud.LoadBalancerAttachToNetworkOpts{Network: other}))
	assert.Equal(t, []string{faultDetached}, s.listed(cloud.Balancer, "api").Faults)

	former := netip.MustParseAddr("10.0.0.77")
	require.NoError(t, s.provider.MendBalancer(t.Context(), balancer, s.balancerOrder(former)))
	mended := s.listed(cloud.Balancer, "api")
	assert.Equal(t, []cloud.Link{{NetworkID: s.network.ID, IP: former}}, mended.Links)
	assert.Empty(t, mended.Faults)
}

func TestABalancerWhoseAddressIsTakenRejoinsAtAnother(t *testing.T) {
	s := newSite(t)
	balancer, b := s.addBalancer()
	former := balancer.Link(s.network.ID).IP
	s.detach(b)
	s.addMachine(&hcloud.Network{ID: numericID(s.network)})
	require.Equal(t, former, s.listed(cloud.Machine, "node").Link(s.network.ID).IP)

	require.NoError(t, s.provider.MendBalancer(t.Context(), balancer, s.balancerOrder(former)))
	assert.Equal(t, former.Next(), s.listed(cloud.Balancer, "api").Link(s.network.ID).IP)
}

func TestOnlyANewBalancerIsPendingOutsideItsNetwork(t *testing.T) {
	b := &hcloud.LoadBalancer{Labels: map[string]string{cloud.OwnerLabel: "ours"}, Created: time.Now()}
	assert.Equal(t, cloud.Pending, fromBalancer(b).State)
	assert.Empty(t, fromBalancer(b).Faults)

	b.Created = time.Now().Add(-time.Hour)
	b.Services = []hcloud.LoadBalancerService{{ListenPort: 6443, Protocol: hcloud.LoadBalancerServiceProtocolHTTP}}
	assert.Equal(t, cloud.Available, fromBalancer(b).State)
	assert.Subset(t, fromBalancer(b).Faults, []string{"it is detached from the cluster's network", "its service on port 6443 uses http instead of tcp"})

	b.Labels = map[string]string{serviceUIDLabel: "a Service's"}
	assert.Empty(t, fromBalancer(b).Faults)
}

func TestResetGoesByWhetherTheMachineIsOnNow(t *testing.T) {
	s := newSite(t)
	server := s.addMachine()
	running := s.listed(cloud.Machine, "node")
	reset := func() string {
		require.NoError(t, s.provider.Reset(t.Context(), running))
		actions, err := s.console.Server.Action.All(t.Context(), hcloud.ActionListOpts{})
		require.NoError(t, err)
		require.NoError(t, s.console.Action.WaitFor(t.Context(), actions...))
		return s.changes()[len(s.changes())-1]
	}
	assert.Equal(t, "reset", reset())
	s.done(s.console.Server.Poweroff(t.Context(), server))
	assert.Equal(t, "poweron", reset())

	deleted, response, err := s.console.Server.DeleteWithResult(t.Context(), server)
	s.done(deleted.Action, response, err)
	require.ErrorContains(t, s.provider.Reset(t.Context(), running), "the server node is gone")
	assert.False(t, slices.ContainsFunc(s.provider.Listing().Resources, func(r cloud.Resource) bool { return r.Kind == cloud.Machine }))
}

func TestARestingProjectListsItsVolumesWithinAMinute(t *testing.T) {
	s := newScripted(t)
	s.answer("GET /volumes", `{"volumes":[{"id":1,"server":7}]}`)
	next, err := s.Refresh(t.Context())
	require.NoError(t, err)
	assert.False(t, next.After(time.Now().Add(time.Minute)))
	assert.Equal(t, []cloud.Ref{{Kind: cloud.Machine, ID: "7"}}, s.Listing().Resources[0].Users)
}

func TestABalancerMovesToAnotherPortAndTurnsPrivate(t *testing.T) {
	s := newSite(t)
	balancer, b := s.addBalancer()
	order := s.balancerOrder(netip.Addr{})
	order.Front = cloud.Front{Port: 443, Private: true}
	require.NoError(t, s.provider.MendBalancer(t.Context(), balancer, order))

	moved, _, err := s.console.LoadBalancer.GetByID(t.Context(), b.ID)
	require.NoError(t, err)
	require.Len(t, moved.Services, 1)
	assert.Equal(t, []int{443, 6443}, []int{moved.Services[0].ListenPort, moved.Services[0].DestinationPort})
	assert.False(t, moved.PublicNet.Enabled)
	assert.Equal(t, order.Front, s.listed(cloud.Balancer, "api").Front)
}

func TestARouteIsAddedOnceAndOnlyTheSameOneIsDeleted(t *testing.T) {
	s := newSite(t)
	route := cloud.Route{Destination: netip.MustParsePrefix("0.0.0.0/0"), Gateway: netip.MustParseAddr("10.0.0.2")}
	other := cloud.Route{Destination: route.Destination, Gateway: route.Gateway.Next()}
	require.NoError(t, s.provider.AddRoute(t.Context(), s.network, route))
	require.NoError(t, s.provider.AddRoute(t.Context(), s.network, route))
	require.NoError(t, s.provider.DeleteRoute(t.Context(), s.network, other))
	assert.Equal(t, []cloud.Route{route}, s.listed(cloud.Network, "ours").Routes)

	require.NoError(t, s.provider.DeleteRoute(t.Context(), s.network, route))
	assert.Empty(t, s.listed(cloud.Network, "ours").Routes)
}
