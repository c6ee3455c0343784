package service

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/team"
)

// tokenKeeper makes a person, and any of their teams that is missing.
func (y *yard) tokenKeeper(name string, roles team.Memberships) Actor {
	y.t.Helper()
	for teamName := range roles {
		if _, err := y.store.Team(teamName); err != nil {
			require.NoError(y.t, y.store.CreateTeam(&team.Team{Name: teamName}))
		}
	}
	require.NoError(y.t, y.store.CreateUser(&auth.User{ID: name, Email: name + "@example.com", Roles: roles}))
	actor, err := y.resolve(auth.Holder{UserID: name}, here)
	require.NoError(y.t, err)
	return actor
}

// bearing uses a token that has just been made.
func (y *yard) bearing(issued IssuedToken, err error) Actor {
	y.t.Helper()
	require.NoError(y.t, err)
	actor, err := y.ActorForToken(y.t.Context(), issued.Secret, here)
	require.NoError(y.t, err)
	return actor
}

func (y *yard) stillCounts(actor Actor) bool {
	_, err := y.resolve(actor.Holder, here)
	return err == nil
}

func TestTeamTokensAreForItsOwnersAlone(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	owner := y.tokenKeeper("owner", team.Memberships{"shop": team.Owner})
	token := y.bearing(y.CreateTeamToken(ctx, owner, "shop", NewToken{Name: "ci", Role: team.Viewer}))
	assert.Equal(t, "token:shop/ci", token.Name)
	assert.Equal(t, team.Memberships{"shop": team.Viewer}, token.Roles)

	stranger := y.tokenKeeper("stranger", team.Memberships{"bank": team.Owner})
	for kind, actor := range map[Kind]Actor{Forbidden: y.tokenKeeper("member", team.Memberships{"shop": team.Member}), NotFound: stranger, Unauthenticated: {}} {
		_, err := y.CreateTeamToken(ctx, actor, "shop", NewToken{Name: "other", Role: team.Viewer})
		assert.Equal(t, kind, kindOf(err))
		_, err = y.TeamTokens(ctx, actor, "shop")
		assert.Equal(t, kind, kindOf(err))
		assert.Equal(t, kind, kindOf(y.RevokeTeamToken(ctx, actor, "shop", token.ID)))
	}
	assert.Equal(t, NotFound, kindOf(y.RevokeTeamToken(ctx, stranger, "bank", token.ID)))
	assert.Equal(t, NotFound, kindOf(y.RevokeToken(ctx, stranger, token.ID)))
	_, err := y.AllTokens(ctx, stranger)
	assert.Equal(t, Forbidden, kindOf(err))
	theirs, err := y.TeamTokens(ctx, stranger, "bank")
	require.NoError(t, err)
	assert.Empty(t, theirs)
	_, err = y.OwnTokens(ctx, token)
	assert.Equal(t, Forbidden, kindOf(err), "a team's token is no person")

	require.True(t, y.stillCounts(token))
	require.NoError(t, y.RevokeTeamToken(ctx, owner, "shop", token.ID))
	assert.False(t, y.stillCounts(token))
}

func TestTokenRequestGetsEveryProblem(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	_, err := y.CreateTeamToken(ctx, y.admin, "default", NewToken{Name: "system:admin", Role: "root", ExpiresAfter: "366d", Template: "absent"})
	assert.ElementsMatch(t, []string{"name", "role", "expiresAfter", "template"}, locations(err))

	for i := range maxTokens {
		_, err := y.CreateOwnToken(ctx, y.admin, NewToken{Name: fmt.Sprint("t", i)})
		require.NoError(t, err)
	}
	_, err = y.CreateOwnToken(ctx, y.admin, NewToken{Name: "t0"})
	assert.Equal(t, []string{"name"}, locations(err))
	_, err = y.CreateOwnToken(ctx, y.admin, NewToken{Name: "one-more"})
	assert.Equal(t, Conflict, kindOf(err))
	_, err = y.CreateTeamToken(ctx, y.admin, "default", NewToken{Name: "t0", Role: team.Member})
	assert.NoError(t, err, "a team has its own names and its own count")
}

func TestTokenExpiresAndNotesItsUseSparingly(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	spent, err := y.CreateOwnToken(ctx, y.admin, NewToken{Name: "laptop", ExpiresAfter: "1ns"})
	require.NoError(t, err)
	_, err = y.ActorForToken(ctx, spent.Secret, here)
	assert.Equal(t, Unauthenticated, kindOf(err))

	issued, err := y.CreateOwnToken(ctx, y.admin, NewToken{Name: "laptop"})
	require.NoError(t, err, "an expired token gives up its name")
	assert.Equal(t, 90*24*time.Hour, issued.Expires.Sub(issued.CreatedAt))
	lastUse := func() time.Time {
		y.bearing(issued, nil)
		listed, err := y.OwnTokens(ctx, y.admin)
		require.NoError(t, err)
		require.Len(t, listed, 1)
		return listed[0].LastUsed
	}
	first := lastUse()
	assert.False(t, first.IsZero())
	assert.Equal(t, first, lastUse())
}

func TestPersonalTokenFollowsItsPersonAndKeepsToItsLimit(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	person := y.tokenKeeper("person", team.Memberships{"shop": team.Owner})
	whole := y.bearing(y.CreateOwnToken(ctx, person, NewToken{Name: "whole"}))
	limited := y.bearing(y.CreateOwnToken(ctx, person, NewToken{Name: "limited", Template: "development"}))
	assert.Equal(t, "development", limited.OnlyTemplate)

	_, err := y.CreateOwnToken(ctx, limited, NewToken{Name: "escape"})
	assert.Equal(t, Forbidden, kindOf(err))
	_, err = y.CreateTeamToken(ctx, limited, "shop", NewToken{Name: "escape", Role: team.Member})
	assert.Equal(t, Forbidden, kindOf(err))
	assert.Equal(t, Forbidden, kindOf(y.RevokeToken(ctx, limited, whole.Holder.TokenID)))

	require.NoError(t, y.SetRole(ctx, y.admin, "shop", person.ID, team.Viewer))
	whole, err = y.resolve(whole.Holder, here)
	require.NoError(t, err)
	assert.Equal(t, team.Viewer, whole.Role("shop"))
}

func TestTokenDoesNotOutliveTheOneThatMadeIt(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	parent, err := y.CreateOwnToken(ctx, y.admin, NewToken{Name: "parent", ExpiresAfter: "1h"})
	child, err := y.CreateTeamToken(ctx, y.bearing(parent, err), "default", NewToken{Name: "child", Role: team.Owner, ExpiresAfter: "30d"})
	grandchild := y.bearing(y.CreateTeamToken(ctx, y.bearing(child, err), "default", NewToken{Name: "grandchild", Role: team.Viewer}))
	assert.Equal(t, parent.Expires, child.Expires)

	require.NoError(t, y.RevokeToken(ctx, y.admin, parent.ID))
	assert.False(t, y.stillCounts(grandchild))
}

func TestBootstrapTokenCanBeRevokedWithoutThoseItMade(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	secret := auth.NewToken()
	require.NoError(t, y.Bootstrap(secret))
	bootstrap := y.bearing(IssuedToken{Secret: secret}, nil)
	made := y.bearing(y.CreateTeamToken(ctx, bootstrap, "default", NewToken{Name: "ci", Role: team.Member}))
	all, err := y.AllTokens(ctx, y.admin)
	require.NoError(t, err)
	require.Len(t, all, 2)

	require.NoError(t, y.RevokeToken(ctx, y.admin, all[0].ID))
	assert.False(t, y.stillCounts(bootstrap))
	assert.True(t, y.stillCounts(made))
}
