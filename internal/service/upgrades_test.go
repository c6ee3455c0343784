package service

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/release"
	"github.com/k3yard/k3yard/internal/team"
)

// The sandbox's latest of each minor.
const release34, release35, release36, release37 cluster.Version = "v1.34.12+k3s1", "v1.35.9+k3s1", "v1.36.6+k3s1", "v1.37.2+k3s1"

func shopAt(version string) string { return shopSpec + "kubernetes: {version: " + version + "}\n" }

func runs(version cluster.Version) func(*cluster.Cluster) {
	return func(c *cluster.Cluster) {
		c.Version = version
		for i := range c.Nodes {
			c.Nodes[i].Release = version
		}
	}
}

func (y *yard) upgradeShop(actor Actor, version string) error {
	return second(y.UpgradeCluster(y.t.Context(), actor, "shop", UpgradeRequest{Version: version}, Precondition{}))
}

func TestOnlyAChangedVersionIsResolvedAndRouted(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, shopAt("v1.34.3+k3s1"))
	y.tamper(runs(release34))
	p := y.foreseen(y.admin, shopAt("v1.34.3+k3s1"))
	assert.True(t, p.Unchanged(), "a patch has moved the cluster past its spec")

	assert.Equal(t, []cluster.Version{release35, release36}, y.foreseen(y.admin, shopAt("1.36")).Route)
	assert.Nil(t, y.foreseen(y.admin, shopAt("v1.34")).Route, "another name of the same release")
	for _, version := range []string{"v1.33", "v1.34.4+k3s1", "v1.35.99+k3s1", "v1.99"} {
		assert.Equal(t, []string{"kubernetes.version"}, locations(second(y.apply(y.admin, shopAt(version)))), version)
	}
	assert.EqualValues(t, 1, y.storedShop().Generation)
}

func TestAnUpgradeFollowsAChannelThatAnEditLeavesAlone(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, shopAt("stable"))
	y.tamper(runs(release36))
	require.NoError(t, second(y.apply(y.admin, shopAt("stable")+"protect: true")))
	assert.Equal(t, release36, y.storedShop().Target())

	for range 2 {
		require.NoError(t, y.upgradeShop(y.admin, " Stable "))
		c := y.storedShop()
		assert.Equal(t, release37, c.Target())
		assert.EqualValues(t, 3, c.Generation)
		assert.True(t, c.Spec.Protected())
	}
	assert.Len(t, y.trailOf("cluster.upgrade"), 1)
	for _, version := range []string{"", "newest", "testing", "v1.35"} {
		assert.Equal(t, []string{"version"}, locations(y.upgradeShop(y.admin, version)), version)
	}
	assert.Equal(t, PreconditionFailed, kindOf(second(y.UpgradeCluster(t.Context(), y.admin, "shop", UpgradeRequest{Version: "stable"}, Precondition{Generation: 2}))))
}

func TestAHopThatTheMirrorLacksIsRefused(t *testing.T) {
	y := newYard(t)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/releases/v1.35.") {
			http.NotFound(w, r)
			return
		}
		y.box.ServeHTTP(w, r)
	}))
	t.Cleanup(mirror.Close)
	y.stillShop(y.admin, shopAt("v1.34"))
	p := Preview{current: y.storedShop(), Spec: y.parse(shopAt("v1.36")).Spec}
	p.routeUpgrade(t.Context(), release.NewSource(cluster.K3s, mirror.URL+"/mirror", mirror.Client()), "")
	assert.ErrorContains(t, p.Problems.Err(), "The upgrade needs "+string(release35))
}

func TestAMemberUpgradesAsFarAsTheTemplateAllows(t *testing.T) {
	y := newSpecYard(t)
	y.writeTemplate("teams: [web]\nspec: {kubernetes: {version: v1.34}, namespaces: [apps]}\nallow: {kubernetes.version: {values: [v1.34, v1.35]}}")
	y.stillShop(y.member, shopSpec+"template: ci")
	assert.Equal(t, Forbidden, kindOf(y.upgradeShop(y.viewer, "v1.35")))
	assert.Equal(t, NotFound, kindOf(y.upgradeShop(y.outsider, "v1.35")))
	for _, version := range []string{"v1.36", string(release36), "v1.35.2+k3s1"} {
		assert.Equal(t, []string{"version"}, locations(y.upgradeShop(y.member, version)), version)
	}
	_, err := y.UpgradeCluster(t.Context(), y.member, "shop", UpgradeRequest{Version: "v1.35", Concurrency: new(3)}, Precondition{})
	assert.Equal(t, []string{"concurrency"}, locations(err))

	want := y.storedShop().Spec
	want.Kubernetes.Version = "v1.35"
	_, err = y.UpgradeCluster(t.Context(), y.member, "shop", UpgradeRequest{Version: string(release35), Concurrency: new(1)}, Precondition{})
	require.NoError(t, err)
	assert.Equal(t, want, y.storedShop().Spec, "the release goes by the name that the template allows")
	assert.Equal(t, release35, y.storedShop().Target())
}

func TestAnUpgradeNeedsNoApprovalInATeamThatIsOverItsBudget(t *testing.T) {
	y := newYard(t)
	member := y.spender("member", cluster.DefaultTeam, team.Member)
	y.stillShop(member, shopAt("v1.35"))
	y.holdTo(budgetOf("1"))
	_, err := y.UpgradeCluster(t.Context(), member, "shop", UpgradeRequest{Version: "v1.36", Concurrency: new(2)}, Precondition{})
	require.NoError(t, err)
	assert.Equal(t, 2, y.storedShop().Spec.Upgrades.AtOnce())
}

func TestAnApprovedUpgradeGoesToTheReleaseThatWasAskedFor(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, shopAt("v1.35"))
	y.holdTo(budgetOf("1"))
	id := y.askFor(y.admin, shopAt("v1.36")+"pools: [{name: web}]")
	const earlier cluster.Version = "v1.36.4+k3s1"
	y.backdate(id, func(a *ledger.Approval) { a.Version, a.Route = earlier, []cluster.Version{earlier} })
	require.NoError(t, y.Approve(t.Context(), y.admin, id))
	assert.Equal(t, earlier, y.storedShop().Target())
}

func TestAClustersPageLearnsOfUpgradesWithoutAsking(t *testing.T) {
	y := newYard(t)
	y.stillShop(y.admin, shopAt(string(release35)))
	c, err := y.Cluster(t.Context(), y.admin, "shop")
	require.NoError(t, err)
	assert.Empty(t, y.KnownUpgrades(c))
	y.runChore(y.keepChannels)
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		assert.Equal(collect, []Upgrade{{release36, []cluster.Version{release36}}, {release37, []cluster.Version{release36, release37}}}, y.KnownUpgrades(c))
	}, time.Minute, 20*time.Millisecond)
}
