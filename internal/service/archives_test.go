package service

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
)

// archived deletes a cluster named shop, which had two snapshots in the storage main and one on a server.
func (y *yard) archived(teamName string) (id string) {
	y.t.Helper()
	const release = "v1.36.5+k3s1"
	y.addStorage("main", teamName)
	bucket, err := y.store.OpenStorage("main")
	require.NoError(y.t, err)
	defer bucket.Close()
	y.restingCluster("{name: shop, account: sandbox, team: "+teamName+", kubernetes: {version: stable}, backups: {storage: main}}", y.admin)
	c, _, err := y.store.UpdateCluster("shop", func(c *cluster.Cluster) error {
		c.Version, c.RetiredNames = release, []string{"shop-control-old"}
		c.Snapshots = []cluster.Snapshot{
			{ID: "older", TakenAt: now().Add(-time.Hour), Release: release, Storage: "main", Key: "older"},
			{ID: "newer", TakenAt: now(), Release: release, Storage: "main", Key: "newer", Node: "shop-control-old"},
			{ID: "local", TakenAt: now(), Release: release, Node: "shop-control-old"},
		}
		return nil
	})
	require.NoError(y.t, err)
	for _, key := range []string{"older", "newer"} {
		require.NoError(y.t, bucket.Put(y.t.Context(), key, strings.NewReader("etcd"), 4))
	}
	require.NoError(y.t, y.store.RemoveCluster(&cluster.Farewell{ID: c.ID, Name: "shop", Team: teamName, DeletedAt: now()}))
	return c.ID
}

func TestOnlyAClusterWithSnapshotsInS3LeavesAnArchive(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	y.restingCluster("{name: plain, account: sandbox}", y.admin)
	plain, err := y.store.Cluster("plain")
	require.NoError(t, err)
	require.NoError(t, y.store.RemoveCluster(&cluster.Farewell{ID: plain.ID, Name: "plain"}))
	id := y.archived("default")

	archives, err := y.Archives(ctx, y.staff("owner", team.Owner))
	require.NoError(t, err)
	require.Len(t, archives, 1)
	require.Len(t, archives[0].Snapshots, 2)
	assert.Equal(t, "newer", archives[0].Snapshots[0].ID)
	assert.Empty(t, archives[0].Snapshots[0].Node)
	assert.Equal(t, Conflict, kindOf(y.RemoveStorage(ctx, y.admin, "main")))

	token, err := y.ArchiveToken(ctx, y.admin, id)
	require.NoError(t, err)
	assert.Regexp(t, `^K10[0-9a-f]{64}::server:\w+$`, token)
	assert.Len(t, y.trailOf(revealToken), 1)
	assert.NotContains(t, y.trailText(), token)
}

func TestADeletedTeamsArchivesPassToNobodyButAdmins(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	_, err := y.CreateTeam(ctx, y.admin, "former", team.WrittenLimits{})
	require.NoError(t, err)
	owner := y.spender("owner", "former", team.Owner)
	id := y.archived("former")
	require.NoError(t, y.DeleteTeam(ctx, y.admin, "former"))

	_, err = y.CreateTeam(ctx, y.admin, "former", team.WrittenLimits{})
	require.Error(t, err, "no new team gets the name")
	owner, err = y.resolve(owner.Holder, here)
	require.NoError(t, err)
	_, err = y.ArchiveToken(ctx, owner, id)
	assert.Equal(t, NotFound, kindOf(err))
	_, err = y.Archive(ctx, y.admin, id)
	assert.NoError(t, err)
}

func TestARebuildInheritsTheTokenAndPassesTheUsualChecks(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	id := y.archived("default")
	_, err := y.CreateTeam(ctx, y.admin, "other", team.WrittenLimits{})
	require.NoError(t, err)
	owner := y.staff("owner", team.Owner)
	owner.Roles["other"] = team.Member
	for spec, location := range map[string]string{
		"team: default, kubernetes: {version: v1.35}":     "kubernetes.version",
		"team: default, network: {services: 10.9.0.0/16}": "network.services",
		"team: default, kubernetes: {distribution: rke2}": "kubernetes.distribution",
		"team: other": "team",
	} {
		_, err := y.Rebuild(ctx, owner, id, RebuildRequest{Spec: new(y.parse("{name: shop, account: sandbox, " + spec + "}"))})
		assert.Equal(t, []string{location}, locations(err), spec)
	}
	_, err = y.Rebuild(ctx, owner, id, RebuildRequest{Snapshot: "local"})
	assert.Equal(t, NotFound, kindOf(err))
	y.holdTo(budgetOf("1"))
	_, err = y.Rebuild(ctx, owner, id, RebuildRequest{})
	require.ErrorContains(t, err, "budget")
	y.holdTo(team.Limits{})

	c, err := y.Rebuild(ctx, owner, id, RebuildRequest{})
	require.NoError(t, err)
	assert.NotEqual(t, id, c.ID)
	assert.EqualValues(t, "v1.36.5+k3s1", c.Version, "the last release, wherever stable is now")
	assert.Equal(t, "newer", c.Restore.Snapshot.ID)
	assert.Contains(t, c.RetiredNames, "shop-control-old")
	before, err := y.store.ArchiveSecrets(id)
	require.NoError(t, err)
	after, err := y.store.ClusterSecrets(c.ID)
	require.NoError(t, err)
	assert.Equal(t, before.ServerToken(), after.ServerToken())
	assert.Equal(t, before.ClientCA, after.ClientCA)
	assert.NotEqual(t, before.LoginKey().Public(), after.LoginKey().Public())

	_, err = y.Rebuild(ctx, owner, id, RebuildRequest{})
	assert.Equal(t, []string{"name"}, locations(err))
	assert.ErrorContains(t, y.DeleteArchive(ctx, owner, id, ArchiveDeletion{Confirmed: true}), "being rebuilt")
}

func TestAnArchiveKeepsItsTokenUntilItsObjectsAreGone(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	id := y.archived("default")
	assert.Equal(t, Conflict, kindOf(y.DeleteArchive(ctx, y.admin, id, ArchiveDeletion{})))

	require.NoError(t, y.box.S3().SetFault(s3.Bucket, s3.NoDelete))
	require.ErrorContains(t, y.DeleteArchive(ctx, y.admin, id, ArchiveDeletion{Confirmed: true}), "may not delete")
	_, err := y.ArchiveToken(ctx, y.admin, id)
	require.NoError(t, err)

	require.NoError(t, y.box.S3().SetFault(s3.Bucket, s3.Healthy))
	require.NoError(t, y.DeleteArchive(ctx, y.admin, id, ArchiveDeletion{Confirmed: true}))
	left, err := y.box.S3().Contents(s3.Bucket)
	require.NoError(t, err)
	assert.Empty(t, left.Keys)
	_, err = y.store.ArchiveSecrets(id)
	require.ErrorIs(t, err, store.ErrNotFound)
	assert.NoError(t, y.RemoveStorage(ctx, y.admin, "main"))
}

func TestAnArchiveCanBeForgottenWithoutItsBucket(t *testing.T) {
	y := newYard(t)
	id := y.archived("default")
	require.NoError(t, y.DeleteArchive(t.Context(), y.admin, id, ArchiveDeletion{Confirmed: true, KeepObjects: true}))
	left, err := y.box.S3().Contents(s3.Bucket)
	require.NoError(t, err)
	assert.Len(t, left.Keys, 2)
	_, err = y.Archive(t.Context(), y.admin, id)
	assert.Equal(t, NotFound, kindOf(err))
}
