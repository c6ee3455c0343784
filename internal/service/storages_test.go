package service

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/team"
)

var sandboxKeys = storage.Keys{AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}

func (y *yard) addStorage(name string, teams ...string) {
	y.t.Helper()
	_, err := y.AddStorage(y.t.Context(), y.admin, NewStorage{Name: name, Endpoint: y.box.URL, Bucket: s3.Bucket, Keys: sandboxKeys, Teams: teams})
	require.NoError(y.t, err)
}

func TestAStorageIsCheckedAndItsKeysStayHidden(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	_, err := y.AddStorage(ctx, y.admin, NewStorage{Name: "new", Endpoint: y.box.URL + "/backups", Region: "a b", Folder: "a/../b", CA: "x", Teams: []string{"none"}})
	assert.Equal(t, []string{"name", "endpoint", "region", "bucket", "folder", "ca", "accessKey", "secretKey", "teams[0]"}, locations(err))

	typed := NewStorage{
		Name: " main ", Endpoint: " " + y.box.URL + "/ ", Bucket: "Backups ", Folder: "/k3yard/",
		Keys: storage.Keys{AccessKey: s3.AccessKey + "\r\n", SecretKey: "mistyped"},
	}
	_, err = y.AddStorage(ctx, y.admin, typed)
	assert.Equal(t, []string{"secretKey"}, locations(err))
	typed.Keys.SecretKey = " " + s3.SecretKey
	added, err := y.AddStorage(ctx, y.admin, typed)
	require.NoError(t, err)
	assert.Equal(t, "s3://backups/k3yard/x", added.URL("x"))
	_, err = y.AddStorage(ctx, y.admin, typed)
	assert.Equal(t, Conflict, kindOf(err))

	assert.Equal(t, []string{"accessKey"}, locations(y.ReplaceStorageKeys(ctx, y.admin, "main", storage.Keys{AccessKey: "other", SecretKey: "other"})))
	kept, err := y.store.StorageKeys("main")
	require.NoError(t, err)
	assert.Equal(t, sandboxKeys, *kept)

	listed, err := y.Storages(ctx, y.admin)
	require.NoError(t, err)
	shown, err := json.Marshal(listed)
	require.NoError(t, err)
	assert.NotRegexp(t, s3.AccessKey+"|"+s3.SecretKey+"|mistyped", string(shown)+y.trailText())
}

func TestASpecMayNameOnlyItsTeamsStorages(t *testing.T) {
	y, ctx := newYard(t), t.Context()
	_, err := y.CreateTeam(ctx, y.admin, "other", team.WrittenLimits{})
	require.NoError(t, err)
	y.addStorage("ours")
	y.addStorage("theirs", "other")
	owner := y.staff("owner", team.Owner)
	spec := func(name string) string { return "{name: shop, account: sandbox, backups: {storage: " + name + "}}" }

	for _, name := range []string{"theirs", "unknown"} {
		_, err = y.apply(owner, spec(name))
		require.ErrorContains(t, err, `There is no storage "`+name+`". Use ours.`)
	}
	_, err = y.apply(y.admin, spec("theirs"))
	require.ErrorContains(t, err, "not granted to team default")
	_, err = y.apply(owner, spec("ours"))
	require.NoError(t, err)

	require.NoError(t, y.GrantStorage(ctx, y.admin, "ours", StorageGrant{}))
	_, err = y.apply(owner, "{name: shop, account: sandbox, backups: {storage: ours, keep: 3}}")
	require.NoError(t, err, "a cluster keeps the storage that it has")
	assert.Equal(t, Conflict, kindOf(y.RemoveStorage(ctx, y.admin, "ours")))
	assert.NoError(t, y.RemoveStorage(ctx, y.admin, "theirs"))
}
