package azure

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	simulated "github.com/k3yard/k3yard/internal/sandbox/azure"
	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	testSpeed = 500
	patience  = time.Minute
)

var (
	shop    = cloud.Order{Name: "shop-bcdfg", Owner: "bcdfg"}
	sshRule = cloud.Rule{Name: "SSH", Protocol: cluster.TCP, Port: "22", Sources: ranges("0.0.0.0/0", "::/0")}
)

// inert is hardware on which nothing runs.
type inert struct{ compute.Backend }

func (inert) PowerOn(compute.Machine) error { return nil }
func (inert) PowerOff(int64) error          { return nil }
func (inert) Destroy(int64) error           { return nil }

// rig is a provider on a subscription of its own.
type rig struct {
	*Provider
	t       *testing.T
	ctx     context.Context
	azure   *simulated.Cloud
	project *standin.Project
	secret  string
}

func newRig(t *testing.T) *rig { return newRigOn(t, inert{}) }

func newRigOn(t *testing.T, hardware compute.Backend) *rig {
	t.Parallel()
	server := httptest.NewUnstartedServer(nil)
	azure, err := simulated.New(standin.Config{Speed: testSpeed, BaseURL: "https://" + server.Listener.Addr().String(), Backend: hardware})
	require.NoError(t, err)
	server.Config.Handler = azure
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Cleanup(func() { assert.NoError(t, azure.Close()) })
	a, err := azure.Account("test")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, azure: azure, project: azure.Project(a.Project), secret: a.Secret}
	r.connect(cloud.Account{
		Provider: cluster.Azure, Tenant: a.Tenant, Subscription: a.Project, ClientID: a.ClientID, Regions: a.Regions,
		Endpoint: a.Endpoint, LoginEndpoint: a.LoginEndpoint, PricesEndpoint: a.PricesEndpoint,
		CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	})
	return r
}

// connect forgets all that the provider knew, as a restart does.
func (r *rig) connect(account cloud.Account) {
	provider, err := Connect(account, cloud.Credentials{Token: r.secret})
	require.NoError(r.t, err)
	r.t.Cleanup(provider.Close)
	r.Provider = provider.(*Provider)
}

func ranges(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

// base makes a cluster's network and firewall, and returns an order for its first machine.
func (r *rig) base(order cloud.Order) cloud.MachineOrder {
	r.t.Helper()
	require.NoError(r.t, r.CreateNetwork(r.ctx, cloud.NetworkOrder{Order: order, Range: ranges("10.0.0.0/16")[0], Subnets: ranges("10.0.0.0/24"), Zone: "westeurope"}))
	network := r.named(cloud.Network, order.Name)
	require.NoError(r.t, r.CreateFirewall(r.ctx, cloud.FirewallOrder{Order: order, Network: network, Rules: []cloud.Rule{sshRule}}))
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	require.NoError(r.t, err)
	return cloud.MachineOrder{
		Order: cloud.Order{Name: order.Name + "-web-hjkm", Owner: order.Owner}, Choice: cluster.Choice{ServerType: "standard_d2s_v5", Location: "westeurope-1"},
		Role: cluster.RoleWorker, Pool: "web", Image: defaultImage, DiskGB: 40, UserData: "#cloud-config\n", LoginKey: string(ssh.MarshalAuthorizedKey(key)),
		Network: network, Firewall: r.named(cloud.Firewall, order.Name),
	}
}

func (r *rig) order(order cloud.MachineOrder) cloud.Resource {
	r.t.Helper()
	machine, err := r.CreateMachine(r.ctx, order)
	require.NoError(r.t, err)
	return machine
}

func (r *rig) named(kind cloud.Kind, name string) cloud.Resource {
	r.t.Helper()
	resource, listed := r.Listing().Resources.Named(kind, name)
	require.True(r.t, listed, "%s %s", kind, name)
	return resource
}

func (r *rig) recount() cloud.Resources {
	r.t.Helper()
	listing, err := r.Recount(r.ctx)
	require.NoError(r.t, err)
	require.True(r.t, listing.Known)
	return listing.Resources
}

func (r *rig) until(holds func() bool) {
	r.t.Helper()
	require.Eventually(r.t, holds, patience, 10*time.Millisecond)
}

func (r *rig) inject(faults standin.Faults) { require.NoError(r.t, r.project.Inject(faults)) }

func (r *rig) disturb(request disturb.Request) {
	r.inject(standin.Faults{Requests: []disturb.Request{request}})
}

// parts lists what exists of machines, without the cluster's prefix.
func (r *rig) parts() (names []string) {
	for _, part := range r.project.Resources(standin.MachineKind, simulated.Disks, simulated.Interfaces, simulated.Addresses) {
		names = append(names, strings.TrimPrefix(part.Name, shop.Name+"-"))
	}
	return names
}

var oneMachine = []string{"web-hjkm", "web-hjkm-disk", "web-hjkm-nic", "web-hjkm-ip"}
