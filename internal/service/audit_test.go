package service

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/team"
)

func TestAnOwnerReadsAndExportsOnlyTheirTeamsTrail(t *testing.T) {
	y := newYard(t)
	y.record(y.admin, audit.Entry{Action: "cluster.create", Team: "web", Target: "of an earlier team"})
	require.NoError(t, y.store.CreateTeam(&team.Team{Name: "web", CreatedAt: now()}))
	y.record(y.admin, audit.Entry{Action: "cluster.create", Team: "web", Target: "a", Diff: "+count: 3"})
	y.record(y.admin, audit.Entry{Action: "cluster.create", Team: "default", Target: "foreign"})
	y.record(Actor{Name: "=cmd"}, audit.Entry{Action: "cluster.edit", Team: "web", Target: "b", Refused: true})
	y.record(y.admin, audit.Entry{Action: "kubernetes.write", Team: "web", Target: "c"})
	owner := Actor{ID: "o", Roles: team.Memberships{"web": team.Owner, "default": team.Member}}

	for query, want := range map[AuditQuery]string{
		{}: "cba", {Text: "COUNT"}: "a", {Actor: "cmd"}: "b", {Action: "cluster"}: "ba", {Action: "cluster.edit"}: "b", {Team: "web"}: "cba",
		{Refused: "true"}: "b", {Refused: "false"}: "ca", {Since: "2020-01-01"}: "cba", {Since: "2999-01-01"}: "", {Until: "2020-01-01"}: "",
	} {
		got := ""
		for cursor, more := "", true; more; {
			page, err := y.AuditTrail(t.Context(), owner, query, cursor, 2)
			require.NoError(t, err)
			for _, entry := range page.Entries {
				got += entry.Target
			}
			cursor, more = page.Next, page.Next != ""
		}
		assert.Equal(t, want, got, "%+v", query)
	}

	write, err := y.ExportAudit(t.Context(), owner, AuditQuery{Action: "cluster"})
	require.NoError(t, err)
	var file strings.Builder
	require.NoError(t, write(&file))
	assert.Equal(t, 3, strings.Count(file.String(), "\n"))
	assert.Contains(t, file.String(), ",'=cmd,,cluster.edit,true,web,b,")

	_, err = y.AuditTrail(t.Context(), owner, AuditQuery{Refused: "maybe", Since: "today"}, "", 1)
	assert.Equal(t, []string{"refused", "since"}, locations(err))
	_, err = y.ExportAudit(t.Context(), owner, AuditQuery{Team: "default"})
	assert.Equal(t, Forbidden, kindOf(err))
	_, err = y.AuditTrail(t.Context(), Actor{ID: "m", Roles: team.Memberships{"web": team.Member}}, AuditQuery{}, "", 1)
	assert.Equal(t, Forbidden, kindOf(err))
}
