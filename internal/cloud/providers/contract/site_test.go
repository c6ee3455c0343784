package contract

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/providers"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	speed = 1000
	// patience only ends a test that has failed.
	patience  = 2 * time.Minute
	pollEvery = 20 * time.Millisecond

	owner, stranger = "abcde12345fghij", "zyxwv98765utsrq"
	prefix          = "shop-abcde"
	bootedFile      = "/var/tmp/booted"
)

var (
	networkRange = netip.MustParsePrefix("10.0.0.0/16")
	subnet       = netip.MustParsePrefix("10.0.0.0/24")
	anyone       = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	openRules    = []cloud.Rule{{Name: "SSH", Protocol: "tcp", Port: "22", Sources: anyone}, {Name: "ICMP", Protocol: "icmp", Sources: anyone}}
)

func machineName(number int) string { return fmt.Sprintf("%s-web-m%03d", prefix, number) }

// site is one test's own sandbox, with an account of one provider.
type site struct {
	*testing.T
	cloud.Provider
	ctx         context.Context
	can         cluster.Capabilities
	box         *sandboxtest.Server
	db          *store.Store
	account     cloud.Account
	credentials cloud.Credentials
	ground      ground
	secrets     *pki.Secrets
	// persistent has the steps of building and deleting repeated after a failure, as the engine does.
	persistent bool
}

func onEveryProvider(t *testing.T, test func(*site)) {
	onProviders(t, func(cluster.Capabilities) bool { return true }, test)
}

// onClouds leaves out the providers that only lend machines.
func onClouds(t *testing.T, test func(*site, cloudGround)) {
	onProviders(t, func(can cluster.Capabilities) bool { return !can.Inventory }, func(s *site) { test(s, s.ground.(cloudGround)) })
}

func onProviders(t *testing.T, wanted func(cluster.Capabilities) bool, test func(*site)) {
	t.Parallel()
	for _, can := range cluster.Providers() {
		if wanted(can) {
			t.Run(string(can.Name), func(t *testing.T) { test(newSite(t, can)) })
		}
	}
}

func newSite(t *testing.T, can cluster.Capabilities) *site {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	db, err := store.Open(t.TempDir(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	s := &site{T: t, ctx: ctx, can: can, box: sandboxtest.Start(t, speed), db: db}
	s.account = cloud.Account{Name: "contract", Provider: can.Name, Proxy: s.box.URL}
	s.secrets, err = pki.NewSecrets("shop")
	require.NoError(t, err)
	require.Contains(t, grounds, can.Name, "every provider needs a ground")
	grounds[can.Name](s)
	s.Provider = s.open()
	return s
}

// open is the provider as it is after a restart.
func (s *site) open() cloud.Provider {
	provider, err := providers.Connector(s.db)(s.account, s.credentials)
	require.NoError(s, err)
	s.Cleanup(provider.Close)
	return provider
}

func (s *site) until(check func() error) {
	s.Helper()
	for err := check(); err != nil; err = check() {
		select {
		case <-s.ctx.Done():
			require.NoError(s, err)
		case <-time.After(pollEvery):
		}
	}
}

func (s *site) do(step func() error) {
	s.Helper()
	if !s.persistent {
		require.NoError(s, step())
		return
	}
	s.until(func() error {
		err := step()
		for _, final := range []error{cloud.ErrRefused, cloud.ErrNameTaken, cloud.ErrCredentials, cloud.ErrSoldOut, cloud.ErrLimit} {
			require.NotErrorIs(s, err, final, "the engine would not repeat this")
		}
		if err != nil {
			s.recount()
		}
		return err
	})
}

func (s *site) recount() cloud.Resources {
	s.Helper()
	listing, err := s.Recount(s.ctx)
	require.NoError(s, err)
	require.True(s, listing.Known)
	return listing.Resources
}

func owned(r cloud.Resource) bool { return r.Owner == owner }

// available waits until the owner's resource of a name is so. It has to be listed from the start.
func (s *site) available(kind cloud.Kind, name string) (found cloud.Resource) {
	s.Helper()
	listed := s.Listing().Resources
	s.until(func() error {
		var exists bool
		found, exists = listed.Where(owned).Named(kind, name)
		require.True(s, exists, "the %s %s is not listed", kind, name)
		if found.State == cloud.Available {
			return nil
		}
		listed = s.recount()
		return fmt.Errorf("the %s %s is %s", kind, name, found.State)
	})
	return found
}

func (s *site) catalogue() *cluster.Catalogue {
	s.Helper()
	catalogue, err := s.Catalogue(s.ctx)
	require.NoError(s, err)
	return catalogue
}

// choices are the x86 types that are in stock in the first location's zone.
func (s *site) choices() (choices []cluster.Choice) {
	catalogue := s.catalogue()
	for _, serverType := range catalogue.ServerTypes {
		for _, location := range catalogue.LocationsIn(catalogue.Locations[0].Zone) {
			if offer, offered := serverType.Offer(location); offered && offer.InStock && serverType.Arch == cluster.ArchX86 {
				choices = append(choices, cluster.Choice{ServerType: serverType.Name, Location: location})
			}
		}
	}
	require.NotEmpty(s, choices)
	return choices
}

func (s *site) networkOrder(by string) cloud.NetworkOrder {
	return cloud.NetworkOrder{Order: cloud.Order{Name: prefix, Owner: by}, Range: networkRange, Subnets: []netip.Prefix{subnet}, Zone: s.catalogue().Locations[0].Zone}
}

func (s *site) firewallOrder(by string, network cloud.Resource) cloud.FirewallOrder {
	order := cloud.FirewallOrder{Order: cloud.Order{Name: prefix, Owner: by}, Rules: openRules}
	if s.can.NetworkFirst {
		order.Network = network
	}
	return order
}

// prepare makes what a machine goes into, and returns the order of a first one.
func (s *site) prepare() cloud.MachineOrder {
	s.Helper()
	s.recount()
	order := cloud.MachineOrder{Order: cloud.Order{Name: machineName(0), Owner: owner}, Role: cluster.RoleWorker, Pool: "web"}
	if s.can.Inventory {
		order.Host, order.Ranges = order.Name, []netip.Prefix{netip.MustParsePrefix("10.42.0.0/16")}
		return order
	}
	order.Choice, order.Image, order.DiskGB, order.LoginKey = s.choices()[0], "ubuntu-24.04", s.can.LeastDiskGB, s.secrets.LoginKey().Public()
	order.UserData = "#cloud-config\nruncmd: [[touch, " + bootedFile + "]]\n"

	builder, network := s.Provider.(cloud.Builder), s.networkOrder(owner)
	s.do(func() error { return builder.CreateNetwork(s.ctx, network) })
	order.Network = s.available(cloud.Network, prefix)
	if s.can.Subnetworks {
		subnetworks := s.Listing().Resources.OfKind(cloud.Subnetwork).Where(owned)
		require.Len(s, subnetworks, 1)
		order.Subnetwork = s.available(cloud.Subnetwork, subnetworks[0].Name)
	}
	s.do(func() error { return builder.CreateFirewall(s.ctx, s.firewallOrder(owner, order.Network)) })
	order.Firewall = s.available(cloud.Firewall, prefix)
	if s.can.KeyResource {
		s.do(func() error {
			return s.Provider.(cloud.KeyKeeper).CreateSSHKey(s.ctx, cloud.Order{Name: prefix, Owner: owner}, order.LoginKey)
		})
		order.SSHKey = s.available(cloud.SSHKey, prefix)
	}
	return order
}

// numbered is the order of a further machine.
func numbered(order cloud.MachineOrder, number int) cloud.MachineOrder {
	order.Name = machineName(number)
	if order.Host != "" {
		order.Host = order.Name
	}
	return order
}

func (s *site) create(order cloud.MachineOrder) cloud.Resource {
	s.Helper()
	var made cloud.Resource
	s.do(func() (err error) {
		made, err = s.CreateMachine(s.ctx, order)
		return err
	})
	running := s.available(cloud.Machine, order.Name)
	require.Equal(s, made.ID, running.ID)
	return running
}

// boot waits for a boot of a machine other than the one given, and returns its id.
func (s *site) boot(name, former string) (id string) {
	s.Helper()
	s.until(func() error {
		result, err := s.box.Machines().Run(s.ctx, name, "[ -e "+bootedFile+" ] && cat /proc/sys/kernel/random/boot_id")
		if id = result.Stdout; err == nil && (id == "" || id == former) {
			return errors.New("it has not booted")
		}
		return err
	})
	return id
}

// remove deletes the owner's resources that match, and waits until they are no longer listed.
func (s *site) remove(match func(cloud.Resource) bool) {
	s.Helper()
	for _, r := range s.recount().Where(owned).Where(match) {
		s.do(func() error { return s.Delete(s.ctx, r) })
		if listed, exists := s.Listing().Resources.Find(r.Ref()); exists {
			assert.Equal(s, cloud.Deleting, listed.State, "the %s %s", r.Kind, r.Name)
		}
	}
	s.until(func() error {
		if left := s.recount().Where(owned).Where(match); len(left) > 0 {
			return fmt.Errorf("the %s %s is still %s", left[0].Kind, left[0].Name, left[0].State)
		}
		return nil
	})
}

// deletionOrder is the planner's.
var deletionOrder = []cloud.Kind{
	cloud.Machine, cloud.Interface, cloud.Disk, cloud.Address, cloud.SSHKey, cloud.Firewall, cloud.Subnetwork, cloud.Network, cloud.Group,
}

func (s *site) deletingLeavesNothing() {
	s.Helper()
	for _, kind := range deletionOrder {
		s.remove(func(r cloud.Resource) bool { return r.Kind == kind })
	}
	assert.Empty(s, s.recount().Where(owned))
	assert.Empty(s, s.ground.held())
	assert.Empty(s, s.box.Machines().Machines())
}

func (s *site) held() []string { return slices.Sorted(slices.Values(s.ground.held())) }
