package hetzner_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// crashCopy is what a kill at this moment would leave on disk.
func crashCopy(t *testing.T, dir string) string {
	t.Helper()
	left := filepath.Join(t.TempDir(), "state")
	require.NoError(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}

func TestRestartKeepsEverythingAndPowersServersOnAgain(t *testing.T) {
	dir := t.TempDir()
	before := start(t, hetzner.Config{StateDir: dir, Delays: &hetzner.Delays{Selector: time.Hour}})
	n := before.network("net")
	ok(before.SSHKey.Create(before.ctx, hcloud.SSHKeyCreateOpts{Name: "key", PublicKey: publicKey()}))
	ok(before.PlacementGroup.Create(before.ctx, hcloud.PlacementGroupCreateOpts{Name: "group", Type: hcloud.PlacementGroupTypeSpread}))
	running := before.server("running", in(n), behind(before.firewall("fw", allow("22", "0.0.0.0/0"))),
		func(o *hcloud.ServerCreateOpts) { o.UserData = "#cloud-config\n" })
	off := before.server("off", func(o *hcloud.ServerCreateOpts) { o.StartAfterCreate = new(false) })
	before.wait(ok(before.Volume.Create(before.ctx, hcloud.VolumeCreateOpts{Name: "data", Size: 10, Server: running})).NextActions...)
	before.balancer(n, 0)

	after := start(t, hetzner.Config{StateDir: crashCopy(t, dir)})
	for _, kind := range []string{"servers", "primary_ips", "load_balancers", "volumes", "networks", "firewalls", "placement_groups", "ssh_keys"} {
		_, want := before.send("GET", "/v1/"+kind, "")
		_, got := after.send("GET", "/v1/"+kind, "")
		assert.JSONEq(t, want, got)
	}
	want, _ := before.rack.machine(running.ID)
	got, on := after.rack.machine(running.ID)
	assert.True(t, on)
	assert.Equal(t, want, got)
	_, on = after.rack.machine(off.ID)
	assert.False(t, on)
	assert.Greater(t, after.network("later").ID, off.ID)
}

func TestActionsThatWerePendingFinishAfterARestart(t *testing.T) {
	dir := t.TempDir()
	before := start(t, hetzner.Config{StateDir: dir, Delays: &hetzner.Delays{Selector: time.Hour}})
	// While the rack is locked no server can finish starting.
	before.rack.mu.Lock()
	unlock := sync.OnceFunc(before.rack.mu.Unlock)
	defer unlock()
	made := ok(before.Server.Create(before.ctx, serverOpts("node")))
	before.wait(made.Action)
	left := crashCopy(t, dir)
	unlock()

	after := start(t, hetzner.Config{StateDir: left})
	after.wait(made.NextActions...)
	assert.Equal(t, hcloud.ServerStatusRunning, after.reread(made.Server).Status)
	_, on := after.rack.machine(made.Server.ID)
	assert.True(t, on)
}

func TestChangeIsOnDiskBeforeItsReplyAndReadsWriteNothing(t *testing.T) {
	dir := t.TempDir()
	f := start(t, hetzner.Config{StateDir: dir})
	must(f.Network.All(f.ctx))
	assert.Empty(t, must(os.ReadDir(dir)))

	left := filepath.Join(t.TempDir(), "state")
	f.project.SetHooks(hetzner.Hooks{After: func(hetzner.Call) { assert.NoError(t, os.CopyFS(left, os.DirFS(dir))) }})
	f.network("net")
	assert.Len(t, start(t, hetzner.Config{StateDir: left}).project.Resources(), 1)
}

func TestDamagedStateIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "x.project.json"), []byte("{"), 0o600))
	_, err := hetzner.New(hetzner.Config{StateDir: dir, Backend: &rack{}})
	require.ErrorContains(t, err, "x.project.json")
}
