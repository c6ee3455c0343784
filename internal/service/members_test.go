package service

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

func TestOwnersManageTheirTeamsMembers(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	owner, viewer, outsider := y.staff("owner", team.Owner), y.staff("viewer", team.Viewer), y.staff("outsider", "")

	assert.Equal(t, NotFound, kindOf(second(y.Members(ctx, outsider, "default"))))
	assert.Equal(t, NotFound, kindOf(second(y.RemoveMember(ctx, outsider, "default", viewer.ID))))
	assert.Equal(t, Forbidden, kindOf(y.SetRole(ctx, viewer, "default", viewer.ID, team.Owner)))
	assert.Equal(t, NotFound, kindOf(y.SetRole(ctx, owner, "default", outsider.ID, team.Member)), "an owner adds by address only")
	assert.Equal(t, []string{"email", "role"}, locations(second(y.AddMember(ctx, owner, "default", "outsider@", "boss"))))

	require.NoError(t, second(y.AddMember(ctx, owner, "default", "Outsider@example.com", team.Viewer)))
	require.NoError(t, y.SetRole(ctx, owner, "default", outsider.ID, team.Member))
	members, err := y.Members(ctx, viewer, "default")
	require.NoError(t, err)
	assert.Equal(t, []Member{
		{ID: "outsider", Email: outsider.Name, Role: team.Member}, {ID: "owner", Email: owner.Name, Role: team.Owner}, {ID: "viewer", Email: viewer.Name, Role: team.Viewer},
	}, members)
}

func newPersonalKey(t *testing.T) string {
	public, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	key, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// awaitRootKeys waits for shop to be ready, with just these keys beside k3yard's own on both nodes.
func (y *yard) awaitRootKeys(keys []string) {
	y.t.Helper()
	require.EventuallyWithT(y.t, func(t *assert.CollectT) {
		c, err := y.store.Cluster("shop")
		require.NoError(t, err)
		require.Equal(t, cluster.Ready, c.Status.Phase)
		require.Len(t, c.Nodes, 2)
		for _, n := range c.Nodes {
			file, err := y.box.Machines().ReadFile(n.Name, "/root/.ssh/authorized_keys")
			require.NoError(t, err)
			assert.Equal(t, keys, strings.Split(strings.TrimSpace(string(file)), "\n")[1:], n.Name)
		}
	}, 2*time.Minute, 50*time.Millisecond)
}

func TestKeysLeaveTheNodesWithThoseWhoAddedThem(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	creator, demoted, disabled := y.staff("creator", team.Owner), y.staff("demoted", team.Owner), y.staff("disabled", team.Owner)
	unmade, removed := y.staff("unmade", team.Member, staffAdmin), y.staff("removed", team.Owner)
	var keys []string
	for _, actor := range []Actor{creator, demoted, disabled, unmade, removed, y.admin} {
		keys = append(keys, newPersonalKey(t))
		_, err := y.apply(actor, fmt.Sprintf("{name: shop, account: sandbox, controlPlane: {count: 1}, pools: [{name: web, count: 1}], sshKeys: [%s]}", strings.Join(keys, ", ")))
		require.NoError(t, err)
	}
	y.awaitRootKeys(keys)

	departure, err := y.RemoveMember(ctx, y.admin, "default", creator.ID)
	require.NoError(t, err)
	assert.Equal(t, []auth.Handover{{Cluster: "shop", Team: "default", Passed: true, SSHKeys: 1}}, departure.Clusters)
	y.awaitRootKeys(keys[1:])

	require.NoError(t, y.SetRole(ctx, y.admin, "default", demoted.ID, team.Member))
	require.NoError(t, y.SetDisabled(ctx, y.admin, disabled.ID, true))
	require.NoError(t, y.SetAdmin(ctx, y.admin, unmade.ID, false))
	require.NoError(t, second(y.RemovePerson(ctx, y.admin, removed.ID)))
	y.awaitRootKeys(keys[5:])
	c, err := y.store.Cluster("shop")
	require.NoError(t, err)
	assert.Empty(t, c.OwnerID)
	assert.Equal(t, keys[5:], c.Spec.SSHKeys)
}

// restingCluster stores a paused cluster, for which nothing is built.
func (y *yard) restingCluster(spec string, owner Actor, grants ...cluster.Grant) {
	y.t.Helper()
	doc := y.parse(spec)
	c := &cluster.Cluster{ID: cluster.RandomName(cluster.IDLength), Spec: doc.Spec.WithDefaults(), OwnerID: owner.ID, Paused: true, Grants: grants}
	secrets, err := pki.NewSecrets(c.Name())
	require.NoError(y.t, err)
	require.NoError(y.t, y.store.CreateClusters(store.NewCluster{Record: c, Secrets: secrets}))
}

func toRotate(d Departure, err error) []string {
	if err != nil {
		return []string{err.Error()}
	}
	var secrets []string
	for _, e := range d.Rotate {
		secrets = append(secrets, string(e.Kind)+" "+e.Name)
	}
	return secrets
}

func TestWhatToRotateFollowsFromTheHighestRoleHeld(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	viewer, member, owner := y.staff("viewer", team.Viewer), y.staff("member", team.Member), y.staff("owner", team.Owner)
	require.NoError(t, y.store.CreateTeam(&team.Team{Name: "payments"}))
	y.restingCluster("{name: shop, account: sandbox}", member, cluster.Grant{UserID: owner.ID, Expires: now().Add(time.Hour)})
	y.restingCluster("{name: bare, account: sandbox, addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}}", member)
	y.restingCluster("{name: ledger, account: sandbox, team: payments}", y.admin)
	require.NoError(t, second(y.CreateTeamToken(ctx, owner, "default", NewToken{Name: "deploy", Role: team.Member})))
	require.NoError(t, second(y.CreateTeamToken(ctx, y.admin, "default", NewToken{Name: "backup", Role: team.Member})))
	require.NoError(t, y.SetRole(ctx, y.admin, "default", owner.ID, team.Viewer))

	assert.Empty(t, toRotate(y.RemoveMember(ctx, y.admin, "default", viewer.ID)))
	assert.Equal(t, []string{"join-tokens bare", "cluster-secrets bare", "namespace-secrets shop"}, toRotate(y.RemoveMember(ctx, y.admin, "default", member.ID)))
	assert.Equal(t, []string{
		"cloud-token sandbox", "join-tokens bare", "join-tokens shop", "cluster-secrets bare", "cluster-secrets shop", "direct-kubeconfig shop", "team-token deploy",
	}, toRotate(y.RemoveMember(ctx, y.admin, "default", owner.ID)))
}

func TestRemovingSomeoneEndsTheirCredentialsAndShowsOwnersOnlyTheirPart(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	leaver, owner := y.staff("leaver", team.Member, staffAdmin), y.staff("owner", team.Owner)
	require.NoError(t, y.store.CreateTeam(&team.Team{Name: "payments"}))
	stranger := y.staff("stranger", "", func(user *auth.User) { user.SetRole("payments", team.Owner) })
	y.restingCluster("{name: ledger, account: sandbox, team: payments}", leaver)
	browser := y.browserOf(leaver)
	token, err := y.CreateOwnToken(ctx, leaver, NewToken{Name: "laptop"})
	require.NoError(t, err)
	for _, name := range []string{"kept", "replaced"} {
		y.record(leaver, audit.Entry{Action: "account.add", Target: name})
		y.record(leaver, audit.Entry{Action: "webhook.add", Target: name})
	}
	y.record(y.admin, audit.Entry{Action: "account.replace-token", Target: "replaced"})
	y.record(leaver, audit.Entry{Action: "webhook.remove", Target: "replaced"})

	departure, err := y.RemovePerson(ctx, y.admin, leaver.ID)
	require.NoError(t, err)
	assert.False(t, y.stillSignedIn(browser))
	require.Error(t, second(y.store.APITokenByID(token.ID)))
	assert.Equal(t, []string{"cloud-token kept", "cloud-token sandbox", "join-tokens ledger", "cluster-secrets ledger", "webhook-secret kept"},
		toRotate(y.Departure(ctx, y.admin, departure.ID)))

	part, err := y.Departure(ctx, owner, departure.ID)
	require.NoError(t, err)
	assert.Empty(t, part.Rotate)
	assert.Empty(t, part.Clusters)
	assert.Equal(t, NotFound, kindOf(second(y.Departure(ctx, stranger, departure.ID))))
}
