package service

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/team"
)

func TestAnAccountOfHostsHasNoTokenAndNoOrphans(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	_, err := r.AddAccount(ctx, r.admin, NewAccount{Name: "a", Provider: "hosts", Token: r.box.NewToken(), Endpoint: r.box.Endpoint()})
	assert.Equal(t, []string{"token", "endpoint"}, locations(err))
	_, err = r.AddAccount(ctx, r.admin, NewAccount{Name: "b", Provider: "hetzner", Token: r.box.NewToken(), Endpoint: r.box.Endpoint(), Upload: true})
	assert.Equal(t, []string{"upload"}, locations(err))

	assert.Equal(t, Conflict, kindOf(r.ReplaceToken(ctx, r.admin, rackAccount, r.box.NewToken())))
	_, err = r.Orphans(ctx, r.admin, rackAccount)
	assert.Equal(t, Conflict, kindOf(err))
	_, err = r.AddHost(ctx, r.admin, SandboxAccount, r.boot(machine.HostOptions{Name: "one"}))
	assert.Equal(t, NotFound, kindOf(err), "a cloud account takes no hosts")
}

func TestANewDeliveryReachesTheOpenAccount(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	project, err := r.engine.Project(rackAccount)
	require.NoError(t, err)
	assert.Equal(t, []string{"mirror"}, locations(r.SetDelivery(ctx, r.admin, rackAccount, Delivery{Mirror: "ftp://127.0.0.1"})))
	assert.Equal(t, NotFound, kindOf(r.SetDelivery(ctx, r.admin, SandboxAccount, Delivery{Upload: true})))

	require.NoError(t, r.SetDelivery(ctx, r.admin, rackAccount, Delivery{Mirror: " " + r.box.URL + "/other/ ", Upload: true}))
	assert.Equal(t, r.box.URL+"/other", project.Account().Mirror)
	assert.True(t, project.Account().Upload)
	assert.Contains(t, r.trailOf("account.delivery")[0].Diff, "+upload: true")
}

func TestAHostGetsNoSecretUntilItsFingerprintIsConfirmed(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	entry := r.boot(machine.HostOptions{Name: "one", User: "ops", SignIn: machine.ByPassword, Sudo: machine.SudoPassword})
	host, fingerprint := r.add(entry), r.simulated("one").Fingerprint
	assert.Equal(t, inventory.StateUnconfirmed, host.State())
	assert.Equal(t, fingerprint, host.PresentedFingerprint())

	_, err := r.TrustHost(ctx, r.admin, rackAccount, "one", entry.Password)
	assert.Equal(t, []string{"fingerprint"}, locations(err))
	assert.Zero(t, r.simulated("one").AuthAttempts)

	for range 2 {
		host, err = r.TrustHost(ctx, r.admin, rackAccount, "one", fingerprint)
		require.NoError(t, err)
		assert.Equal(t, inventory.StateFree, host.State())
		assert.False(t, host.Checking)
	}
	trail := r.trailOf(hostTrust)
	require.Len(t, trail, 2, "a repeated request is no deed")
	assert.True(t, trail[0].Refused)
	assert.Equal(t, fingerprint, trail[1].Detail)
	assert.NotContains(t, r.trailText(), entry.Password)
}

func TestAChangedKeyBlocksUntilItIsTrusted(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	old := r.addTrusted(machine.HostOptions{Name: "one"}).HostKey
	require.NoError(t, r.box.Hosts().ChangeHostKey("one"))
	host, err := r.CheckHost(ctx, r.admin, rackAccount, "one")
	require.NoError(t, err)
	assert.Equal(t, inventory.StateKeyChanged, host.State())
	assert.Equal(t, old, host.TrustedFingerprint())

	_, err = r.TrustHost(ctx, r.admin, rackAccount, "one", old)
	assert.Equal(t, []string{"fingerprint"}, locations(err))
	fresh := r.simulated("one").Fingerprint
	host, err = r.TrustHost(ctx, r.admin, rackAccount, "one", fresh)
	require.NoError(t, err)
	assert.Equal(t, inventory.StateFree, host.State())
	assert.Equal(t, fresh+" in place of "+old, r.trailOf(hostTrust)[1].Detail)
}

func TestAListIsAddedWholeOrNotAtAll(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	list := HostList{Text: "a.sandbox.test\n\nb.sandbox.test\na.sandbox.test\n", Defaults: inventory.Entry{Credentials: inventory.Credentials{Password: "a password"}}}
	_, err := r.AddHostList(ctx, r.admin, rackAccount, list)
	assert.Equal(t, []string{"list"}, locations(err))
	require.ErrorContains(t, err, "Line 4: ")

	list.Text = "a.sandbox.test\n\nb.sandbox.test\n"
	reading, err := r.ReadHostList(ctx, r.admin, rackAccount, list)
	require.NoError(t, err)
	require.Len(t, reading.Hosts, 2)
	assert.Equal(t, 3, reading.Hosts[1].Line)
	list.Defaults.Port = "none"
	_, err = r.AddHostList(ctx, r.admin, rackAccount, list)
	assert.Equal(t, []string{"port"}, locations(err))
	r.awaitStates(rackAccount)
}

func TestConfirmingABastionChecksTheHostsBehindIt(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	const password = "one for all"
	for name, hidden := range map[string]bool{"gate": false, "one": true, "two": true} {
		r.boot(machine.HostOptions{Name: name, Hidden: hidden, SignIn: machine.ByPassword, Password: password})
	}
	reading, err := r.AddHostList(ctx, r.admin, rackAccount, HostList{
		Text:     "one.sandbox.test\ntwo.sandbox.test",
		Defaults: inventory.Entry{Bastion: "root@gate.sandbox.test", Credentials: inventory.Credentials{Password: password}},
	})
	require.NoError(t, err)
	require.Len(t, reading.Hosts, 3)
	hosts, err := r.Hosts(ctx, r.admin, rackAccount)
	require.NoError(t, err)
	assert.True(t, hosts[1].Checking)
	r.runChore(r.keepChecking)
	r.awaitStates(rackAccount, inventory.StateUnconfirmed, inventory.StateFailed, inventory.StateFailed)

	key := func(i int, name string) ConfirmedKey {
		return ConfirmedKey{hosts[i].Name, r.simulated(name).Fingerprint}
	}
	require.NoError(t, r.TrustHosts(ctx, r.admin, rackAccount, []ConfirmedKey{key(0, "gate")}))
	r.awaitStates(rackAccount, inventory.StateBastion, inventory.StateUnconfirmed, inventory.StateUnconfirmed)

	require.ErrorContains(t, r.TrustHosts(ctx, r.admin, rackAccount, []ConfirmedKey{key(1, "two"), key(2, "two")}), hosts[1].Name+" has not presented")
	r.awaitStates(rackAccount, inventory.StateBastion, inventory.StateUnconfirmed, inventory.StateFree)
	assert.ErrorContains(t, r.RemoveHost(ctx, r.admin, rackAccount, hosts[0].Name), "is the bastion of 2 hosts")
}

func TestAHostIsCheckedThoughWhoeverAddedItHasGone(t *testing.T) {
	r := newRack(t)
	gone, leave := context.WithCancel(t.Context())
	leave()
	_, err := r.AddHost(gone, r.admin, rackAccount, r.boot(machine.HostOptions{Name: "one"}))
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, r.checks.busy(rackAccount)["one"])
	r.runChore(r.keepChecking)
	r.awaitStates(rackAccount, inventory.StateUnconfirmed)
}

func TestAnEditKeepsWhatItLeavesOut(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	entry := r.addTrusted(machine.HostOptions{Name: "one", SignIn: machine.ByPassword})
	edit := inventory.Entry{Address: "one.sandbox.test"}
	host, err := r.ChangeHost(ctx, r.admin, rackAccount, "one", edit)
	require.NoError(t, err)
	assert.Equal(t, inventory.StateFree, host.State())
	assert.Equal(t, entry.HostKey, host.TrustedFingerprint())

	edit.Password = "a wrong password"
	host, err = r.ChangeHost(ctx, r.admin, rackAccount, "one", edit)
	require.NoError(t, err)
	assert.Equal(t, "Sign-in", host.Report.Failures()[0].Check)
	trail := r.trailOf(hostChange)
	assert.Contains(t, trail[0].Diff, "+address: root@one.sandbox.test:22")
	assert.Equal(t, []string{"", "gave it new credentials"}, []string{trail[0].Detail, trail[1].Detail})
	assert.NotContains(t, r.trailText(), edit.Password)

	edit.Name = "another"
	_, err = r.ChangeHost(ctx, r.admin, rackAccount, "one", edit)
	assert.Equal(t, []string{"name"}, locations(err))
}

func TestOnlyItsOwnTeamLearnsWhoHoldsAHost(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	r.addTrusted(machine.HostOptions{Name: "one"})
	require.NoError(t, r.GrantAccount(ctx, r.admin, rackAccount, AccountGrant{AllTeams: true}))
	r.restingCluster("{name: shop, account: rack, provider: hosts, controlPlane: {hosts: [one]}}", r.admin)
	member, stranger := r.staff("member", team.Member), r.spender("stranger", "other", team.Owner)
	seenBy := func(actor Actor) HostInfo {
		host, err := r.Host(ctx, actor, rackAccount, "one")
		require.NoError(t, err)
		return host
	}
	assert.True(t, seenBy(stranger).Reserved)
	assert.Empty(t, seenBy(stranger).Cluster)
	require.ErrorContains(t, r.RemoveHost(ctx, r.admin, rackAccount, "one"), "belongs to shop")

	id := r.storedShop().ID
	r.alter("one", func(h *inventory.Host) { h.Lease = &inventory.Lease{ID: "1", ClusterID: id, Node: "till"} })
	_, err := r.CheckHost(ctx, r.admin, rackAccount, "one")
	require.NoError(t, err)
	assert.Equal(t, []string{"shop", "till"}, []string{seenBy(member).Cluster, seenBy(member).Node})
	assert.Contains(t, fmt.Sprint(seenBy(member).Report), "till")
	told, err := json.Marshal(seenBy(stranger))
	require.NoError(t, err)
	assert.Equal(t, inventory.StateInUse, seenBy(stranger).State())
	assert.NotRegexp(t, "shop|till|"+id, string(told))
}

func TestCleaningTakesAForgottenHostThatAnswers(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	r.addTrusted(machine.HostOptions{Name: "one"})
	_, err := r.CleanHost(ctx, r.admin, rackAccount, "one")
	assert.Equal(t, Conflict, kindOf(err))

	r.alter("one", func(h *inventory.Host) { h.Unclean = &inventory.Lease{ID: "1", ClusterID: "gone", Node: "one"} })
	require.NoError(t, r.box.Hosts().PowerOff("one"))
	_, err = r.CleanHost(ctx, r.admin, rackAccount, "one")
	assert.Equal(t, Unavailable, kindOf(err))
	r.awaitStates(rackAccount, inventory.StateNotCleaned)

	require.NoError(t, r.box.Hosts().PowerOn("one"))
	host, err := r.CleanHost(ctx, r.admin, rackAccount, "one")
	require.NoError(t, err)
	assert.Equal(t, inventory.StateFree, host.State())
	trail := r.trailOf(hostClean)
	assert.Equal(t, []bool{true, true, false}, []bool{trail[0].Refused, trail[1].Refused, trail[2].Refused})
}

func TestTheSandboxsHostsAreAddedOnceAndCheckedAtTheStart(t *testing.T) {
	r, ctx := newRack(t), t.Context()
	entries := []inventory.Entry{r.boot(machine.HostOptions{Name: "one"}), r.boot(machine.HostOptions{Name: "two"})}
	require.NoError(t, EnsureSandboxHosts(r.store, "http://127.0.0.1:1", entries))
	require.NoError(t, r.store.DeleteHost(SandboxHostsAccount, "two"))
	require.NoError(t, EnsureSandboxHosts(r.store, r.box.URL, entries))
	account, err := r.Account(ctx, r.staff("member", team.Member), SandboxHostsAccount)
	require.NoError(t, err)
	assert.True(t, account.Simulated)
	assert.Equal(t, r.box.Mirror(), account.Mirror)
	r.runChore(r.keepChecking)
	r.awaitStates(SandboxHostsAccount, inventory.StateUnconfirmed)

	require.NoError(t, r.SetDelivery(ctx, r.admin, SandboxHostsAccount, Delivery{Mirror: r.box.URL + "/own"}))
	require.NoError(t, EnsureSandboxHosts(r.store, r.box.URL, entries))
	account, err = r.Account(ctx, r.admin, SandboxHostsAccount)
	require.NoError(t, err)
	assert.Equal(t, r.box.URL+"/own", account.Mirror)
}
