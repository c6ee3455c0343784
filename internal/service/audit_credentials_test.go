package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/team"
)

func (y accessYard) refusalsInBrief() (lines []string) {
	require.NoError(y.t, y.store.WalkAudit(0, func(e *audit.Entry) bool {
		if e.Refused {
			lines = append(lines, e.Actor+" "+e.From+" "+string(e.Action)+" "+e.Team+"/"+e.Target)
		}
		return true
	}))
	return lines
}

func TestUsingADeadKubeconfigIsAuditedOnce(t *testing.T) {
	y := accessYard{newYard(t)}
	c, err := y.apply(y.admin, "{name: shop, account: sandbox}")
	require.NoError(t, err)
	var want []string
	for prefix, forgotten := range map[string]bool{"just-": false, "long-": true} {
		for name, change := range map[string]func(*auth.User){
			"expired":  func(*auth.User) {},
			"removed":  func(u *auth.User) { u.Roles = nil },
			"disabled": func(u *auth.User) { u.Disabled = true },
			"lapsed":   func(u *auth.User) { u.SSO = &auth.Identity{VouchedUntil: now()} },
		} {
			holder, expires := y.holder(prefix+name, team.Viewer), now()
			if name != "expired" {
				expires = expires.Add(defaultPersonalTTL)
			}
			_, entry, err := y.issuePersonal(holder, c.Cluster, expires)
			require.NoError(t, err)
			y.alter(holder, change)
			if forgotten {
				require.NoError(t, y.forgetDeadKubeconfigs())
			}
			for _, token := range []string{entry.Token, entry.Token, "unknown"} {
				assert.Equal(t, Unauthenticated, kindOf(second(y.Admit(t.Context(), token, "shop", here))))
			}
			want = append(want, holder.Name+" "+here+" kubernetes.request default/shop")
		}
	}
	assert.ElementsMatch(t, want, y.refusalsInBrief())
}

func TestUsingAnExpiredTokenIsAuditedOnce(t *testing.T) {
	y := accessYard{unclaimedYard(t)}
	require.NoError(t, y.store.Bootstrap(auth.HashToken("old"), &auth.APIToken{ID: "id", Name: "ci", Admin: true, Expires: now()}))
	for _, token := range []string{"old", "old", "unknown"} {
		assert.Equal(t, Unauthenticated, kindOf(second(y.ActorForToken(t.Context(), token, here))))
	}
	assert.Equal(t, []string{"token:ci " + here + " token.use /ci"}, y.refusalsInBrief())
}

func TestMoreTokensBringNoMoreRoomInTheAuditTrail(t *testing.T) {
	y := accessYard{newYard(t)}
	source := func(token auth.APIToken) string {
		actor, err := y.tokenActor(&token, here)
		require.NoError(t, err)
		return auditSource(actor)
	}
	viewer := y.holder("viewer", team.Viewer)
	assert.Equal(t, auditSource(viewer), source(auth.APIToken{ID: "a", UserID: viewer.ID}))
	assert.NotEqual(t, auditSource(viewer), auditSource(y.holder("colleague", team.Viewer)))
	web := source(auth.APIToken{ID: "b", Team: "web", Role: team.Viewer})
	assert.Equal(t, web, source(auth.APIToken{ID: "c", Team: "web", Role: team.Owner}))
	assert.NotEqual(t, web, source(auth.APIToken{ID: "d", Team: "data", Role: team.Viewer}))
}
