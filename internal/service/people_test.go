package service

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/team"
)

const otherPassword = "another long password"

// staffHash spares each test the cost of hashing.
var staffHash = sync.OnceValue(func() string { return auth.HashPassword(adminPassword) })

// staff makes name@example.com, with the admin's password and a role in the default team.
func (y *yard) staff(name string, role team.Role, adjust ...func(*auth.User)) Actor {
	y.t.Helper()
	user := &auth.User{ID: name, Email: name + "@example.com", PasswordHash: staffHash(), CreatedAt: now()}
	if role != "" {
		user.SetRole("default", role)
	}
	for _, change := range adjust {
		change(user)
	}
	require.NoError(y.t, y.store.CreateUser(user))
	actor, err := y.resolve(auth.Holder{UserID: name}, here)
	require.NoError(y.t, err)
	return actor
}

func staffAdmin(user *auth.User) { user.Admin = true }

func staffSSO(user *auth.User) {
	user.SSO = &auth.Identity{Issuer: "https://id.example.com", Subject: user.ID, VouchedUntil: now().Add(time.Hour)}
}

func (y *yard) browserOf(actor Actor) string {
	y.t.Helper()
	user, err := y.store.User(actor.ID)
	require.NoError(y.t, err)
	session, err := y.startSession(user, here, false)
	require.NoError(y.t, err)
	return session.Token
}

func (y *yard) stillSignedIn(token string) bool {
	_, err := y.ActorForSession(y.t.Context(), token, here)
	return err == nil
}

// trailOf lists the entries of an action, or all of them, oldest first.
func (y *yard) trailOf(action audit.Action) (entries []audit.Entry) {
	require.NoError(y.t, y.store.WalkAudit(0, func(entry *audit.Entry) bool {
		if action == "" || entry.Action == action {
			entries = append([]audit.Entry{*entry}, entries...)
		}
		return true
	}))
	return entries
}

func (y *yard) trailText() string {
	text, err := json.Marshal(y.trailOf(""))
	require.NoError(y.t, err)
	return string(text)
}

func TestTheLastActiveAdminStays(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	away := y.staff("away", "", staffAdmin)
	require.NoError(t, y.SetDisabled(ctx, y.admin, away.ID, true))

	assert.Equal(t, Conflict, kindOf(y.SetAdmin(ctx, y.admin, y.admin.ID, false)))
	assert.Equal(t, Conflict, kindOf(y.SetDisabled(ctx, y.admin, y.admin.ID, true)))
	assert.Equal(t, Conflict, kindOf(second(y.RemovePerson(ctx, y.admin, y.admin.ID))))

	require.NoError(t, y.SetDisabled(ctx, y.admin, away.ID, false))
	assert.NoError(t, second(y.RemovePerson(ctx, y.admin, y.admin.ID)))
}

func TestAdminsWhoOustEachOtherAtOnceLeaveOne(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	admins := []Actor{y.admin}
	for i := range 5 {
		admins = append(admins, y.staff(fmt.Sprint("admin", i), "", staffAdmin))
	}
	var racers sync.WaitGroup
	for i, actor := range admins {
		next := admins[(i+1)%len(admins)].ID
		racers.Go([]func(){
			func() { _ = y.SetAdmin(ctx, actor, next, false) },
			func() { _ = y.SetDisabled(ctx, actor, next, true) },
			func() { _, _ = y.RemovePerson(ctx, actor, next) },
		}[i%3])
	}
	racers.Wait()

	left := 0
	for _, admin := range admins {
		if actor, err := y.resolve(admin.Holder, here); err == nil && actor.Admin {
			left++
		}
	}
	assert.Equal(t, 1, left)
}

func TestOnlyAdminsManagePeople(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	owner, member := y.staff("owner", team.Owner), y.staff("member", team.Member)
	for i, err := range []error{
		second(y.People(ctx, owner)), second(y.Person(ctx, owner, member.ID)), y.SetAdmin(ctx, owner, owner.ID, true),
		y.SetDisabled(ctx, owner, member.ID, true), second(y.RemovePerson(ctx, owner, member.ID)), second(y.ResetPassword(ctx, owner, member.ID)),
		second(y.Invite(ctx, owner, NewInvitation{Email: "new@example.com"})), second(y.Invitations(ctx, owner)), y.RevokeInvitation(ctx, owner, "any"),
	} {
		assert.Equal(t, Forbidden, kindOf(err), "call %d", i)
	}
}

func TestDisablingEndsSessionsForGood(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	member := y.staff("member", team.Member)
	browser := y.browserOf(member)

	require.NoError(t, y.SetDisabled(ctx, y.admin, member.ID, true))
	assert.Equal(t, errWrongPassword, second(y.SignIn(ctx, member.Name, adminPassword, here)))
	require.NoError(t, y.SetDisabled(ctx, y.admin, member.ID, false))
	assert.False(t, y.stillSignedIn(browser))
	assert.NoError(t, second(y.SignIn(ctx, member.Name, adminPassword, here)))
}

func TestSomeoneWithSingleSignOnHasNoPasswordAndNoRolesToEdit(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	member := y.staff("member", team.Member, staffSSO)

	assert.Equal(t, errWrongPassword, second(y.SignIn(ctx, member.Name, adminPassword, here)))
	assert.Equal(t, Conflict, kindOf(y.ChangePassword(ctx, member, "", adminPassword, otherPassword)))
	assert.Equal(t, Conflict, kindOf(second(y.ResetPassword(ctx, y.admin, member.ID))))
	assert.Equal(t, Conflict, kindOf(y.SetRole(ctx, y.admin, "default", member.ID, team.Owner)))
	assert.Equal(t, Conflict, kindOf(y.SetAdmin(ctx, y.admin, member.ID, true)))

	require.NoError(t, y.SetDisabled(ctx, y.admin, member.ID, true))
	departure, err := y.RemovePerson(ctx, y.admin, member.ID)
	require.NoError(t, err)
	assert.True(t, departure.SSO)
}

func TestRefusedSignInsNameOnlyKnownAccountsAndCannotFloodTheTrail(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	require.Error(t, second(y.SignIn(ctx, "a password in the wrong field", "", here)))
	for range 25 {
		require.Error(t, second(y.SignIn(ctx, adminEmail, "a guess", here)))
	}

	var seen []string
	for _, entry := range y.trailOf("session.sign-in") {
		seen = append(seen, fmt.Sprint(entry.Actor, " ", entry.From, " ", entry.Refused, " ", entry.Detail))
	}
	const known = adminEmail + " " + here
	const wrong = known + " true Wrong password."
	assert.Equal(t, []string{
		known + " false With the set-up link.", "unknown " + here + " true Nobody has that address.",
		wrong, wrong, wrong, wrong, wrong, known + " true Too many attempts.",
	}, seen)
	assert.NotContains(t, y.trailText(), "wrong field")
	assert.NotContains(t, y.trailText(), "a guess")
}

func TestChangingAPasswordTakesTheCurrentOneAndEndsOtherSessions(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	this, other := y.browserOf(y.admin), y.browserOf(y.admin)

	assert.ElementsMatch(t, []string{"current", "password"}, locations(y.ChangePassword(ctx, y.admin, this, "a guess", "short")))
	require.True(t, y.stillSignedIn(other))
	require.NoError(t, y.ChangePassword(ctx, y.admin, this, adminPassword, otherPassword))
	assert.True(t, y.stillSignedIn(this))
	assert.False(t, y.stillSignedIn(other))
	require.NoError(t, second(y.SignIn(ctx, adminEmail, otherPassword, here)))

	for range 5 {
		require.Equal(t, []string{"current"}, locations(y.ChangePassword(ctx, y.admin, this, adminPassword, adminPassword)))
	}
	assert.Equal(t, TooManyAttempts, kindOf(y.ChangePassword(ctx, y.admin, this, otherPassword, adminPassword)))
}

func TestPeopleSeeAndEndOnlyTheirOwnSignIns(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	member := y.staff("member", team.Member)
	older, this := y.browserOf(member), y.browserOf(member)

	signIns, err := y.SignIns(ctx, member, this)
	require.NoError(t, err)
	require.Len(t, signIns, 2)
	assert.Equal(t, []bool{true, false}, []bool{signIns[0].Current, signIns[1].Current})

	assert.Equal(t, NotFound, kindOf(y.EndSignIn(ctx, y.admin, signIns[1].ID)))
	require.NoError(t, y.EndSignIn(ctx, member, signIns[1].ID))
	assert.False(t, y.stillSignedIn(older))
	assert.True(t, y.stillSignedIn(this))
}
