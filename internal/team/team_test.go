package team_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/team"
)

func TestEachRoleIncludesTheWeakerOnesAndAnOutsiderHasNone(t *testing.T) {
	assert.True(t, team.Owner.AtLeast(team.Member))
	assert.True(t, team.Member.AtLeast(team.Member))
	assert.False(t, team.Viewer.AtLeast(team.Member))
	assert.False(t, team.Role("").AtLeast(team.Viewer))
	assert.False(t, team.Role("admin").AtLeast(team.Viewer))
}

func TestLimitsReadBackAsTheyWereWritten(t *testing.T) {
	limits, problems := team.WrittenLimits{MonthlyBudget: " €400 ", MaxClusters: "0", MaxLifetime: "168h"}.Read()
	assert.Empty(t, problems)
	assert.Equal(t, team.WrittenLimits{MonthlyBudget: "400.00", MaxClusters: "0", MaxLifetime: "7d"}, limits.Written())
}

func TestAnAmbiguousOrImpossibleLimitIsRefused(t *testing.T) {
	for _, budget := range []string{"1,000", "1.000", "-5", "1e3", "€", "ten"} {
		_, problems := team.WrittenLimits{MonthlyBudget: budget, MaxClusters: "-1", MaxNodes: "2.5", MaxLifetime: "5m"}.Read()
		assert.Len(t, problems, 4, budget)
	}
}
