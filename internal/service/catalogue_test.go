package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
	"github.com/k3yard/k3yard/internal/team"
)

// dropNewerAddons leaves a spec as it was stored when the catalogue had three entries.
func dropNewerAddons(spec *cluster.Spec) {
	spec.Addons = cluster.Addons{CloudController: spec.Addons.CloudController, CSI: spec.Addons.CSI, CertManager: spec.Addons.CertManager}
}

func TestAMemberMaySwitchOnHeadlampButNotReloader(t *testing.T) {
	y := newSpecYard(t)
	const headlamp, reloader = "addons: {headlamp: {enabled: true}}", "addons: {reloader: {enabled: true}}"
	y.expect(y.member, map[string]string{headlamp: "", reloader: "addons.reloader.enabled"})
	y.expect(y.owner, map[string]string{reloader: ""})
	y.expect(y.member, map[string]string{"template: ci\n" + headlamp: "addons.headlamp.enabled"})

	y.writeTemplate("spec: {" + reloader + "}")
	p, err := y.try(y.member, "template: ci")
	require.NoError(t, err)
	assert.True(t, p.Spec.Addons.Reloader.On())
}

func TestASpecStoredWithoutTheNewerAddonsIsNotChangedByItsOwnFile(t *testing.T) {
	for _, keys := range []string{"", "template: ci", "kubernetes: {settings: {disable: metrics-server}}"} {
		y := newSpecYard(t)
		y.stillShop(y.owner, shopSpec+keys)
		y.tamper(func(c *cluster.Cluster) {
			c.OwnerID = y.member.ID
			dropNewerAddons(&c.Spec)
		})

		for _, actor := range []Actor{y.member, y.owner} {
			assert.Empty(t, new(y.foreseen(actor, shopSpec+keys)).Diff(), keys)
			assert.EqualValues(t, 1, y.build(actor, keys).Generation, keys)
		}
	}
}

func TestARequestMadeWithoutTheNewerAddonsCanStillBeApproved(t *testing.T) {
	y := newYard(t)
	y.holdTo(budgetOf("1"))
	id := y.askFor(y.spender("member", cluster.DefaultTeam, team.Member), shopSpec)
	y.backdate(id, func(a *ledger.Approval) { dropNewerAddons(&a.Spec) })
	assert.NoError(t, y.Approve(t.Context(), y.admin, id))
}

func TestWithAStoredTemplateTheMetricsSwitchFollowsAChangedDisableList(t *testing.T) {
	y := newSpecYard(t)
	y.stillShop(y.owner, shopSpec+"template: ci")
	assert.False(t, y.build(y.owner, "template: ci\nkubernetes: {settings: {disable: Metrics-Server}}").Spec.Addons.MetricsServer.On())
	assert.True(t, y.build(y.owner, "template: ci\nkubernetes: {settings: {}}").Spec.Addons.MetricsServer.On())

	y.build(y.owner, "template: ci\naddons: {metrics-server: {enabled: false}}")
	assert.False(t, y.build(y.owner, "template: ci").Spec.Addons.MetricsServer.On())
}
