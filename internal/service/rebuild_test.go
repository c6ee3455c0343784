package service

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/team"
)

func (y *yard) alterArchive(id string, change func(*storage.Archive)) *storage.Archive {
	y.t.Helper()
	a, err := y.store.UpdateArchive(id, func(a *storage.Archive) error {
		change(a)
		return nil
	})
	require.NoError(y.t, err)
	return a
}

func TestARebuildStaysInItsTeamWhileThatExists(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	require.NoError(t, second(y.CreateTeam(ctx, y.admin, "former", team.WrittenLimits{})))
	id := y.archived("former")
	elsewhere := RebuildRequest{Spec: new(y.parse("{name: shop, account: sandbox, team: default}"))}

	_, err := y.Rebuild(ctx, y.admin, id, elsewhere)
	assert.Equal(t, []string{"team"}, locations(err))
	require.ErrorContains(t, err, "This must be former")
	require.NoError(t, y.DeleteTeam(ctx, y.admin, "former"))
	assert.NoError(t, second(y.Rebuild(ctx, y.admin, id, elsewhere)))
}

func TestARebuildTakesNeitherOldKeysNorTodaysTemplate(t *testing.T) {
	y := newSpecYard(t)
	emptied, err := y.try(y.owner, "template: ci\nexpiresAfter: never\nnamespaces: []\npools: [{name: workers, labels: {}}]\nsshKeys: ["+newPersonalKey(t)+"]")
	require.NoError(t, err)
	id := y.archived("web")
	suggested := y.alterArchive(id, func(a *storage.Archive) { a.Spec = emptied.Spec }).SuggestedSpec()
	text, err := suggested.YAML()
	require.NoError(t, err)

	for name, request := range map[string]RebuildRequest{"by default": {}, "through the page": {Spec: new(y.parse(string(text)))}} {
		p, err := y.PreviewRebuild(t.Context(), y.owner, id, request)
		require.NoError(t, err)
		require.Empty(t, p.Problems, name)
		assert.Empty(t, p.Spec.SSHKeys, name)
		assert.Equal(t, emptied.Spec.ExpiresAfter, p.Spec.ExpiresAfter, name)
		assert.Empty(t, p.Spec.Namespaces, name)
		assert.Empty(t, p.Spec.Pools[0].Labels, name)
		assert.Contains(t, strings.Join(p.Warnings, " "), "tokens and certificate authorities of the former shop work in the new cluster")
	}
}

func TestARebuildPassesOverTheStateThatWasRolledBack(t *testing.T) {
	y := newYard(t)
	id := y.archived("default")
	y.alterArchive(id, func(a *storage.Archive) {
		a.Snapshots = append(a.Snapshots, cluster.Snapshot{ID: "undone", Note: cluster.BeforeRestore, TakenAt: now().Add(time.Hour), Storage: "main", Key: "undone"})
	})
	for asked, want := range map[string]string{"": "newer", "undone": "undone"} {
		p, err := y.PreviewRebuild(t.Context(), y.admin, id, RebuildRequest{Snapshot: asked})
		require.NoError(t, err)
		assert.Equal(t, want, p.Snapshot.ID)
	}
}

func TestAnArchivesTokenIsListedWhenAnOwnerLeaves(t *testing.T) {
	y := newYard(t)
	owner, member := y.staff("owner", team.Owner), y.staff("member", team.Member)
	y.archived("default")
	assert.Empty(t, toRotate(y.RemoveMember(t.Context(), y.admin, "default", member.ID)))
	assert.Contains(t, toRotate(y.RemoveMember(t.Context(), y.admin, "default", owner.ID)), "archive-token shop")
}

func TestAnEarlierGenerationBringsBackNoKeys(t *testing.T) {
	y := newYard(t)
	leaver, kept := y.staff("leaver", team.Owner), newPersonalKey(t)
	withKey := func(key string, workers int) string {
		return "{sshKeys: [" + key + "], " + cheapSpec("shop", workers)[1:]
	}
	y.stillShop(leaver, withKey(newPersonalKey(t), 1))
	require.NoError(t, second(y.apply(y.admin, withKey(kept, 2))))

	earlier, err := y.EarlierSpec(t.Context(), y.admin, "shop", 1)
	require.NoError(t, err)
	assert.Equal(t, 1, earlier.Spec.Pools[0].Size())
	assert.Equal(t, []string{kept}, earlier.Spec.SSHKeys)
	assert.True(t, earlier.OtherKeys)
	assert.False(t, earlier.OtherVersion)
}
