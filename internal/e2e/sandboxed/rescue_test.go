package sandboxed

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPrivateClusterIsRescuedFromTheDataFolderAndFromABackup(t *testing.T) {
	w := start(t)
	c := w.create(threeServers + noCloudToken + "network: {allow: {api: []}, nat: {enabled: true, serverTypes: [cx23], locations: [fsn1]}}\n")
	here := w.newFolder()
	here.succeeds(binary, "backup", "k3yard.backup")
	w.k3yard.Kill()
	before := w.contents(w.dataDir)

	assert.Contains(t, here.fails(binary, "rescue", "blog", "--data-dir", w.dataDir), `no cluster "blog", only shop`)
	assert.Contains(t, here.fails(binary, "rescue", shop, "--data-dir", w.dataDir, "--ttl", "7d"), "1m to 24h")
	guide := here.succeeds(binary, "rescue", shop, "--data-dir", w.dataDir, "--tunnel-port", w.freePort())
	assert.Contains(t, guide, "The API is private")
	assert.Contains(t, here.fails(binary, "rescue", shop, "--data-dir", w.dataDir, "--out", "shop-rescue"), "is not empty")
	rescued := here.inside("shop-rescue")
	require.NoError(t, filepath.Walk(rescued.dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
	last := c.pool("control")[2].Name
	assert.Equal(t, last, rescued.ssh(last, "cat /etc/hostname"))
	rescued.runForward(guide)
	assert.ElementsMatch(t, c.nodeNames(), rescued.readyNodes())

	tunnel := here.openTunnel("--backup", "k3yard.backup", "--key-file", filepath.Join(w.dataDir, "sealing.key"))
	tunnelled := here.inside("shop-rescue-2")
	assert.ElementsMatch(t, c.nodeNames(), tunnelled.readyNodes())
	rescued.ssh(c.server().Name, "systemctl stop k3s")
	assert.Contains(t, tunnelled.readyNodes(), last, "another server takes over")
	require.NoError(t, tunnel.End(syscall.SIGINT))
	assert.True(t, maps.Equal(before, w.contents(w.dataDir)), "the data folder is as it was")

	pinned := strings.NewReplacer(last+" ", c.server().Name+" ", c.server().Name+" ", last+" ").Replace(rescued.file("known_hosts"))
	require.NoError(t, os.WriteFile(filepath.Join(rescued.dir, "known_hosts"), []byte(pinned), 0o600))
	assert.Contains(t, rescued.fails("ssh", "-F", "ssh_config", last, "true"), "Host key verification failed")
}
