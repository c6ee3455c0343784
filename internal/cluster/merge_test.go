package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func edited(t *testing.T, fields string) *Spec {
	t.Helper()
	doc, err := Parse([]byte("{name: shop, account: main, " + fields + "}"))
	require.NoError(t, err)
	require.Empty(t, doc.Problems)
	return new(doc.Spec.WithDefaults())
}

func TestEditsOfDifferentThingsMergeWhole(t *testing.T) {
	for name, c := range map[string]struct{ base, mine, theirs, want string }{
		"two fields": {"protect: false", "protect: true", "expiresAfter: 7d", "protect: true, expiresAfter: 7d"},
		"the same change": {
			"pools: [{name: a}]", "pools: [{name: a, count: 2}], protect: true", "pools: [{name: a, count: 2}]", "pools: [{name: a, count: 2}], protect: true",
		},
		"keys of a map": {
			"controlPlane: {labels: {old: x, kept: x}}", "controlPlane: {labels: {kept: x, mine: x}}", "controlPlane: {labels: {old: x, kept: y, empty: ''}}",
			"controlPlane: {labels: {kept: y, mine: x, empty: ''}}",
		},
		"pools that have moved": {
			"pools: [{name: a}, {name: b}]", "pools: [{name: b, count: 4}, {name: c}]", "pools: [{name: d}, {name: a}, {name: b, image: debian-13}]",
			"pools: [{name: b, count: 4, image: debian-13}, {name: c}, {name: d}]",
		},
		"a pool removed by each": {"pools: [{name: a}, {name: b}]", "pools: [{name: a}]", "pools: [{name: b}]", "pools: []"},
		"an emptied allow-list":  {"protect: false", "protect: true", "network: {allow: {api: []}}", "protect: true, network: {allow: {api: []}}"},
	} {
		merged, conflicts := Merge(edited(t, c.base), edited(t, c.mine), edited(t, c.theirs), nil)
		assert.Empty(t, conflicts, name)
		assert.Equal(t, *edited(t, c.want), merged, name)
	}
}

func TestConflictsAreNamedAndTakeTheChosenSide(t *testing.T) {
	base := edited(t, "pools: [{name: web, count: 2}, {name: old}]")
	mine := edited(t, "pools: [{name: web, count: 3}, {name: new, count: 1}]")
	theirs := edited(t, "pools: [{name: old, count: 2}, {name: web, count: 5}, {name: new, count: 2}]")

	merged, conflicts := Merge(base, mine, theirs, map[string]Side{"pools.web.count": Theirs, "pools.old": Theirs, "pools.new.count": "neither"})
	assert.Equal(t, []Conflict{
		{Path: "pools.web.count", Mine: "3", Theirs: "5", Chosen: Theirs},
		{Path: "pools.new.count", Mine: "1", Theirs: "2"},
		{Path: "pools.old", Theirs: "name: old\ncount: 2\nrepair: true", Chosen: Theirs},
	}, conflicts)
	assert.Equal(t, *edited(t, "pools: [{name: web, count: 5}, {name: new, count: 1}, {name: old, count: 2}]"), merged)
}

func TestWithoutABaseEveryDifferenceIsAConflict(t *testing.T) {
	_, conflicts := Merge(nil, edited(t, "protect: true"), edited(t, "expiresAfter: 7d"), nil)
	assert.Equal(t, []Conflict{{Path: "protect", Mine: "true", Theirs: "false"}, {Path: "expiresAfter", Theirs: "7d"}}, conflicts)
}
