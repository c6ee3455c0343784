package service

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/team"
)

// stockedRack has free hosts of these names.
func stockedRack(t *testing.T, names ...string) rack {
	t.Helper()
	r := newRack(t)
	for _, name := range names {
		r.addTrusted(machine.HostOptions{Name: name})
	}
	return r
}

func (r rack) withdrawGrant() {
	r.t.Helper()
	_, err := r.store.UpdateAccount(rackAccount, func(a *cloud.Account) error {
		a.Teams = nil
		return nil
	})
	require.NoError(r.t, err)
	r.engine.Reopen(rackAccount)
}

func onRack(rest string) string { return "{name: shop, account: rack, " + rest + "}" }

func (r rack) faults(actor Actor, spec string) cluster.Problems {
	r.t.Helper()
	p, err := r.PreviewCluster(r.t.Context(), actor, r.parse(spec), Precondition{})
	require.NoError(r.t, err)
	return p.Problems
}

func TestASpecGetsTheProviderOfItsAccount(t *testing.T) {
	r := stockedRack(t, "a", "b", "c")

	p := r.foreseen(r.admin, onRack("template: development"))
	assert.Equal(t, cluster.Hosts, p.Spec.Provider)
	assert.False(t, p.Spec.Pools[0].Repaired() || p.Spec.Addons.CSI.On())
	assert.Len(t, p.Changes, 3)
	assert.Equal(t, cluster.Bill{}, p.Estimate.Bill)
	assert.Empty(t, r.foreseen(r.admin, "{name: shop, account: sandbox, provider: ' Hetzner'}").Spec.Provider)

	for spec, location := range map[string]string{
		onRack("provider: hetzner, controlPlane: {serverTypes: [cx23]}"): "provider",
		onRack("provider: aws"): "provider",
		"{name: shop, account: sandbox, provider: hosts, controlPlane: {serverTypes: [cx23]}}":                       "provider",
		"{name: shop, account: sandbox, controlPlane: {hosts: [a]}, pools: [{name: w, hosts: [b], locations: [x]}]}": "controlPlane.hosts",
	} {
		assert.Equal(t, []string{location}, locations(r.faults(r.admin, spec)), spec)
	}

	for spec, priced := range map[string]bool{"controlPlane: {hosts: [nowhere]}": false, "controlPlane: {hosts: [a, b]}": false, "controlPlane: {hosts: [{name: a, taints: [x]}]}": true} {
		p, err := r.PreviewCluster(t.Context(), r.admin, r.parse(onRack(spec)), Precondition{})
		require.NoError(t, err)
		assert.Len(t, p.Problems, 1, spec)
		assert.Equal(t, priced, p.Priced, spec)
	}

	require.NoError(t, second(r.apply(r.admin, onRack("pools: []"))))
	assert.Equal(t, []string{"account"}, locations(r.faults(r.admin, "{name: shop, account: sandbox}")))
}

func TestAnAccountOfOthersReadsLikeNone(t *testing.T) {
	r := newRack(t)
	r.withdrawGrant()
	owner := r.spender("owner", cluster.DefaultTeam, team.Owner)
	for _, rest := range []string{"pools: []", "provider: hetzner", "controlPlane: {hosts: [a]}", "controlPlane: {serverTypes: [cx23]}"} {
		hidden := r.faults(owner, onRack(rest))
		absent := r.faults(owner, strings.Replace(onRack(rest), "rack", "rock", 1))
		require.NotEmpty(t, hidden)
		assert.Equal(t, absent.Error(), strings.ReplaceAll(hidden.Error(), "rack", "rock"))
	}
}

func TestOnlyOneClusterGetsAHostThatSeveralName(t *testing.T) {
	r := stockedRack(t, "a")
	late := r.foreseen(r.admin, onRack("controlPlane: {hosts: [a]}"))
	var specs []string
	for i := range 4 {
		specs = append(specs, fmt.Sprintf("{name: shop-%d, account: rack, controlPlane: {hosts: [a]}}", i))
	}

	assert.Equal(t, 1, r.race(Precondition{}, specs...))
	_, err := r.saveWithinLimits(t.Context(), r.admin, &late, Precondition{})
	assert.Equal(t, []string{"controlPlane.hosts[0]"}, locations(err))
}

func TestATemplateGivesHostsOnlyWhatTheyCanTake(t *testing.T) {
	r := stockedRack(t, "a", "b", "c")
	owner, member := r.spender("owner", cluster.DefaultTeam, team.Owner), r.spender("member", cluster.DefaultTeam, team.Member)
	_, _, err := r.SaveTemplate(t.Context(), r.admin, "ci", []byte(`
spec:
  sshKeys: [`+newPersonalKey(t)+`]
  network: {range: 10.1.0.0/16, allow: {ssh: [192.0.2.0/24]}}
  addons: {hcloud-csi: {enabled: true}}
  pools: [{name: web, count: 2, serverTypes: [cx23], image: debian-13, labels: {tier: ci}}]
allow: {pools.count: {min: 1, max: 2}, pools.labels: {}, controlPlane.locations: {values: [hel1]}}`))
	require.NoError(t, err)

	p := r.foreseen(member, onRack("template: ci"))
	assert.Equal(t, cluster.Machines{Count: new(2), Labels: map[string]string{"tier": "ci"}, Repair: new(false)}, p.Spec.Pools[0].Machines)
	assert.Contains(t, strings.Join(p.Warnings, " "), "allow-lists of template ci do not apply")
	assert.Equal(t, []string{"pools[0].count"}, locations(r.faults(member, onRack("template: ci, pools: [{name: web, count: 0}]"))))
	assert.Equal(t, []string{"controlPlane.hosts"}, locations(r.faults(member, onRack("template: ci, controlPlane: {hosts: [a]}"))))

	named := r.foreseen(owner, onRack("template: ci, pools: [{name: web, hosts: [b]}]"))
	assert.Nil(t, named.Spec.Pools[0].Count)

	// The member's cluster, in which an owner then names a host.
	require.NoError(t, second(r.apply(member, onRack("template: ci, pools: [{name: web, count: 1}]"))))
	require.NoError(t, r.PauseCluster(t.Context(), r.admin, "shop"))
	require.NoError(t, r.applyConfirmed(owner, onRack("template: ci, pools: [{name: web, hosts: [c]}]"), Confirmation{Whatever: true}))
	for _, pool := range []string{"{name: web, labels: {a: b}}", "{name: web, count: 1}"} {
		assert.Equal(t, []string{"c"}, r.foreseen(member, onRack("pools: ["+pool+"]")).Spec.Pools[0].HostNames(), pool)
	}
	assert.Contains(t, locations(r.faults(member, onRack("pools: [{name: web, count: 2}]"))), "pools[0].hosts")
	assert.Empty(t, r.foreseen(owner, onRack("template: ci, pools: [{name: web, count: 0}]")).Spec.Pools[0].Hosts)
}

func TestATemplateCanBeForHostsAloneAndNamesNone(t *testing.T) {
	r := stockedRack(t)
	_, _, err := r.SaveTemplate(t.Context(), r.admin, "pinned", []byte("spec: {controlPlane: {hosts: [a]}}"))
	assert.Equal(t, []string{"spec.controlPlane.hosts"}, locations(err))
	_, _, err = r.SaveTemplate(t.Context(), r.admin, "dual", []byte("spec: {provider: hosts, network: {pods: [10.42.0.0/16, 'fd00:42::/56']}}"))
	require.NoError(t, err)

	assert.Equal(t, []string{"template"}, locations(r.faults(r.admin, "{name: shop, account: sandbox, template: dual}")))
	r.addTrusted(machine.HostOptions{Name: "a", Family: "dual"})
	assert.Equal(t, "10.43.0.0/16,fd00:43::/112", r.foreseen(r.admin, onRack("template: dual")).Spec.Network.Services)
}

func TestHostsCountAgainstEveryLimitButTheBudget(t *testing.T) {
	r := stockedRack(t, "a", "b")
	owner := r.spender("owner", cluster.DefaultTeam, team.Owner)
	require.NoError(t, second(r.apply(r.admin, cheapSpec("dear", 0))))
	limits := budgetOf("1")
	limits.MaxNodes = new(2)
	r.holdTo(limits)

	assert.Empty(t, r.foreseen(owner, onRack("pools: []")).Allowance.Overruns)
	id := r.askFor(owner, onRack("pools: [{name: web}]"))
	assert.Equal(t, []string{"This is 1 node over the team's limit of 2: it would have 3."}, r.request(id).Overruns)
	require.NoError(t, r.Approve(t.Context(), r.admin, id))
	assert.Equal(t, ledger.Approved, r.request(id).State)

	usage := r.usageNow()
	assert.Equal(t, []any{2, 3, "EUR", "5.99"}, []any{usage.Clusters, usage.Nodes, usage.Currency, usage.Committed.StringFixed(2)})
	assert.True(t, usage.Overspending, "approving hosts approves no spending")
	require.NoError(t, r.accrue(now()))
	costs, err := r.Costs(t.Context(), owner, "", "")
	require.NoError(t, err)
	require.Len(t, costs.Statements, 1)
	assert.Len(t, costs.Statements[0].Teams[0].Clusters, 1)
	require.Len(t, costs.OnHosts, 1)
	assert.Equal(t, "shop", costs.OnHosts[0].Name())
}

func TestAWithdrawnAccountLendsNoOtherHost(t *testing.T) {
	r := stockedRack(t, "a", "b", "c")
	owner := r.spender("owner", cluster.DefaultTeam, team.Owner)
	require.NoError(t, second(r.apply(owner, onRack("controlPlane: {hosts: [a]}, pools: [{name: web, hosts: [b]}]"))))
	r.withdrawGrant()

	assert.Empty(t, r.faults(owner, onRack("controlPlane: {hosts: [a]}, pools: [{name: web, hosts: [{name: b, labels: {a: b}}]}]")))
	assert.Equal(t, []string{"account"}, locations(r.faults(owner, onRack("controlPlane: {hosts: [a]}, pools: [{name: web, hosts: [c]}]"))))
}

func TestARebuildOnHostsNeedsASnapshotWithoutHetznersControllers(t *testing.T) {
	r := stockedRack(t, "a")
	id := r.archived(cluster.DefaultTeam)
	rebuild := func(rest string) RebuildPreview {
		p, err := r.PreviewRebuild(t.Context(), r.admin, id, RebuildRequest{Spec: new(r.parse(onRack(rest)))})
		require.NoError(t, err)
		return p
	}

	assert.Equal(t, []string{"account"}, locations(rebuild("pools: []").Problems))
	former := r.foreseen(r.admin, onRack("network: {domain: shop.internal}")).Spec
	r.alterArchive(id, func(a *storage.Archive) { a.Spec = former })
	assert.Equal(t, []string{"network.domain"}, locations(rebuild("pools: []").Problems))
	p := rebuild("network: {domain: shop.internal}")
	assert.Empty(t, p.Problems)
	assert.Contains(t, strings.Join(p.Warnings, " "), "/var/lib/rancher/k3yard-volumes")
}
