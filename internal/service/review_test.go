package service

import (
	"context"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/team"
)

// restored marks the data as it stands, and returns the reviewer.
func (y *yard) restored() Actor {
	y.t.Helper()
	require.NoError(y.t, y.store.MarkRestored(now().Add(-time.Hour)))
	keys, err := y.ReviewKeys()
	require.NoError(y.t, err)
	actor, err := y.ActorForToken(y.t.Context(), keys.APIToken, here)
	require.NoError(y.t, err)
	return actor
}

func TestAfterARestoreOnlyTheChosenAccessReturns(t *testing.T) {
	y, ctx := newAccessYard(t), t.Context()
	left := y.staff("left", team.Owner)
	session := y.browserOf(y.admin)
	_, kubeconfig := y.personal(y.admin)
	_, directErr := y.IssueKubeconfig(ctx, y.admin, "shop", KubeconfigRequest{Type: Direct})
	kept, keptErr := y.CreateTeamToken(ctx, y.admin, "default", NewToken{Name: "kept", Role: team.Viewer})
	revoked, revokedErr := y.CreateOwnToken(ctx, y.admin, NewToken{Name: "revoked"})
	invitation, invitationErr := y.Invite(ctx, y.admin, NewInvitation{Email: "new@example.com", Admin: true})
	for _, err := range []error{directErr, keptErr, revokedErr, invitationErr} {
		require.NoError(t, err)
	}
	for _, name := range []string{"kept", "removed"} {
		require.NoError(t, y.store.CreateWebhook(&notify.Webhook{ID: name, Name: name, Kinds: []notify.Kind{notify.Ready}}, &notify.Target{}))
	}
	attempts := func() map[string]error {
		return map[string]error{
			"password":      second(y.SignIn(ctx, adminEmail, adminPassword, here)),
			"kept token":    second(y.ActorForToken(ctx, kept.Secret, here)),
			"revoked token": second(y.ActorForToken(ctx, revoked.Secret, here)),
			"session":       second(y.ActorForSession(ctx, session, here)),
			"invitation":    second(y.OpenLink(ctx, invitation.Token)),
			"kubeconfig":    second(y.Admit(ctx, kubeconfig, "shop", here)),
		}
	}
	for way, err := range attempts() {
		require.NoError(t, err, way)
	}

	reviewer := y.restored()
	for way, err := range attempts() {
		require.ErrorIs(t, err, errSuspended, way)
	}
	require.ErrorIs(t, second(y.BeginSSO(ctx, "", here)), errSuspended)
	require.ErrorIs(t, second(y.FinishSSO(ctx, SSOReturn{})), errSuspended)
	require.ErrorIs(t, y.CheckSetupToken(ctx, y.SetupToken()), errSuspended)
	assert.Equal(t, Unauthenticated, kindOf(second(y.Clusters(ctx, reviewer))))

	choice := AccessChoice{People: []string{y.admin.ID}, Tokens: []string{kept.ID}, Webhooks: []string{"kept"}}
	require.NoError(t, second(y.ReopenAccess(ctx, reviewer, choice)))
	for way, err := range attempts() {
		assert.Equal(t, way == "password" || way == "kept token", err == nil, "%s: %v", way, err)
	}
	assert.Equal(t, Unauthenticated, kindOf(second(y.resolve(left.Holder, here))))
	hooks, err := y.store.Webhooks()
	require.NoError(t, err)
	require.Len(t, hooks, 1)
	require.NoError(t, y.store.Enqueue(notify.Event{Kind: notify.Ready}), "the kept webhook should still have its queue")
	assert.Equal(t, "+person admin@example.com\n-person left@example.com\n-token admin@example.com revoked\n+token default kept\n+webhook kept\n-webhook removed\n",
		y.trailOf(reviewAccess)[0].Diff)
	assert.Equal(t, Conflict, kindOf(second(y.ReopenAccess(ctx, y.admin, choice))))

	// The cluster waits on, for an admin who has signed in.
	assert.Equal(t, Conflict, kindOf(y.DeleteCluster(ctx, y.admin, "shop", cluster.KeepVolumes)))
	assert.Equal(t, Conflict, kindOf(second(y.IssueKubeconfig(ctx, y.admin, "shop", KubeconfigRequest{Type: Direct}))))
	assert.Equal(t, Forbidden, kindOf(y.ResumeRestored(ctx, y.staff("owner", team.Owner), "shop", Resumption{})))
	assert.Equal(t, []string{"sshKeys"}, locations(y.ResumeRestored(ctx, y.admin, "shop", Resumption{SSHKeys: []string{"SHA256:mistyped"}})))
	review, err := y.RestoreReview(ctx, y.admin)
	require.NoError(t, err)
	require.Equal(t, plan.Matches, review.Clusters[0].Outcome, "%v", review.Clusters[0].Differences)
	require.NoError(t, y.ResumeRestored(ctx, y.admin, "shop", Resumption{}))
	y.awaitShop(func(c *cluster.Cluster) bool {
		return !c.Unreviewed && c.Status.Phase == cluster.Ready && len(c.Grants) == 0
	})
}

func TestNobodyIsLockedOutByTheReview(t *testing.T) {
	t.Parallel()
	y, ctx := newYard(t), t.Context()
	member, remote := y.staff("member", team.Member), y.staff("remote", "", staffAdmin, staffSSO)
	reviewer := y.restored()
	for _, choice := range []AccessChoice{{}, {People: []string{member.ID}}, {People: []string{remote.ID}}, {Admin: "no address"}} {
		assert.Equal(t, []string{"admin"}, locations(second(y.ReopenAccess(ctx, reviewer, choice))), "%+v", choice)
	}
	assert.Equal(t, []string{"tokens"}, locations(second(y.ReopenAccess(ctx, reviewer, AccessChoice{Admin: adminEmail, Tokens: []string{"mistyped"}}))))

	link, err := y.ReopenAccess(ctx, reviewer, AccessChoice{Admin: "Successor@example.com"})
	require.NoError(t, err)
	session, err := y.UseLink(ctx, link.Token, "another long password", here)
	require.NoError(t, err)
	successor, err := y.ActorForSession(ctx, session.Token, here)
	require.NoError(t, err)
	assert.True(t, successor.Admin)
	require.ErrorIs(t, second(y.SignIn(ctx, adminEmail, adminPassword, here)), errWrongPassword)
}

func TestTheReviewsLinkWorksOnceAndItsKeysEndWithTheSuspension(t *testing.T) {
	t.Parallel()
	y, ctx := newYard(t), t.Context()
	require.ErrorIs(t, y.CheckReviewLink(ctx, ""), errDeadReviewLink)
	reviewer := y.restored()
	keys, err := y.ReviewKeys()
	require.NoError(t, err)
	_, admitted := y.ReviewerForSession(ctx, "", here)
	assert.False(t, admitted)
	require.ErrorIs(t, second(y.UseReviewLink(ctx, keys.APIToken, here)), errDeadReviewLink)
	secret, err := y.UseReviewLink(ctx, keys.LinkToken, here)
	require.NoError(t, err)
	require.ErrorIs(t, second(y.UseReviewLink(ctx, keys.LinkToken, here)), errDeadReviewLink)
	_, admitted = y.ReviewerForSession(ctx, secret, here)
	assert.True(t, admitted)

	require.NoError(t, second(y.ReopenAccess(ctx, reviewer, AccessChoice{People: []string{y.admin.ID}})))
	_, admitted = y.ReviewerForSession(ctx, secret, here)
	assert.False(t, admitted)
	assert.Equal(t, Unauthenticated, kindOf(second(y.ActorForToken(ctx, keys.APIToken, here))))
}

func TestChoresWaitForTheReviewAndExpiryForEachCluster(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	reviewer := y.restored()
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.False(t, y.awaitReview(brief))
	released := make(chan bool)
	go func() { released <- y.awaitReview(t.Context()) }()
	require.NoError(t, second(y.ReopenAccess(t.Context(), reviewer, AccessChoice{People: []string{y.admin.ID}})))
	assert.True(t, <-released)

	long := now().Add(-24 * time.Hour)
	c := cluster.Cluster{Expiry: cluster.Expiry{At: now(), WarnAt: long, WarnedAt: long}, Status: cluster.Status{Phase: cluster.Blocked}}
	require.Equal(t, cluster.ExpiryDelete, c.NextExpiryStep(now(), long))
	c.Unreviewed = true
	assert.Equal(t, cluster.ExpiryWait, c.NextExpiryStep(now(), long))
	_, news := phaseNews(&c)
	assert.Empty(t, news)
}

func TestAClusterThatTheBackupDoesNotKnowIsNotDeletedWhileItRuns(t *testing.T) {
	t.Parallel()
	l, ctx := newLot(t), t.Context()
	made, _, err := l.console.Server.Create(ctx, hcloud.ServerCreateOpts{
		Name: "later", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-13"}, Labels: labelledWith("later"),
	})
	require.NoError(t, err)
	require.NoError(t, l.console.Action.WaitFor(ctx, append(made.NextActions, made.Action)...))
	_, key := l.volume("data", labelledWith("later"))
	require.Empty(t, l.orphans(SandboxAccount)["later"].Obstacle)

	l.restored()
	assert.Contains(t, l.orphans(SandboxAccount)["later"].Obstacle, "the restored backup does not know")
	assert.Equal(t, Conflict, kindOf(l.DeleteOrphan(ctx, l.admin, SandboxAccount, key, "data")))

	off, _, err := l.console.Server.Poweroff(ctx, made.Server)
	require.NoError(t, err)
	require.NoError(t, l.console.Action.WaitFor(ctx, off))
	require.NoError(t, l.DeleteOrphan(ctx, l.admin, SandboxAccount, key, "data"))
}
