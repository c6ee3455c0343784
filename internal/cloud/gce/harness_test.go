package gce

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	owner, prefix = "abcde12345", "shop-abcde"
	web           = prefix + "-web-bcdf"
	webPath       = gcetest.Instances + "/" + web
)

var (
	everyone = ranges("0.0.0.0/0", "::/0")
	sshRules = []cloud.Rule{{Name: "SSH", Protocol: "tcp", Port: "22", Sources: ranges("192.0.2.0/24")}}
)

func ranges(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// site is a provider on a simulated project, and a person's console for the same.
type site struct {
	*Provider
	t       *testing.T
	account cloud.Account
	key     string
	estate  *standin.Project
	console *gcetest.Console
}

func newSite(t *testing.T) *site {
	t.Parallel()
	a, project, err := sandboxtest.Start(t, 1000).Account("gce", "shop-test")
	require.NoError(t, err)
	s := &site{
		t: t, key: a.Token, estate: project, console: gcetest.Open(t, a.Endpoint, a.Token, a.CA),
		account: cloud.Account{Endpoint: a.Endpoint, LoginEndpoint: a.LoginEndpoint, CA: a.CA, Regions: a.Regions},
	}
	s.reopen()
	return s
}

// reopen forgets all that a restart would.
func (s *site) reopen() {
	provider, err := Connect(s.account, cloud.Credentials{Token: s.key})
	require.NoError(s.t, err)
	s.t.Cleanup(provider.Close)
	s.Provider = provider.(*Provider)
}

func (s *site) inject(faults standin.Faults) { require.NoError(s.t, s.estate.Inject(faults)) }

// afresh lists the project, and finds a resource that has to be in it.
func (s *site) afresh(kind cloud.Kind, name string) cloud.Resource {
	s.t.Helper()
	listing, err := s.Recount(s.t.Context())
	require.NoError(s.t, err)
	r, found := listing.Resources.Named(kind, name)
	require.True(s.t, found, "the %s %s is not listed", kind, name)
	return r
}

func (s *site) createNetwork() error {
	return s.CreateNetwork(s.t.Context(), cloud.NetworkOrder{Order: cloud.Order{Name: prefix, Owner: owner}, Range: ranges("10.0.0.0/16")[0], Zone: "europe-west1"})
}

// prepare makes a network and a firewall, and returns the order of a machine there.
func (s *site) prepare() cloud.MachineOrder {
	require.NoError(s.t, s.createNetwork())
	network := s.afresh(cloud.Network, prefix)
	require.NoError(s.t, s.CreateFirewall(s.t.Context(), cloud.FirewallOrder{Order: cloud.Order{Name: prefix, Owner: owner}, Network: network, Rules: sshRules}))
	return cloud.MachineOrder{
		Order: cloud.Order{Name: web, Owner: owner}, Choice: cluster.Choice{ServerType: "e2-medium", Location: "europe-west1-b"},
		Role: cluster.RoleWorker, Pool: "web", Image: "ubuntu-24.04", DiskGB: 25, UserData: cloudConfigHeader,
		Network: network, Subnetwork: s.afresh(cloud.Subnetwork, prefix), Firewall: s.afresh(cloud.Firewall, prefix),
	}
}

func (s *site) create(order cloud.MachineOrder) cloud.Resource {
	s.t.Helper()
	machine, err := s.CreateMachine(s.t.Context(), order)
	require.NoError(s.t, err)
	return machine
}
