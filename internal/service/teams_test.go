package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/team"
)

func TestADeletedTeamTakesItsRolesAndGrantsAlongAndKeepsItsName(t *testing.T) {
	y := newYard(t)
	ctx := t.Context()
	_, err := y.CreateTeam(ctx, y.admin, "payments", team.WrittenLimits{})
	require.NoError(t, err)
	require.NoError(t, y.store.CreateUser(&auth.User{ID: "owner", Email: "owner@example.com", Roles: team.Memberships{"payments": team.Owner}}))
	require.NoError(t, y.GrantAccount(ctx, y.admin, SandboxAccount, AccountGrant{Teams: []string{"payments", "default"}}))

	require.NoError(t, y.DeleteTeam(ctx, y.admin, "payments"))
	owner, err := y.resolve(auth.Holder{UserID: "owner"}, here)
	require.NoError(t, err)
	assert.Empty(t, owner.Roles)
	account, err := y.Account(ctx, y.admin, SandboxAccount)
	require.NoError(t, err)
	assert.Equal(t, []string{"default"}, account.Teams)
	_, err = y.CreateTeam(ctx, y.admin, "payments", team.WrittenLimits{})
	assert.Equal(t, Conflict, kindOf(err))
}

func TestATeamWithClustersAndTheDefaultTeamStay(t *testing.T) {
	y := newYard(t)
	_, err := y.CreateTeam(t.Context(), y.admin, "payments", team.WrittenLimits{})
	require.NoError(t, err)
	_, err = y.apply(y.admin, "{name: shop, team: payments, account: sandbox}")
	require.NoError(t, err)
	assert.Equal(t, Conflict, kindOf(y.DeleteTeam(t.Context(), y.admin, "payments")))
	assert.Equal(t, Conflict, kindOf(y.DeleteTeam(t.Context(), y.admin, "default")))
}

func TestANewTeamsProblemsComeTogether(t *testing.T) {
	y := newYard(t)
	_, err := y.CreateTeam(t.Context(), y.admin, "Pay Ments", team.WrittenLimits{MonthlyBudget: "1,000", Templates: []string{"development", "nothing"}})
	assert.Equal(t, []string{"name", "monthlyBudget", "templates[1]"}, locations(err))
}
