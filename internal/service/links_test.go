package service

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/team"
)

func (y *yard) invitation(by Actor, email string) IssuedLink {
	y.t.Helper()
	link, err := y.Invite(y.t.Context(), by, NewInvitation{Email: email, Team: "default", Role: team.Member})
	require.NoError(y.t, err)
	return link
}

func (y *yard) enterBy(link IssuedLink) Actor {
	y.t.Helper()
	session, err := y.UseLink(y.t.Context(), link.Token, otherPassword, here)
	require.NoError(y.t, err)
	actor, err := y.ActorForSession(y.t.Context(), session.Token, here)
	require.NoError(y.t, err)
	return actor
}

func TestAnInvitationMakesOnePersonWithItsRole(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	_, err := y.Invite(ctx, y.admin, NewInvitation{Email: adminEmail, Team: "absent", Role: "boss"})
	assert.Equal(t, []string{"email", "team", "role"}, locations(err))

	link := y.invitation(y.admin, " New@Example.com")
	require.Equal(t, []string{"password"}, locations(second(y.UseLink(ctx, link.Token, "short", here))))
	actor := y.enterBy(link)
	assert.Equal(t, "new@example.com", actor.Name)
	assert.Equal(t, team.Memberships{"default": team.Member}, actor.Roles)
	assert.False(t, actor.Admin)
	assert.Equal(t, errDeadLink, second(y.OpenLink(ctx, link.Token)))
	assert.NotContains(t, y.trailText(), link.Token)
}

func TestLinksThatNoLongerWork(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	revoked := y.invitation(y.admin, "revoked@example.com")
	require.NoError(t, y.RevokeInvitation(ctx, y.admin, revoked.ID))
	replaced, latest := y.invitation(y.admin, "twice@example.com"), y.invitation(y.admin, "twice@example.com")
	former := y.staff("former", "", staffAdmin)
	orphaned := y.invitation(former, "friend@example.com")
	require.NoError(t, y.SetAdmin(ctx, y.admin, former.ID, false))
	expired, err := storeLink(y.store, auth.Link{Purpose: auth.Invite, Email: "late@example.com", Issuer: y.admin.Holder}, -time.Second)
	require.NoError(t, err)

	for _, link := range []IssuedLink{revoked, replaced, orphaned, expired, {}} {
		assert.Equal(t, errDeadLink, second(y.UseLink(ctx, link.Token, otherPassword, here)), link.Email)
	}
	open, err := y.Invitations(ctx, y.admin)
	require.NoError(t, err)
	require.Len(t, open, 1)
	assert.Equal(t, latest.ID, open[0].ID)
}

func TestAnInvitationGivesNoRoleInATeamDeletedSince(t *testing.T) {
	y := newYard(t)
	require.NoError(t, y.store.CreateTeam(&team.Team{Name: "payments", CreatedAt: now()}))
	link, err := y.Invite(t.Context(), y.admin, NewInvitation{Email: "new@example.com", Team: "payments", Role: team.Owner})
	require.NoError(t, err)
	require.NoError(t, y.store.DeleteTeam("payments"))
	assert.Empty(t, y.enterBy(link).Roles)
}

func TestAnAdminsTokenMakesNoLinks(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	issued, err := y.CreateOwnToken(ctx, y.admin, NewToken{Name: "script"})
	require.NoError(t, err)
	token, err := y.ActorForToken(ctx, issued.Secret, here)
	require.NoError(t, err)
	assert.Equal(t, Forbidden, kindOf(second(y.Invite(ctx, token, NewInvitation{Email: "new@example.com", Admin: true}))))
	assert.Equal(t, Forbidden, kindOf(second(y.ResetPassword(ctx, token, y.staff("member", team.Member).ID))))
}

func TestAResetVoidsThePasswordAndItsLinkWorksOnce(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	member := y.staff("member", team.Member)
	browser := y.browserOf(member)
	before, err := y.store.User(member.ID)
	require.NoError(t, err)

	link, err := y.ResetPassword(ctx, y.admin, member.ID)
	require.NoError(t, err)
	assert.False(t, y.stillSignedIn(browser))
	assert.Equal(t, errWrongPassword, second(y.SignIn(ctx, member.Name, adminPassword, here)))
	assert.Equal(t, errUnauthenticated, second(y.startSession(before, here, false)), "a sign-in that was under way")

	var used atomic.Int32
	var racers sync.WaitGroup
	for range 3 {
		racers.Go(func() {
			if _, err := y.UseLink(ctx, link.Token, otherPassword, here); err == nil {
				used.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, used.Load())
	assert.NoError(t, second(y.SignIn(ctx, member.Name, otherPassword, here)))
}

func TestRecoveryLetsAnAdminBackInWhileOtherLinksAreOff(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	member, locked := y.staff("member", team.Member), y.staff("locked", "", staffAdmin, staffSSO)
	require.NoError(t, y.SetDisabled(ctx, y.admin, locked.ID, true))
	invitation := y.invitation(y.admin, "new@example.com")
	y.staff("vouched", "", staffAdmin, staffSSO) // Passwords stay off only while such an admin is left.
	require.NoError(t, y.store.SetSSO(&idp.Settings{Issuer: "https://id.example.com", PasswordsOff: true, Proven: true}))

	assert.Equal(t, errPasswordsOff, second(y.SignIn(ctx, member.Name, adminPassword, here)))
	assert.Equal(t, errPasswordsOff, second(y.UseLink(ctx, invitation.Token, otherPassword, here)))
	assert.Equal(t, Conflict, kindOf(second(y.Invite(ctx, y.admin, NewInvitation{Email: "next@example.com"}))))
	require.ErrorContains(t, second(Recover(y.store, member.Name)), "is not an admin")
	require.ErrorContains(t, second(Recover(y.store, "nobody@example.com")), "nobody has")

	link, err := Recover(y.store, "Locked@example.com")
	require.NoError(t, err)
	assert.True(t, y.enterBy(link).Admin)
	assert.Equal(t, errDeadLink, second(y.OpenLink(ctx, link.Token)))
}
