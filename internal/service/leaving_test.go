package service

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

func TestATeamTokenEndsWithTheRightsOfItsCreator(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	kept := y.bearing(y.CreateTeamToken(ctx, y.admin, "default", NewToken{Name: "kept", Role: team.Owner}))
	for name, leave := range map[string]func(id string) error{
		"removed":  func(id string) error { return second(y.RemoveMember(ctx, y.admin, "default", id)) },
		"deleted":  func(id string) error { return second(y.RemovePerson(ctx, y.admin, id)) },
		"disabled": func(id string) error { return y.SetDisabled(ctx, y.admin, id, true) },
		"demoted":  func(id string) error { return y.SetRole(ctx, y.admin, "default", id, team.Member) },
		"lapsed": func(id string) error {
			return second(y.store.UpdateUser(id, func(user *auth.User) error { user.SSO = &auth.Identity{}; return nil }))
		},
	} {
		owner := y.staff(name, team.Owner)
		issued, err := y.CreateTeamToken(ctx, owner, "default", NewToken{Name: name, Role: team.Owner})
		child := y.bearing(y.CreateTeamToken(ctx, y.bearing(issued, err), "default", NewToken{Name: name + "-child", Role: team.Viewer}))
		require.NoError(t, leave(owner.ID))
		assert.Equal(t, errUnauthenticated, second(y.ActorForToken(ctx, issued.Secret, here)), name)
		assert.False(t, y.stillCounts(child), name)
	}
	assert.True(t, y.stillCounts(kept))
	listed, err := y.TeamTokens(ctx, y.admin, "default")
	require.NoError(t, err)
	require.Len(t, listed, 11)
	for _, token := range listed {
		assert.Equal(t, token.Name != "kept", token.Ended, token.Name)
	}
}

func TestRemovingSomeoneDeletesTheTokensThatTheirTokensMade(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	owner := y.staff("owner", team.Owner)
	laptop := y.bearing(y.CreateOwnToken(ctx, owner, NewToken{Name: "laptop"}))
	child := y.bearing(y.CreateTeamToken(ctx, laptop, "default", NewToken{Name: "ci", Role: team.Member}))

	assert.Equal(t, []string{"team-token ci"}, toRotate(y.RemovePerson(ctx, y.admin, owner.ID)))
	assert.ErrorIs(t, second(y.store.APITokenByID(child.ID)), store.ErrNotFound)
}

// addKey puts a new SSH key into the spec of a resting cluster, as if the actor had added it.
func (y *yard) addKey(name string, by Actor, comment string) string {
	y.t.Helper()
	key := newPersonalKey(y.t) + " " + comment
	_, _, err := y.store.UpdateCluster(name, func(c *cluster.Cluster) error {
		c.Spec.SSHKeys = append(c.Spec.SSHKeys, key)
		c.NoteKeyOwner(by.ID)
		return nil
	})
	require.NoError(y.t, err)
	return key
}

func TestSomeoneWhomTheProviderRefusesLosesTheirSSHKeys(t *testing.T) {
	y := newSSOYard(t)
	y.restingCluster("{name: till, account: sandbox, team: shop}", y.admin)
	keys := []string{y.addKey("till", y.arrive("moved", "leads"), "moved"), y.addKey("till", y.arrive("dropped", "leads"), "dropped")}
	inSpec := func() []string {
		c, err := y.store.Cluster("till")
		require.NoError(t, err)
		return c.Spec.SSHKeys
	}

	y.provider.alter(func() { y.provider.down = true })
	require.Error(t, y.renew())
	assert.Equal(t, keys, inSpec(), "an outage")

	y.provider.alter(func() { y.provider.down = false })
	y.provider.knows("moved", "leads", claimSet{"email": "moved@example.org"})
	require.NoError(t, y.renew())
	assert.Equal(t, keys[1:], inSpec())

	y.provider.alter(func() { clear(y.provider.grants) })
	require.NoError(t, y.renew())
	assert.Empty(t, inSpec())

	kept := y.addKey("till", y.arrive("stranded", "leads"), "stranded")
	require.NoError(t, y.RemoveSSO(t.Context(), y.admin))
	assert.Equal(t, []string{kept}, inSpec(), "switching single sign-on off refuses nobody")
}

func TestALeaversKeysLeaveTheNodesOfAPausedCluster(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	leaver, key := y.staff("leaver", team.Owner), newPersonalKey(t)
	_, err := y.apply(leaver, fmt.Sprintf("{name: shop, account: sandbox, controlPlane: {count: 1}, pools: [{name: web, count: 1}], sshKeys: [%s]}", key))
	require.NoError(t, err)
	await := func(paused, present bool) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			c, err := y.store.Cluster("shop")
			require.NoError(t, err)
			require.Equal(t, paused, c.Paused)
			require.True(t, paused || c.Status.Phase == cluster.Ready)
			require.Len(t, c.Nodes, 2)
			for _, n := range c.Nodes {
				file, err := y.box.Machines().ReadFile(n.Name, "/root/.ssh/authorized_keys")
				require.NoError(t, err)
				assert.Equal(t, present, strings.Contains(string(file), key), n.Name)
				assert.Equal(t, c.Spec.KeysDigest(), n.KeysDigest, n.Name)
			}
		}, time.Minute, 50*time.Millisecond)
	}
	await(false, true)
	require.NoError(t, y.PauseCluster(ctx, leaver, "shop"))

	require.NoError(t, second(y.RemoveMember(ctx, y.admin, "default", leaver.ID)))
	await(true, false)
}

func TestSomeoneWithSingleSignOnLeavesATeamOnlyThroughTheirGroups(t *testing.T) {
	y := newSSOYard(t)
	lead, dev := y.arrive("lead", "leads"), y.arrive("dev", "devs")
	_, err := y.RemoveMember(t.Context(), lead, "shop", dev.ID)
	assert.Equal(t, Conflict, kindOf(err))
	assert.Equal(t, y.SetRole(t.Context(), lead, "shop", dev.ID, team.Viewer), err)
	assert.Equal(t, team.Member, y.stored(dev).Roles["shop"])
}

func TestAResetEndsAPITokensAndPersonalKubeconfigs(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	y.restingCluster("{name: shop, account: sandbox}", y.admin)
	member := y.staff("member", team.Member)
	tokens := map[string]Actor{}
	for _, actor := range []Actor{member, y.admin} {
		tokens[actor.ID] = y.bearing(y.CreateOwnToken(ctx, actor, NewToken{Name: "laptop"}))
		require.NoError(t, second(y.IssueKubeconfigForAll(ctx, actor, 0)))
	}

	require.NoError(t, second(y.ResetPassword(ctx, y.admin, member.ID)))
	assert.False(t, y.stillCounts(tokens[member.ID]))
	assert.True(t, y.stillCounts(tokens[y.admin.ID]))
	held, err := y.store.Kubeconfigs()
	require.NoError(t, err)
	require.Len(t, held, 1)
	assert.Equal(t, y.admin.Holder, held[0].Holder)
}

func TestSwitchingPasswordsOffEndsTheirSessionsButNotARecovery(t *testing.T) {
	y, ctx := newSSOYard(t), t.Context()
	member := y.staff("member", team.Member)
	withPassword, withSSO := y.browserOf(member), y.browserOf(y.arrive("chief", "ops"))
	y.request.PasswordsOff = true
	require.NoError(t, y.save())
	assert.False(t, y.stillSignedIn(withPassword))
	assert.False(t, y.stillSignedIn(y.browserOf(member)), "a sign-in that was under way")
	assert.True(t, y.stillSignedIn(withSSO))

	link, err := Recover(y.store, adminEmail)
	require.NoError(t, err)
	recovered, err := y.UseLink(ctx, link.Token, otherPassword, here)
	require.NoError(t, err)
	assert.True(t, y.stillSignedIn(recovered.Token))

	y.request.PasswordsOff = false
	require.NoError(t, y.save())
	assert.False(t, y.stillSignedIn(withPassword), "it does not come back")
}

func TestTheRotationListNamesTheSSHKeysThatRemain(t *testing.T) {
	y := newYard(t)
	leaver := y.staff("leaver", team.Viewer)
	y.restingCluster("{name: shop, account: sandbox}", y.admin)
	y.addKey("shop", leaver, "dropped")
	key := y.addKey("shop", y.admin, "work laptop")

	departure, err := y.RemoveMember(t.Context(), y.admin, "default", leaver.ID)
	require.NoError(t, err)
	why := "Someone else may have added a key of theirs: …" + key[len(key)-len("123456789012 work laptop"):] + "."
	assert.Contains(t, departure.Rotate, auth.Exposure{Kind: auth.SSHKeys, Name: "shop", Team: "default", Why: why})
}

func TestAnAdminWhoLosesTheirOnlyGroupGetsADeparture(t *testing.T) {
	y := newSSOYard(t)
	chief := y.arrive("chief", "ops")
	y.restingCluster("{name: till, account: sandbox, team: shop}", chief)
	y.record(chief, audit.Entry{Action: "webhook.add", Target: "chat"})
	y.provider.knows("chief", "", nil)
	require.NoError(t, y.renew())
	require.NoError(t, y.renew())

	departures, err := y.Departures(t.Context(), y.admin)
	require.NoError(t, err)
	require.Len(t, departures, 1)
	assert.Equal(t, []auth.Handover{{Cluster: "till", Team: "shop", Passed: true}}, departures[0].Clusters)
	assert.Equal(t, []string{"cloud-token sandbox", "join-tokens till", "cluster-secrets till", "webhook-secret chat"}, toRotate(departures[0], nil))
}
