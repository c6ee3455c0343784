package hosts_test

import (
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestAClaimLendsAHostOnceAndChangesNothingThere(t *testing.T) {
	s := newSite(t)
	assert.Equal(t, cloud.Listing{Known: true}, s.Listing())
	s.free("a", "b")
	before, address := s.files("a"), s.machine("a").Address

	lent := s.claim(order("a", "b"))
	assert.Equal(t, cloud.Resource{
		Kind: cloud.Machine, ID: s.stored("a").Lease.ID, Name: "a", Owner: "shop", State: cloud.Available,
		Host: "a", Address: address.String(), PublicIP: address, NodeIPv4: address, Arch: cluster.ArchX86,
	}, lent)
	assert.Equal(t, cloud.Resources{lent}, s.Listing().Resources)
	assert.Equal(t, before, s.files("a"))
	assert.Equal(t, "shop", s.offer("a").Holder)

	require.NoError(t, s.box.Hosts().PowerOff("a"))
	assert.Equal(t, lent, s.claim(order("a", "b")), "its own lease is adopted")
	other := order("a")
	other.Owner = "blog"
	_, err := s.CreateMachine(t.Context(), other)
	require.ErrorIs(t, err, cloud.ErrSoldOut)

	restarted, err := hosts.Connector(s.db)(*s.account(), cloud.Credentials{})
	require.NoError(t, err)
	assert.Equal(t, s.Listing(), restarted.Listing())
}

func TestOfSeveralClaimsAtOnceOnlyOneGetsTheHost(t *testing.T) {
	s := newSite(t)
	s.free("a")
	won := make(chan string, 4)
	var claims sync.WaitGroup
	for _, owner := range []string{"one", "two", "three", "four"} {
		claims.Go(func() {
			o := order("a")
			o.Owner = owner
			if lent, err := s.CreateMachine(t.Context(), o); err == nil {
				won <- lent.Owner
			}
		})
	}
	claims.Wait()
	require.Len(t, won, 1)
	assert.Equal(t, <-won, s.stored("a").Lease.ClusterID)
}

func TestAHostThatIsWantedTwiceGoesToTheClusterThatNamesItOrElseTheOlder(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.addCluster("blog", "a")
	s.addCluster("shop", "a")
	assert.Equal(t, "blog", s.offer("a").Holder)
	_, err := s.CreateMachine(t.Context(), order("a"))
	require.ErrorIs(t, err, cloud.ErrSoldOut)

	s.changeCluster("shop", func(c *cluster.Cluster) { c.Spec.ControlPlane.Hosts = []cluster.Host{{Name: "a"}} })
	assert.Equal(t, "shop", s.offer("a").Holder)
	s.claim(order("a"))
}

func TestAClaimChecksAgainAndTellsOfEveryFailure(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.run("a", "mkdir -p /var/lib/k0s && rm /usr/bin/curl")
	stuck := s.refusal(order("a"))
	failures := s.stored("a").Report.Failures()
	require.Len(t, failures, 2)
	assert.Contains(t, stuck.Message, `a failed the checks "Tools" and "No other Kubernetes".`)
	for _, f := range failures {
		assert.Contains(t, stuck.Message, f.Detail)
		assert.Contains(t, stuck.Advice, f.Fix)
	}
	assert.Empty(t, s.Listing().Resources)
}

func TestABlockedPathRefusesTheClaimAndIsNotTheHostsOwnFault(t *testing.T) {
	s := newSite(t)
	s.free("a", "b")
	require.NoError(t, s.box.Hosts().Block(machine.Block{From: "b", To: "a", Port: 2380}))
	want := "b cannot reach a at " + s.machine("a").Address.String() + " on TCP 2380 (No route to host)."
	assert.Contains(t, s.refusal(order("a", "b")).Message, want)
	assert.Contains(t, s.refusal(order("b", "a")).Message, want)
	assert.Equal(t, inventory.StateFree, s.stored("a").State())

	worker := order("b", "a")
	worker.Role = cluster.RoleWorker
	s.claim(worker)
}

func TestAPeerThatIsDownDoesNotKeepItsSuccessorOut(t *testing.T) {
	s := newSite(t)
	s.free("a", "b")
	require.NoError(t, s.box.Hosts().PowerOff("b"))
	s.claim(order("a", "b"))
}

func TestNodesTalkOverTheFamilyOfTheFirstRange(t *testing.T) {
	s := newSite(t)
	s.free("old")
	a, b := s.add(machine.HostOptions{Name: "a", Family: machine.DualStack}), s.add(machine.HostOptions{Name: "b", Family: machine.DualStack})
	s.check("b")
	dual := func(o cloud.MachineOrder) cloud.MachineOrder {
		o.Ranges = []netip.Prefix{pods6, pods4}
		return o
	}
	assert.Contains(t, s.refusal(dual(order("old"))).Message, "old has no IPv6 address")

	require.NoError(t, s.box.Hosts().Block(machine.Block{From: "a", To: "b"}))
	assert.Contains(t, s.refusal(dual(order("a", "b"))).Message, "a cannot reach b at "+b.IPv6.String()+" on TCP 2379, 2380, 6443 and 10250")
	lent := s.claim(dual(order("a")))
	assert.Equal(t, []netip.Addr{a.IPv4, a.IPv6}, []netip.Addr{lent.NodeIPv4, lent.NodeIPv6})
}

func TestOneMachineUnderTwoNamesIsRefused(t *testing.T) {
	s := newSite(t)
	s.free("a", "b")
	a := s.machine("a")
	s.edit("b", &remote.Secret{PrivateKey: a.PrivateKey}, func(h *inventory.Host) { h.Address, h.HostKey = a.DNSName, a.HostKey })
	assert.Contains(t, s.refusal(order("b", "a")).Message, "b and a have the same node address")
	s.claim(order("a"))
	assert.Contains(t, s.refusal(order("b")).Message, "b and a have the same node address", "also where it is not among the peers")
}

func TestAnEditDuringAClaimLeavesTheHostUnlent(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.db.beforeWrite <- func() {}
	s.db.beforeWrite <- func() { s.edit("a", nil, func(h *inventory.Host) { h.Port = 2222 }) }
	_, err := s.CreateMachine(t.Context(), order("a"))
	require.ErrorIs(t, err, hosts.ErrEdited)
	assert.Nil(t, s.stored("a").Lease)
}

func TestALeaseMadeDuringAClaimIsNotOverwritten(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.db.beforeWrite <- func() {}
	s.db.beforeWrite <- func() {
		s.edit("a", nil, func(h *inventory.Host) { h.Lease = &inventory.Lease{ID: "theirs", ClusterID: "blog"} })
	}
	_, err := s.CreateMachine(t.Context(), order("a"))
	require.ErrorIs(t, err, cloud.ErrSoldOut)
	assert.Equal(t, "theirs", s.stored("a").Lease.ID)
}

func TestTheListingNeedsNoLockAndOutlastsAReopening(t *testing.T) {
	s := newSite(t)
	s.free("a")
	reopened := s.open()
	s.db.beforeWrite <- func() { assert.True(t, s.Listing().Known, "while the provider is writing") }
	lent := s.claim(order("a"))
	assert.Equal(t, cloud.Resources{lent}, reopened.Listing().Resources)
}

func TestAccessFollowsTheRecord(t *testing.T) {
	s := newSite(t)
	s.free("a", "gate")
	lent := s.claim(order("a"))
	s.edit("a", &remote.Secret{Password: "new"}, func(h *inventory.Host) { h.Address, h.User, h.Bastion = "2001:db8::1", "ops", "gate" })
	target, err := s.Access(lent.ID, remote.Target{})
	require.NoError(t, err)
	assert.Equal(t, remote.Login{Address: "[2001:db8::1]:22", User: "ops", HostKeys: []string{s.machine("a").HostKey}, Secret: remote.Secret{Password: "new"}}, target.Login)
	assert.Equal(t, s.machine("gate").PrivateKey, target.Bastion.Secret.PrivateKey)

	for _, name := range []string{"gate", "a"} {
		s.edit(name, nil, func(h *inventory.Host) { h.HostKey, h.Bastion = "", "" })
		_, err = s.Access(lent.ID, remote.Target{})
		require.ErrorIs(t, err, remote.ErrHostKey)
	}
	_, err = s.Access("another", remote.Target{})
	require.Error(t, err)
}

func TestAHostsPowerIsLeftToAPerson(t *testing.T) {
	s := newSite(t)
	for _, err := range []error{s.PowerOn(t.Context(), cloud.Resource{Host: "a"}), s.Reset(t.Context(), cloud.Resource{Host: "a"})} {
		require.ErrorAs(t, err, new(*cloud.StuckError))
		assert.ErrorContains(t, err, "k3yard has no power over a")
	}
}

func TestALentHostsOwnK3sIsNoFaultAndItsPathsAreShown(t *testing.T) {
	s := newSite(t)
	s.free("a", "b", "c")
	s.addCluster("shop", "a", "b", "c")
	s.install("b")
	require.NoError(t, s.box.Hosts().Block(machine.Block{From: "b", To: "c", Port: 6443}))
	h := s.check("b")
	assert.Equal(t, inventory.StateInUse, h.State())
	assert.Empty(t, h.Report.Failures())
	assert.Contains(t, checksWith(h, inventory.Passed), "Path to a")
	assert.Equal(t, []string{"Path to c"}, checksWith(h, inventory.Warned))
}
