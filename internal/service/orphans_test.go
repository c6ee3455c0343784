package service

import (
	"net/http"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/team"
)

// lot is a yard whose sandbox account someone else works in too.
type lot struct {
	*yard
	token   string
	console *hcloud.Client
}

func newLot(t *testing.T) lot {
	y := newYard(t)
	credentials, err := y.store.Credentials(SandboxAccount)
	require.NoError(t, err)
	return lot{y, credentials.Token, hcloud.NewClient(hcloud.WithEndpoint(y.box.Endpoint()), hcloud.WithToken(credentials.Token),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(10 * time.Millisecond)}))}
}

func labelledWith(id string) map[string]string { return map[string]string{cloud.OwnerLabel: id} }

func (l lot) volume(name string, labels map[string]string) (*hcloud.Volume, string) {
	made, _, err := l.console.Volume.Create(l.t.Context(), hcloud.VolumeCreateOpts{Name: name, Size: 10, Labels: labels, Location: &hcloud.Location{Name: "fsn1"}})
	require.NoError(l.t, err)
	require.NoError(l.t, l.console.Action.WaitFor(l.t.Context(), made.Action))
	return made.Volume, "volume/" + strconv.FormatInt(made.Volume.ID, 10)
}

func (l lot) orphans(account string) map[string]Orphan {
	l.t.Helper()
	var orphans []Orphan
	require.EventuallyWithT(l.t, func(c *assert.CollectT) {
		var err error
		orphans, err = l.Orphans(l.t.Context(), l.admin, account)
		assert.NoError(c, err)
	}, time.Minute, 10*time.Millisecond)
	byName := map[string]Orphan{}
	for _, orphan := range orphans {
		byName[orphan.Name] = orphan
	}
	return byName
}

func TestOrphansCarryTheLabelOfNoClusterInAnyAccount(t *testing.T) {
	l := newLot(t)
	_, err := l.AddAccount(t.Context(), l.admin, NewAccount{Name: "twin", Provider: "hetzner", Token: l.token, Endpoint: l.box.Endpoint()})
	require.NoError(t, err)
	c, err := l.apply(l.admin, "{name: shop, account: sandbox}")
	require.NoError(t, err)
	_, owned := l.volume("owned", labelledWith(c.ID))
	_, unlabelled := l.volume("unlabelled", nil)
	l.volume("stray", labelledWith("elsewhere"))

	for _, account := range []string{SandboxAccount, "twin"} {
		orphans := l.orphans(account)
		require.Len(t, orphans, 1, account)
		stray := orphans["stray"]
		assert.Equal(t, []string{"elsewhere", "fsn1", "", "EUR"}, []string{stray.Owner, stray.Location, stray.Cluster, stray.Currency})
		assert.True(t, stray.Monthly.IsPositive())
	}
	assert.Equal(t, NotFound, kindOf(l.DeleteOrphan(t.Context(), l.admin, "twin", owned, "owned")))
	assert.Equal(t, NotFound, kindOf(l.DeleteOrphan(t.Context(), l.admin, "twin", unlabelled, "unlabelled")))
}

func TestAnOrphanIsDeletedOnlyByAnAdminWhoNamesIt(t *testing.T) {
	l := newLot(t)
	_, key := l.volume("stray", labelledWith("elsewhere"))
	owner := Actor{ID: "owner", Name: "owner", Roles: team.Memberships{cluster.DefaultTeam: team.Owner}}
	_, err := l.Orphans(t.Context(), owner, SandboxAccount)
	assert.Equal(t, Forbidden, kindOf(err))
	assert.Equal(t, Forbidden, kindOf(l.DeleteOrphan(t.Context(), owner, SandboxAccount, key, "stray")))
	assert.Equal(t, []string{"confirm"}, locations(l.DeleteOrphan(t.Context(), l.admin, SandboxAccount, key, "")))
	require.Len(t, l.orphans(SandboxAccount), 1)

	require.NoError(t, l.DeleteOrphan(t.Context(), l.admin, SandboxAccount, key, " stray\r\n"))
	assert.Empty(t, l.box.Hetzner().Project(l.token).Resources())
	trail, err := l.AuditTrail(t.Context(), l.admin, AuditQuery{Action: "orphan.delete"}, "", 10)
	require.NoError(t, err)
	require.Len(t, trail.Entries, 3)
	assert.Equal(t, []bool{false, true, true}, []bool{trail.Entries[0].Refused, trail.Entries[1].Refused, trail.Entries[2].Refused})
	assert.Contains(t, trail.Entries[0].Detail, "k3yard-cluster=elsewhere")
}

func TestAnOrphanIsCheckedAgainBeforeItIsDeleted(t *testing.T) {
	l := newLot(t)
	volume, key := l.volume("stray", labelledWith("elsewhere"))
	require.Empty(t, l.orphans(SandboxAccount)["stray"].Obstacle)
	remove := func() error { return l.DeleteOrphan(t.Context(), l.admin, SandboxAccount, key, "stray") }

	_, _, err := l.console.Volume.Update(t.Context(), volume, hcloud.VolumeUpdateOpts{Name: "precious"})
	require.NoError(t, err)
	assert.Equal(t, []string{"confirm"}, locations(remove()))

	_, _, err = l.console.Volume.ChangeProtection(t.Context(), volume, hcloud.VolumeChangeProtectionOpts{Delete: new(true)})
	require.NoError(t, err)
	require.ErrorContains(t, remove(), "protected")

	_, _, err = l.console.Volume.Update(t.Context(), volume, hcloud.VolumeUpdateOpts{Labels: map[string]string{"now": "theirs"}})
	require.NoError(t, err)
	assert.Equal(t, NotFound, kindOf(remove()))
}

func TestAnOrphanedNetworkIsNotDeletedFromUnderAServer(t *testing.T) {
	l := newLot(t)
	project, err := l.engine.Project(SandboxAccount)
	require.NoError(t, err)
	require.NoError(t, project.Provider().(cloud.Builder).CreateNetwork(t.Context(), cloud.NetworkOrder{
		Order: cloud.Order{Name: "net", Owner: "elsewhere"}, Zone: "eu-central",
		Range: netip.MustParsePrefix("10.0.0.0/16"), Subnets: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")},
	}))
	network, _, err := l.console.Network.GetByName(t.Context(), "net")
	require.NoError(t, err)
	made, _, err := l.console.Server.Create(t.Context(), hcloud.ServerCreateOpts{
		Name: "tenant", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-13"}, Networks: []*hcloud.Network{network},
	})
	require.NoError(t, err)
	require.NoError(t, l.console.Action.WaitFor(t.Context(), made.Action))

	err = l.DeleteOrphan(t.Context(), l.admin, SandboxAccount, l.orphans(SandboxAccount)["net"].Key(), "net")
	assert.Equal(t, Conflict, kindOf(err))
	assert.ErrorContains(t, err, "used by the server tenant")
}

func TestAProjectThatCannotBeListedIsNotSaidToHaveNoOrphans(t *testing.T) {
	l := newLot(t)
	_, key := l.volume("stray", labelledWith("elsewhere"))
	require.Len(t, l.orphans(SandboxAccount), 1)
	require.NoError(t, l.box.Hetzner().Project(l.token).Inject(hetzner.Faults{Requests: []hetzner.RequestFault{
		{Effect: hetzner.Refuse, Method: http.MethodGet, Path: "/v1/servers", Count: -1},
	}}))
	_, err := l.Orphans(t.Context(), l.admin, SandboxAccount)
	assert.Equal(t, Unavailable, kindOf(err))
	_, err = l.RecentOrphans(t.Context(), l.admin, SandboxAccount)
	assert.Equal(t, Unavailable, kindOf(err))
	assert.Equal(t, Unavailable, kindOf(l.DeleteOrphan(t.Context(), l.admin, SandboxAccount, key, "stray")))
}
