package service

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

const tunedTemplate = `
spec:
  kubernetes: {settings: {disable: metrics-server}}
  pools: [{name: workers, settings: {kubelet-arg: max-pods=200}}]
  upgrades: {patches: true, window: {days: sat, start: "02:00"}}
  backups: {every: 1h}
allow: {pools: {}, drain.timeout: {}}
`

func TestOnlyOwnersSetSettingsAndBackups(t *testing.T) {
	y := newSpecYard(t)
	closed := map[string]string{
		"kubernetes: {settings: {kube-apiserver-arg: anonymous-auth=true}}": "kubernetes.settings",
		"kubernetes: {workerSettings: {debug: true}}":                       "kubernetes.workerSettings",
		"controlPlane: {settings: {debug: true}}":                           "controlPlane.settings",
		"pools: [{name: a, settings: {debug: true}}]":                       "pools[0].settings",
		"managedFields: []":       "managedFields",
		"backups: {every: never}": "backups.every",
		"backups: {keep: 1}":      "backups.keep",
	}
	y.expect(y.member, closed)
	for keys := range closed {
		y.expect(y.owner, map[string]string{keys: ""})
	}
	y.expect(y.member, map[string]string{
		"drain: {timeout: 1m}\nrepair: {after: 1h}\npools: [{name: a, repair: false}]":   "",
		"upgrades: {concurrency: 2, reboots: true, window: {start: '02:00', days: sat}}": "",
		"backups: {every: 6h, keep: 8}\nmanagedFields: [taints, labels, annotations]":    "",
	})
}

func TestATemplateFixesSettingsForAMember(t *testing.T) {
	y := newSpecYard(t)
	y.writeTemplate(tunedTemplate)
	p, err := y.try(y.member, "template: ci\npools: [{name: workers}, {name: more}]\ndrain: {timeout: 1m}")
	require.NoError(t, err)
	assert.Equal(t, cluster.Settings{"disable": {"metrics-server"}}, p.Spec.Kubernetes.Settings)
	assert.Equal(t, cluster.Settings{"kubelet-arg": {"max-pods=200"}}, p.Spec.Pools[1].Settings)
	assert.Equal(t, time.Hour, p.Spec.Backups.Interval())

	again, err := y.PreviewCluster(t.Context(), y.member, cluster.Document{Spec: p.Spec.Explicit()}, Precondition{})
	require.NoError(t, cmp.Or(err, again.Problems.Err()))
	assert.Equal(t, p.Spec.Clone(), again.Spec.Clone())

	const cleared = "template: ci\nkubernetes: {settings: {}}\nupgrades: {patches: false, window: {start: never}}"
	_, err = y.try(y.member, cleared)
	assert.Subset(t, locations(err), []string{"kubernetes.settings", "upgrades.patches", "upgrades.window.start"})
	p, err = y.try(y.owner, cleared)
	require.NoError(t, err)
	assert.Empty(t, p.Spec.Kubernetes.Settings)
	assert.Zero(t, p.Spec.Upgrades.Window)
}

func TestProductionIsNoWayAroundATeamsLongestLifetime(t *testing.T) {
	y := newSpecYard(t)
	protected := func(actor Actor, keys string) bool {
		p, err := y.try(actor, "template: production\n"+keys)
		require.NoError(t, err)
		return p.Spec.Protected()
	}
	assert.True(t, protected(y.member, ""))
	assert.False(t, protected(y.member, "protect: false"))
	y.limitWeb(team.Limits{MaxLifetime: time.Hour})
	assert.False(t, protected(y.member, ""))
	assert.True(t, protected(y.owner, ""))
}

func TestASpecStoredWithoutUpkeepIsNotChangedByApplyingItAgain(t *testing.T) {
	y := newSpecYard(t)
	made := y.build(y.member, "")
	_, _, err := y.store.UpdateCluster("shop", func(c *cluster.Cluster) error {
		s := &c.Spec
		s.ManagedFields, s.ControlPlane.Repair = nil, nil
		s.Drain, s.Repair, s.Upgrades, s.Backups = cluster.Drain{}, cluster.Repair{}, cluster.Upgrades{}, cluster.Backups{}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, made.Generation, y.build(y.member, "").Generation)
}
