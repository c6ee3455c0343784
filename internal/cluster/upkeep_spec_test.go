package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func window(keys string) string { return "upgrades: {window: {" + keys + "}}" }

func TestASpecWithoutTheUpkeepDefaultsBehavesAsOneWithThem(t *testing.T) {
	behaviour := func(s cluster.Spec) []any {
		return []any{
			s.Manages(cluster.Labels), s.Manages(cluster.Taints), s.Manages(cluster.Annotations), s.Drain.Limit(), s.Repair.Patience(),
			s.ControlPlane.Repaired(), s.Pools[0].Repaired(), s.Upgrades.AtOnce(), s.Upgrades.AppliesPatches(), s.Upgrades.AppliesReboots(),
			s.Upgrades.Window, s.Backups.Interval(), s.Backups.Kept(), s.SettingsOf(s.Groups()[0]).Digest(),
		}
	}
	bare := clustertest.Written(t, "pools: [{name: a}]")
	assert.Equal(t, behaviour(bare), behaviour(bare.WithDefaults()))
}

func TestOtherSpellingsOfUpkeepReadTheSame(t *testing.T) {
	for tidy, spellings := range map[string][]string{
		"managedFields: [labels, taints]": {"managedFields: [Taint, label, LABELS]", "managedFields: 'labels, taints'"},
		"drain: {timeout: 90m}":           {"drain: {timeout: 90 Minutes}", "drain: {timeout: ' 90M'}", "drain: {timeout: 90min}"},
		"backups: {every: never}":         {"backups: {every: Never, storage: None}", "backups: {every: off}"},
		"backups: {every: 1d12h}":         {"backups: {every: 1 day 12 hrs}"},
		"":                                {window("start: never, days: sat")},
		window("start: '02:00', days: [sat, sun], duration: 4h, timeZone: UTC"): {
			window("start: 2:00, days: [Sunday, SAT, sat]"), window("start: 2 AM, days: 'Saturdays, su', timeZone: utc"), window("start: '02:00:00', days: sat sun"),
		},
		window("start: '14:30', timeZone: America/New_York"): {window("start: 2:30pm, timeZone: america/new york"), window("start: 14.30, days: [], timeZone: AMERICA/NEW_YORK")},
	} {
		for _, keys := range spellings {
			assert.Equal(t, clustertest.Spec(t, tidy), clustertest.Spec(t, keys), keys)
		}
	}
}

func TestEachFaultInUpkeepIsReportedAtItsField(t *testing.T) {
	for _, r := range []refusal{
		{"managedFields: [labels, roles]", "managedFields[1]", `not "roles"`},
		{"drain: {timeout: 4s}", "drain.timeout", "5s to 1d"},
		{"drain: {timeout: 25h}", "drain.timeout", "5s to 1d"},
		{"drain: {timeout: 600}", "drain.timeout", "not a length of time"},
		{"repair: {after: 9s}", "repair.after", "10s to 1d"},
		{"backups: {every: 59s}", "backups.every", "1m to 30d"},
		{"backups: {every: 31d}", "backups.every", "1m to 30d"},
		{"backups: {every: '0 * * * *'}", "backups.every", "or never"},
		{"backups: {keep: 0}", "backups.keep", "1 to 100"},
		{"backups: {keep: 101}", "backups.keep", "1 to 100"},
		{"backups: {storage: 's3://bucket'}", "backups.storage", "lower-case letters"},
		{"upgrades: {concurrency: 0}", "upgrades.concurrency", "1 to 50"},
		{"upgrades: {concurrency: 51}", "upgrades.concurrency", "1 to 50"},
		{"upgrades: {patches: true}", "upgrades.window.start", "only in a maintenance window"},
		{"upgrades: {reboots: true, window: {start: never}}", "upgrades.window.start", "only in a maintenance window"},
		{window("days: sat"), "upgrades.window.start", "time at which the window opens"},
		{window("start: '24:00'"), "upgrades.window.start", "00:00 to 23:59"},
		{window("start: '02:00', days: [sun, caturday]"), "upgrades.window.days[1]", "not a day"},
		{window("start: '02:00', duration: 29m"), "upgrades.window.duration", "30m to 1d"},
		{window("start: '02:00', timeZone: Berlin"), "upgrades.window.timeZone", "Europe/Berlin"},
		{window("start: '02:00', timeZone: local"), "upgrades.window.timeZone", "Europe/Berlin"},
	} {
		t.Run(r.keys, func(t *testing.T) {
			_, problems := check(t, named(r.keys))
			r.assertOnly(t, problems)
		})
	}
}

func TestUpkeepAtItsLimitsIsValidAndReadsBack(t *testing.T) {
	for _, keys := range []string{
		"drain: {timeout: 5s}\nrepair: {after: 10s}\nbackups: {every: 1m, keep: 1}\nupgrades: {patches: true, window: {start: '00:00', duration: 30m}}",
		"drain: {timeout: 24h}\nrepair: {after: 1d}\nbackups: {every: 30d, keep: 100, storage: far}\nupgrades: {concurrency: 50, window: {start: '23:59', duration: 24h}}",
	} {
		requireReadsBack(t, clustertest.Spec(t, keys))
	}
}

func TestAnEmptyListOfManagedFieldsStaysEmpty(t *testing.T) {
	spec := clustertest.Spec(t, "managedFields: []")
	assert.False(t, spec.Manages(cluster.Labels))
	requireReadsBack(t, spec)
}

func TestProductionIsProtectedUnlessToldOtherwise(t *testing.T) {
	assert.True(t, new(clustertest.Spec(t, "template: production")).Protected())
	assert.False(t, new(clustertest.Spec(t, "template: development")).Protected())
	current := clustertest.Spec(t, "template: production\nprotect: false")
	assert.False(t, current.Protected())

	again := clustertest.Written(t, "template: production")
	again.Inherit(&current)
	assert.False(t, again.Protected())
}
