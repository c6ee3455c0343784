package service

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// stillShop stores a paused cluster whose nodes have all joined, so that only the test changes its record.
func (y *yard) stillShop(owner Actor, spec string) {
	y.t.Helper()
	p := y.foreseen(owner, spec)
	c := &cluster.Cluster{
		ID: cluster.RandomName(cluster.IDLength), Spec: p.Spec, Generation: 1, SettledGeneration: 1, Version: p.Version,
		OwnerID: owner.ID, CreatedBy: owner.Name, CreatedAt: now(), Paused: true, Founded: true,
	}
	for _, group := range c.Spec.Groups() {
		choice := cluster.Choice{ServerType: group.ServerTypes[0], Location: group.Locations[0]}
		for i := range group.Size() {
			c.Nodes = append(c.Nodes, cluster.Node{
				Name: fmt.Sprintf("%s-%d", group.Name, i), Pool: group.Name, Role: group.Role, Wanted: choice, Choice: choice, Image: group.Image,
				MachineID: fmt.Sprint(9000 + len(c.Nodes)), Milestone: cluster.Joined, Release: p.Version,
			})
		}
	}
	secrets, err := pki.NewSecrets(c.Name())
	require.NoError(y.t, err)
	require.NoError(y.t, y.store.CreateClusters(store.NewCluster{Record: c, Secrets: secrets}))
}

func (y *yard) foreseen(actor Actor, spec string) Preview {
	y.t.Helper()
	p, err := y.PreviewCluster(y.t.Context(), actor, y.parse(spec), Precondition{})
	require.NoError(y.t, err)
	require.Empty(y.t, p.Problems)
	return p
}

func (y *yard) applyConfirmed(actor Actor, spec string, given Confirmation) error {
	return second(y.ApplyCluster(y.t.Context(), actor, y.parse(spec), Precondition{Confirm: given}))
}

func (y *yard) tamper(change func(*cluster.Cluster)) {
	y.t.Helper()
	_, _, err := y.store.UpdateCluster("shop", func(c *cluster.Cluster) error {
		change(c)
		return nil
	})
	require.NoError(y.t, err)
}

func (y *yard) storedShop() *cluster.Cluster {
	y.t.Helper()
	c, err := y.store.Cluster("shop")
	require.NoError(y.t, err)
	return c
}

func (y *yard) markedToGo() (names []string) {
	for _, n := range y.storedShop().Nodes {
		if n.Departure != nil || n.Discarded {
			names = append(names, n.Name)
		}
	}
	return names
}

func (y *yard) unconfirmed(err error) *UnconfirmedError {
	y.t.Helper()
	refusal, ok := errors.AsType[*UnconfirmedError](err)
	require.True(y.t, ok, "%v", err)
	assert.Equal(y.t, Conflict, kindOf(err))
	return refusal
}

func holdData(node string, volumes ...string) func(*cluster.Cluster) {
	return func(c *cluster.Cluster) { c.Node(node).LocalVolumes = volumes }
}

func TestAConfirmationHoldsForExactlyWhatWasPreviewed(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, cheapSpec("shop", 3))
	p := y.foreseen(y.admin, cheapSpec("shop", 2))
	require.Len(t, p.Loss.Changes, 1)
	assert.Equal(t, []string{"23.96", "17.97"}, []string{p.Before.Total.Monthly.StringFixed(2), p.Estimate.Bill.Total.Monthly.StringFixed(2)})
	exact := Confirmation{Digest: p.Loss.Digest}

	assert.False(t, y.unconfirmed(y.applyConfirmed(y.admin, cheapSpec("shop", 2), Confirmation{})).Stale)
	for _, other := range []string{cheapSpec("shop", 1), cheapSpec("shop", 4), "{protect: true, " + cheapSpec("shop", 2)[1:]} {
		assert.True(t, y.unconfirmed(y.applyConfirmed(y.admin, other, exact)).Stale, other)
	}
	y.tamper(func(c *cluster.Cluster) { c.Generation++ })
	refusal := y.unconfirmed(y.applyConfirmed(y.admin, cheapSpec("shop", 2), exact))
	assert.Empty(t, y.markedToGo())
	assert.Len(t, y.refusedDeeds(), 5)

	require.NoError(t, y.applyConfirmed(y.admin, cheapSpec("shop", 2), Confirmation{Digest: refusal.Digest}))
	assert.Equal(t, []string{p.Loss.Changes[0].Name}, y.markedToGo())
	assert.Contains(t, y.trailText(), "confirmed the loss of server "+p.Loss.Changes[0].Name)

	require.NoError(t, y.applyConfirmed(y.admin, cheapSpec("shop", 2), Confirmation{}), "the same spec again asks nothing")
	assert.EqualValues(t, 3, y.storedShop().Generation)
}

func TestLocalVolumesGoOnlyByName(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, cheapSpec("shop", 1))
	y.tamper(holdData("web-0", "db/logs", "db/data"))
	none := cheapSpec("shop", 0)
	digest := y.foreseen(y.admin, none).Loss.Digest
	both := []string{"db/data", "db/logs"}
	for _, given := range []Confirmation{{Whatever: true}, {Digest: digest}, {Whatever: true, Volumes: both[:1]}, {Volumes: both}} {
		require.ErrorContains(t, y.unconfirmed(y.applyConfirmed(y.admin, none, given)), "the data of db/data and db/logs")
	}
	require.NoError(t, y.applyConfirmed(y.admin, none, Confirmation{Digest: digest, Volumes: both}))
	assert.ElementsMatch(t, both, y.storedShop().Node("web-0").Departure.Volumes)
}

func TestAVolumeThatAppearsAfterThePreviewStopsTheTransaction(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, cheapSpec("shop", 1))
	p := y.foreseen(y.admin, cheapSpec("shop", 0))
	y.tamper(holdData("web-0", "db/data"))
	_, err := y.edit(y.admin, &p, Precondition{Confirm: Confirmation{Digest: p.Loss.Digest}})
	require.ErrorIs(t, err, errRaced)
	assert.Empty(t, y.markedToGo())
}

func TestAnApprovalDestroysOnlyWhatItsRequesterConfirmed(t *testing.T) {
	y := newYard(t)
	member := y.spender("member", cluster.DefaultTeam, team.Member)
	y.stillShop(member, cheapSpec("shop", 1))
	y.holdTo(budgetOf("12"))
	const dearer = "{name: shop, account: sandbox, pools: [{name: web, serverTypes: [cx33]}]}"
	ask := func(given Confirmation) (string, error) {
		return y.RequestApproval(t.Context(), member, y.parse(dearer), Precondition{Confirm: given})
	}
	assert.Equal(t, []string{"team"}, locations(y.applyConfirmed(member, dearer, Confirmation{Whatever: true})), "the budget holds for a replacement")
	require.ErrorContains(t, y.unconfirmed(second(ask(Confirmation{}))), "web-0")

	id, err := ask(Confirmation{Whatever: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"server web-0"}, y.request(id).Destroys)
	y.tamper(holdData("web-0", "db/data"))
	require.ErrorContains(t, y.Approve(t.Context(), y.admin, id), "no longer destroy exactly what")
	assert.Equal(t, ledger.Failed, y.request(id).State)
	assert.Empty(t, y.markedToGo())

	require.ErrorContains(t, y.unconfirmed(second(ask(Confirmation{Whatever: true}))), "db/data")
	id, err = ask(Confirmation{Whatever: true, Volumes: []string{"db/data"}})
	require.NoError(t, err)
	require.NoError(t, y.Approve(t.Context(), y.admin, id))
	assert.Equal(t, []string{"db/data"}, y.storedShop().Node("web-0").Departure.Volumes)
	history, err := y.Specs(t.Context(), member, "shop")
	require.NoError(t, err)
	assert.Equal(t, member.Name, history[0].By)
}

func TestAMemberScalesAndReplacesWithinTheTemplate(t *testing.T) {
	y := newSpecYard(t)
	const ci = shopSpec + "template: ci\n"
	y.stillShop(y.member, ci)
	pool := func(fields string) error {
		return y.applyConfirmed(y.member, ci+"pools: [{name: workers, "+fields+"}]", Confirmation{Whatever: true})
	}
	for fields, location := range map[string]string{"count: 0": "pools[0].count", "serverTypes: [cx43]": "pools[0].serverTypes", "image: debian-13": "pools[0].image"} {
		assert.Equal(t, []string{location}, locations(pool(fields)), fields)
	}
	assert.Empty(t, y.markedToGo())

	y.grantTo("data")
	assert.Equal(t, []string{"account"}, locations(y.applyConfirmed(y.owner, ci+"pools: [{name: workers, image: debian-13}]", Confirmation{Whatever: true})))
	require.NoError(t, pool("count: 1"), "a withdrawn account still lets a cluster shrink")
	assert.Len(t, y.markedToGo(), 1)
	y.grantTo("web")
	require.NoError(t, pool("serverTypes: [cx33]"))
	assert.Len(t, y.markedToGo(), 2)
}

func TestAnOvertakenEditIsMergedByWhatItsAuthorSaw(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, cheapSpec("shop", 1))
	other := y.spender("other", cluster.DefaultTeam, team.Owner)
	require.NoError(t, second(y.apply(other, "{name: shop, account: sandbox, protect: true, pools: [{name: web, count: 2, serverTypes: [cx23, cx33]}]}")))

	mine := y.parse("{name: shop, account: sandbox, pools: [{name: web, count: 3, labels: {tier: web}}]}").Spec
	merge, err := y.MergeEdit(t.Context(), y.admin, mine, 1, nil)
	require.NoError(t, err)
	assert.False(t, merge.Settled())
	assert.Equal(t, []cluster.Conflict{{Path: "pools.web.count", Mine: "3", Theirs: "2"}}, merge.Conflicts)
	require.Len(t, merge.Meanwhile, 1)
	assert.Equal(t, other.Name, merge.Meanwhile[0].By)

	want := y.storedShop().Spec
	want.Pools[0].Labels = map[string]string{"tier": "web"}
	merge, err = y.MergeEdit(t.Context(), y.admin, mine, 1, map[string]cluster.Side{"pools.web.count": cluster.Theirs})
	require.NoError(t, err)
	assert.True(t, merge.Settled())
	assert.Equal(t, want, merge.Spec, "what the edit left out stays as the other made it")
}
