package machine_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	snapshotObjects = "/apis/k3s.cattle.io/v1/etcdsnapshotfiles"
	configMaps      = "/api/v1/namespaces/default/configmaps"
	reset           = "k3s server --cluster-reset"
	restore         = reset + " --cluster-reset-restore-path="
	wipe            = "rm -rf " + serverDir + "/db/etcd " + serverDir + "/tls " + serverDir + "/cred"
)

func (g *guest) configure(config string) { g.write(k3sconfig.File+".d/test.yaml", config) }

func (g *guest) remember(name string) {
	g.call(http.MethodPost, configMaps, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"`+name+`"}}`)
}

func (g *guest) snapshot() string {
	return strings.TrimSpace(g.must("k3s etcd-snapshot save --name mine && echo " + serverDir + "/db/snapshots/mine-*"))
}

func (g *guest) refuses(script, reason string) {
	g.site.Helper()
	result := g.run(script, "")
	assert.Equal(g.site, 1, result.Status, script)
	assert.Contains(g.site, result.Stderr, reason)
}

func TestSnapshotsAreFilesAndObjects(t *testing.T) {
	s := newSite(t, "")
	g := s.found(1, "")
	file := g.snapshot()
	assert.Regexp(t, `/mine-m1-\d{10}$`, file)
	assert.Equal(t, fmt.Sprintln(len(g.must("cat "+file)), file), g.must("wc -c "+file))
	g.awaitAPI(snapshotObjects, http.StatusOK, `"nodeName":"m1","location":"file://`+file+`"`)

	var scheduled []string
	for range 7 {
		taken, err := s.TakeScheduledSnapshot("m1")
		require.NoError(t, err)
		scheduled = append(scheduled, taken)
	}
	assert.Equal(t, append(scheduled[2:], file), strings.Fields(g.must("echo "+serverDir+"/db/snapshots/*")))
	g.must("k3s etcd-snapshot delete " + path.Base(file) + " && test ! -e " + file)
	assert.Equal(t, 5, strings.Count(g.call(http.MethodGet, snapshotObjects, ""), `"readyToUse":true`))

	require.NoError(t, s.Inject(machine.Fault{Kind: machine.FailedSnapshot}))
	g.refuses("k3s etcd-snapshot save", "no space left")
	g.awaitAPI(snapshotObjects, http.StatusOK, `"readyToUse":false`)
	g.refuses("systemctl stop k3s; k3s etcd-snapshot save", "connection refused")
}

func TestServersTakeSnapshotsOnTheirOwn(t *testing.T) {
	newSiteAt(t, "", 200_000).found(1, "").awaitAPI(snapshotObjects, http.StatusOK, `"snapshotName":"etcd-snapshot-m1-`)
}

func TestARestoreRewindsTheCluster(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	second, third := s.connect(2), s.connect(3)
	first.remember("before")
	file := second.snapshot()
	first.remember("after")
	late := s.prepare(5, "agent", joinFirst)
	late.must("systemctl start k3s-agent")

	second.refuses(restore+file, "while server URL is set")
	second.configure("")
	second.refuses(restore+file, "address already in use")
	for _, g := range []*guest{first, second, third} {
		g.must("systemctl stop k3s")
	}
	second.must(restore + file)
	second.refuses(reset, "previously reset")
	second.must("systemctl start k3s && test ! -e " + serverDir + "/db/reset-flag")
	second.awaitAPI(configMaps+"/before", http.StatusOK, "")
	second.awaitAPI(configMaps+"/after", http.StatusNotFound, "")
	second.awaitAPI(nodePath(1), http.StatusOK, "NodeStatusUnknown")
	second.awaitReady(2, 4)

	s.eventually(func(c *assert.CollectT) { assert.Same(c, s.Kubernetes("m2"), s.Kubernetes("m5")) })
	assert.False(t, s.Kubernetes("m2").HasNode("m5"), "a running kubelet does not register again")
	late.must("systemctl restart k3s-agent")
	second.awaitReady(5)

	third.configure("server: https://10.0.1.2:6443")
	third.must("systemctl start --no-block k3s")
	third.awaitAPI("/readyz", http.StatusServiceUnavailable, "")
	assert.Equal(t, []string{"m1", "m2", "m3"}, s.members(3), "without a wipe it keeps the old membership")
	third.must("systemctl stop k3s && " + wipe + " && systemctl start k3s")
	assert.Equal(t, []string{"m2", "m3"}, s.members(3))
	assert.Equal(t, 1, s.ClustersFounded())
}

func TestASnapshotsBytesAloneRestoreItElsewhere(t *testing.T) {
	origin := newSite(t, "")
	g := origin.found(1, "")
	g.remember("kept")
	content := g.must("cat " + g.snapshot())
	require.NoError(t, origin.Close())

	stateDir := t.TempDir()
	s := newSite(t, stateDir)
	s.cas = origin.cas
	g = s.prepare(7, "server", "token: other")
	g.write("/root/good", content)
	g.write("/root/cut", content[:len(content)-1])
	g.refuses(restore+"/root/good", "encrypted with different token")
	g.configure("")
	g.refuses(restore+"/root/none", "does not exist")
	g.refuses(restore+"/root/cut", "expected sha256")
	g.install("server", "v1.35.9+k3s1")
	g.refuses(restore+"/root/good", "cannot restore a snapshot of "+version)
	g.install("server", "v1.37.2+k3s1")
	g.must(restore + "/root/good && systemctl enable k3s")
	require.NoError(t, s.Close())

	s = newSite(t, stateDir)
	s.cas = origin.cas
	g = s.boot(7, "")
	g.awaitReady(7)
	g.awaitAPI(configMaps+"/kept", http.StatusOK, "")
	g.awaitAPI(nodePath(1), http.StatusOK, "NodeStatusUnknown")
	assert.Zero(t, s.ClustersFounded())
}

func TestAFailedRestoreHasSetTheDataAside(t *testing.T) {
	s := newSite(t, "")
	g := s.found(1, "")
	g.remember("kept")
	g.refuses("systemctl stop k3s; "+restore+"/etc/hostname", "missing hash")
	g.must("cd " + serverDir + "/db && test ! -e etcd && mv etcd-old-* etcd && systemctl start k3s")
	g.awaitAPI(configMaps+"/kept", http.StatusOK, "")
}

func TestAResetRecoversWhatTheSurvivorHeld(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	third := s.connect(3)
	first.remember("early")
	third.must("systemctl stop k3s")
	first.remember("late")
	require.NoError(t, s.Destroy(2))

	first.must("systemctl stop k3s && " + reset + " && systemctl start k3s")
	first.awaitAPI(configMaps+"/late", http.StatusOK, "")
	assert.Equal(t, []string{"m1"}, s.members(1))

	third.configure("")
	third.must(reset + " && systemctl start k3s")
	third.awaitAPI(configMaps+"/early", http.StatusOK, "")
	third.awaitAPI(configMaps+"/late", http.StatusNotFound, "")
}
