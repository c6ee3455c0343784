package contract

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
	"github.com/k3yard/k3yard/internal/store"
)

// ground is the sandbox's side of an account.
type ground interface {
	// held names all that exists there, without asking the provider.
	held() []string
}

// cloudGround is a ground with an API.
type cloudGround interface {
	ground
	inject(t *testing.T, faults standin.Faults)
	// shortestPage makes listings' pages as short as they can be, and returns that length.
	shortestPage(t *testing.T) int
	Dial(ctx context.Context, source netip.Addr, to netip.AddrPort) (net.Conn, error)
	SetHooks(hooks disturb.Hooks)
	Clear()
}

type dialer interface {
	Dial(ctx context.Context, source netip.Addr, to netip.AddrPort) (net.Conn, error)
}

// grounds set up an account of each provider.
var grounds = map[cluster.ProviderName]func(*site){
	cluster.Hetzner: (*site).onHetzner,
	cluster.Hosts:   (*site).onHosts,
	cluster.Azure:   (*site).onStandIn,
	cluster.GCE:     (*site).onStandIn,
}

type hetznerGround struct {
	*hetzner.Project
	dialer
}

func (s *site) onHetzner() {
	s.account.Endpoint, s.credentials.Token = s.box.Endpoint(), s.box.NewToken()
	s.ground = hetznerGround{s.box.Hetzner().Project(s.credentials.Token), s.box.Hetzner()}
}

func (g hetznerGround) held() (names []string) {
	for _, r := range g.Resources() {
		names = append(names, string(r.Kind)+" "+r.Name)
	}
	return names
}

func (g hetznerGround) inject(t *testing.T, faults standin.Faults) {
	same := hetzner.Faults{Revoked: faults.Revoked, ReadOnly: faults.ReadOnly, Requests: faults.Requests}
	for _, soldOut := range faults.SoldOut {
		same.SoldOut = append(same.SoldOut, hetzner.SoldOut{Type: soldOut.Type, Location: soldOut.Location})
	}
	if faults.MostMachines != nil {
		same.Limits = map[hetzner.Kind]int{hetzner.Servers: *faults.MostMachines}
	}
	require.NoError(t, g.Inject(same))
}

func (hetznerGround) shortestPage(*testing.T) int { return 50 }

type standInGround struct {
	*standin.Project
	dialer
}

func (s *site) onStandIn() {
	a, project, err := s.box.Account(string(s.can.Name), "contract")
	require.NoError(s, err)
	standIn, err := s.box.StandIn(string(s.can.Name))
	require.NoError(s, err)
	s.account.Tenant, s.account.Subscription, s.account.ClientID, s.account.Project = a.Tenant, a.Subscription, a.ClientID, a.Project
	s.account.Endpoint, s.account.LoginEndpoint, s.account.PricesEndpoint = a.Endpoint, a.LoginEndpoint, a.PricesEndpoint
	s.account.Regions, s.account.CA, s.account.Currency, s.credentials.Token = a.Regions, a.CA, "USD", a.Token
	s.ground = standInGround{project, standIn}
}

func (g standInGround) held() (names []string) {
	for _, r := range g.Resources() {
		names = append(names, r.Kind+" "+r.Name)
	}
	return names
}

func (g standInGround) inject(t *testing.T, faults standin.Faults) {
	require.NoError(t, g.Inject(faults))
}

func (g standInGround) shortestPage(t *testing.T) int {
	g.inject(t, standin.Faults{PageSize: 2})
	return 2
}

type hostsGround struct{ *site }

// onHosts lists two hosts, each named as the machine that it will be ordered as.
func (s *site) onHosts() {
	require.NoError(s, s.db.CreateAccount(&s.account, &cloud.Credentials{}))
	for _, name := range []string{machineName(0), machineName(1)} {
		h, err := s.box.Hosts().Add(machine.HostOptions{Name: name, LAN: "contract"})
		require.NoError(s, err)
		require.NoError(s, s.db.CreateHosts(s.account.Name, store.NewHost{
			Host:   &inventory.Host{Name: name, Address: h.Address.String(), Port: int(h.Port), User: h.User, HostKey: h.HostKey, AddedAt: time.Now()},
			Secret: remote.Secret{PrivateKey: h.PrivateKey},
		}))
		_, err = s.open().(*hosts.Provider).Check(s.ctx, name)
		require.NoError(s, err)
	}
	s.ground = hostsGround{s}
}

func (g hostsGround) held() (names []string) {
	all, err := g.db.Hosts(g.account.Name)
	require.NoError(g, err)
	for _, h := range all {
		if h.State() != inventory.StateFree {
			names = append(names, "host "+h.Name)
		}
	}
	return names
}
