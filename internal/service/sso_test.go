package service

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/idp"
	"github.com/k3yard/k3yard/internal/team"
)

// ssoYard is a yard with single sign-on set up.
type ssoYard struct {
	*yard
	provider *issuer
	request  SSORequest
}

func newSSOYard(t *testing.T) *ssoYard {
	t.Helper()
	y := &ssoYard{yard: newYard(t), provider: startIssuer(t)}
	require.NoError(t, y.store.CreateTeam(&team.Team{Name: "shop"}))
	y.request = SSORequest{
		Issuer: y.provider.URL, ClientID: ssoClientID, ClientSecret: ssoClientSecret, PublicURL: "https://k3yard.example.com/", Domains: []string{"Example.com"},
		Mappings: []idp.Mapping{
			{Group: "ops", Admin: true}, {Group: "leads", Team: "shop", Role: team.Owner},
			{Group: "devs", Team: "shop", Role: team.Member}, {Group: "staff", Team: "default", Role: team.Viewer},
		},
	}
	require.NoError(t, y.save())
	return y
}

func (y *ssoYard) save() error {
	_, err := y.SetSSO(y.t.Context(), y.admin, y.request)
	return err
}

func (y *ssoYard) visit(subject string) SSOReturn {
	y.t.Helper()
	start, err := y.BeginSSO(y.t.Context(), "/clusters", here)
	require.NoError(y.t, err)
	return y.provider.authorize(y.t, start, subject)
}

func (y *ssoYard) finish(back SSOReturn) (Actor, error) {
	session, err := y.FinishSSO(y.t.Context(), back)
	if err != nil {
		return Actor{}, err
	}
	return y.ActorForSession(y.t.Context(), session.Token, here)
}

func (y *ssoYard) arrive(subject, groups string) Actor {
	y.t.Helper()
	y.provider.knows(subject, groups, nil)
	actor, err := y.finish(y.visit(subject))
	require.NoError(y.t, err)
	return actor
}

func (y *ssoYard) connect(actor Actor, subject string) (Actor, error) {
	y.t.Helper()
	start, err := y.ConnectSSO(y.t.Context(), actor, "")
	require.NoError(y.t, err)
	back := y.provider.authorize(y.t, start, subject)
	back.Actor = actor
	return y.finish(back)
}

func (y *ssoYard) renew() error {
	settings, err := y.store.SSO()
	require.NoError(y.t, err)
	return y.renewVouching(y.t.Context(), settings)
}

func (y *ssoYard) stored(actor Actor) *auth.User {
	y.t.Helper()
	user, err := y.store.User(actor.ID)
	require.NoError(y.t, err)
	return user
}

func TestSSOSettingsAreCheckedAndKeepTheirSecret(t *testing.T) {
	y := newSSOYard(t)
	_, err := y.SetSSO(t.Context(), y.admin, SSORequest{
		Issuer: y.provider.URL + "/other", PublicURL: "https://example.com/below", Domains: []string{"*"}, Scopes: []string{"email"}, VouchFor: "31d",
		Mappings: []idp.Mapping{{Admin: true}, {Group: "a", Team: "absent", Role: team.Owner}, {Group: "b"}}, PasswordsOff: true,
	})
	assert.ElementsMatch(t, []string{
		"issuer", "clientID", "clientSecret", "publicURL", "domains", "scopes", "vouchFor",
		"mappings[0].group", "mappings[1].team", "mappings[2].role", "passwordSignIn",
	}, locations(err))

	y.request.ClientSecret = ""
	require.NoError(t, y.save())
	owner := y.arrive("owner", "devs leads other")
	assert.Equal(t, team.Memberships{"shop": team.Owner}, owner.Roles)
	shown, err := y.SSOSettings(t.Context(), y.admin)
	require.NoError(t, err)
	assert.Empty(t, shown.ClientSecret)

	_, err = y.SetSSO(t.Context(), owner, y.request)
	assert.Equal(t, Forbidden, kindOf(err))
	require.NoError(t, y.RemoveSSO(t.Context(), y.admin))
	assert.False(t, y.stillCounts(owner))
}

func TestSSORefusesWhatItCannotTrust(t *testing.T) {
	y := newSSOYard(t)
	for name, c := range map[string]struct {
		claims claimSet
		tamper func(*SSOReturn)
		want   string
	}{
		"unverified email":  {claims: claimSet{"email_verified": false}, want: "has not verified"},
		"no word on that":   {claims: claimSet{"email_verified": nil}, want: "has not verified"},
		"wrong domain":      {claims: claimSet{"email": "dev@notexample.com"}, want: "is not allowed"},
		"subdomain":         {claims: claimSet{"email": "dev@mail.example.com"}, want: "is not allowed"},
		"no mapped group":   {claims: claimSet{"groups": []string{"sales"}}, want: "None of the groups"},
		"wrong nonce":       {claims: claimSet{"nonce": "another"}, want: "could not be confirmed"},
		"wrong audience":    {claims: claimSet{"aud": "another"}, want: "could not be confirmed"},
		"expired token":     {claims: claimSet{"exp": 1}, want: "could not be confirmed"},
		"a password's mail": {claims: claimSet{"email": adminEmail}, want: "Sign in with its password"},
		"wrong state":       {tamper: func(b *SSOReturn) { b.State += "x" }, want: "Start again"},
		"another browser":   {tamper: func(b *SSOReturn) { b.Browser = "" }, want: "another browser"},
		"another's code":    {tamper: func(b *SSOReturn) { b.Code = y.visit("dev").Code }, want: "could not be confirmed"},
		"declined":          {tamper: func(b *SSOReturn) { b.Error = "access_denied" }, want: "access_denied"},
	} {
		y.provider.knows("dev", "devs", c.claims)
		back := y.visit("dev")
		if c.tamper != nil {
			c.tamper(&back)
		}
		_, err := y.finish(back)
		require.ErrorContains(t, err, c.want, name)
	}
	everyone, err := y.store.Users()
	require.NoError(t, err)
	assert.Len(t, everyone, 1)

	y.provider.knows("dev", "devs", nil)
	back := y.visit("dev")
	_, err = y.finish(back)
	require.NoError(t, err)
	_, err = y.finish(back)
	assert.ErrorContains(t, err, "used up")
}

func TestSSOKnowsPeopleBySubject(t *testing.T) {
	y := newSSOYard(t)
	dev := y.arrive("dev", "devs")
	y.provider.knows("successor", "devs", claimSet{"email": dev.Name})
	_, err := y.finish(y.visit("successor"))
	assert.Equal(t, Conflict, kindOf(err))

	y.provider.knows("dev", "devs", claimSet{"email": "Renamed@example.com"})
	renamed, err := y.finish(y.visit("dev"))
	require.NoError(t, err)
	assert.Equal(t, dev.ID, renamed.ID)
	assert.Equal(t, "renamed@example.com", renamed.Name)

	_, err = y.connect(y.admin, "dev")
	require.ErrorContains(t, err, "another account")
	y.provider.knows("stranger", "ops", nil)
	_, err = y.connect(y.admin, "stranger")
	require.ErrorContains(t, err, "not this account's address")

	_, err = y.store.UpdateUser(dev.ID, func(user *auth.User) error { user.Disabled = true; return nil })
	require.NoError(t, err)
	_, err = y.finish(y.visit("dev"))
	assert.ErrorContains(t, err, "disabled")
}

func TestRenewalFollowsGroupsOutagesAndRefusals(t *testing.T) {
	y := newSSOYard(t)
	dev := y.arrive("dev", "devs staff")
	token := y.bearing(y.CreateOwnToken(t.Context(), dev, NewToken{Name: "laptop"}))
	until := y.stored(dev).SSO.VouchedUntil

	y.provider.alter(func() { y.provider.down = true })
	require.Error(t, y.renew())
	assert.Equal(t, until, y.stored(dev).SSO.VouchedUntil, "an outage neither ends nor renews the word")

	y.provider.alter(func() { y.provider.down = false })
	y.provider.knows("dev", "staff", nil)
	require.NoError(t, y.renew())
	require.NoError(t, y.renew())
	assert.True(t, y.stored(dev).SSO.VouchedUntil.After(until), "the rotated refresh token was kept")
	assert.Equal(t, team.Memberships{"default": team.Viewer}, y.stored(dev).Roles)
	departures, err := y.Departures(t.Context(), y.admin)
	require.NoError(t, err)
	require.Len(t, departures, 1)
	assert.Equal(t, []string{"shop"}, departures[0].Teams)

	y.provider.alter(func() { clear(y.provider.grants) })
	require.NoError(t, y.renew())
	assert.False(t, y.stillCounts(dev))
	assert.False(t, y.stillCounts(token))
	require.NoError(t, y.save())
	assert.False(t, y.stillCounts(dev), "saving the settings vouches for nobody")

	y.arrive("dev", "staff")
	assert.True(t, y.stillCounts(token))
	y.provider.knows("dev", "", nil)
	require.NoError(t, y.renew())
	assert.False(t, y.stillCounts(token))
	assert.Empty(t, y.stored(dev).Roles)
}

func TestStreamsAreToldWhenTheProvidersWordRunsOut(t *testing.T) {
	y := newSSOYard(t)
	dev := y.arrive("dev", "devs")
	changed, cancel := y.broker.Subscribe(accessTopic)
	defer cancel()
	since := now()
	_, err := y.store.UpdateUser(dev.ID, func(user *auth.User) error { user.SSO.VouchedUntil = since.Add(20 * time.Millisecond); return nil })
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	go func() { <-changed; stop() }()
	y.watchLapses(ctx, since)
	assert.False(t, y.stillCounts(dev))
}

func TestLastAdminSurvivesSSOSettings(t *testing.T) {
	y := newSSOYard(t)
	y.request.PasswordsOff = true
	y.arrive("dev", "devs")
	assert.Equal(t, []string{"passwordSignIn"}, locations(y.save()), "no admin has come through yet")

	y.provider.knows("admin", "devs", nil)
	_, err := y.connect(y.admin, "admin")
	require.ErrorContains(t, err, "last admin")
	y.provider.knows("admin", "ops", nil)
	connected, err := y.connect(y.admin, "admin")
	require.NoError(t, err)
	assert.Equal(t, y.admin.ID, connected.ID)
	assert.Empty(t, y.stored(connected).PasswordHash)

	require.NoError(t, y.save())
	on, err := y.PasswordSignIn(t.Context())
	require.NoError(t, err)
	assert.False(t, on)

	assert.Equal(t, Conflict, kindOf(y.RemoveSSO(t.Context(), y.admin)))
	y.request.Domains = []string{"example.org"}
	assert.Equal(t, Conflict, kindOf(y.save()))
	y.request.Domains, y.request.Mappings[0].Group = []string{"example.com"}, "root"
	assert.Equal(t, Conflict, kindOf(y.save()))
	y.request.Mappings[0].Group, y.request.GroupsClaim = "ops", "roles"
	assert.Equal(t, Conflict, kindOf(y.save()))

	y.provider.knows("admin", "devs", nil)
	require.NoError(t, y.renew())
	assert.False(t, y.stored(connected).Admin, "the provider's word holds even for the last admin")
	on, err = y.PasswordSignIn(t.Context())
	require.NoError(t, err)
	assert.True(t, on)
}

func TestMappingChangeAppliesAtOnce(t *testing.T) {
	y := newSSOYard(t)
	dev := y.arrive("dev", "devs")
	y.request.Mappings[2].Role = team.Viewer
	require.NoError(t, y.save())
	assert.Equal(t, team.Memberships{"shop": team.Viewer}, y.stored(dev).Roles)
	assert.True(t, y.stillCounts(dev))
}
