package node_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/release"
)

func TestFilesOfAHost(t *testing.T) {
	c := clustertest.Cluster(t, `controlPlane: {hosts: [a, b, {name: c, taints: ["db:NoSchedule"], settings: {debug: true}}]}
network: {pods: "10.42.0.0/16,fd00:42::/56", domain: shop.local, apiAddress: "k8s.example.com:443"}`)
	c.Founded = true
	n := &cluster.Node{
		Name: "third", Host: "c", Pool: cluster.ControlPool, Role: cluster.RoleControlPlane, Address: "c.example.com", PrivateIP: ip("192.168.1.3"), SecondIP: ip("fd11::3"),
	}
	files, err := node.Files(c, n, secrets, netip.MustParseAddr("192.168.1.1"), nil)
	require.NoError(t, err)
	golden.Equal(t, "files-host", listing(files))
}

// disk is a folder that stands for a host's root. Scripts run in the real sh, with their paths moved into it.
type disk struct {
	t    *testing.T
	root string
}

var absolutePath = regexp.MustCompile(`([\s"<>=])(/(?:etc|usr|var|opt)/)`)

func newDisk(t *testing.T, files ...string) disk {
	d := disk{t, t.TempDir()}
	d.put("/tools/systemctl", "#!/bin/sh\n[ \"$1\" != is-active ]\n")
	d.put("/tools/ip", "#!/bin/sh\nexit 1\n")
	d.put("/tools/sync", "#!/bin/sh\n")
	d.put("/tools/flock", "#!/bin/sh\n[ \"$1\" != -o ] || shift\nshift\nexec \"$@\"\n")
	for _, file := range files {
		d.put(file, "")
	}
	return d
}

func (d disk) put(path, content string) {
	require.NoError(d.t, os.MkdirAll(filepath.Dir(d.root+path), 0o700))
	require.NoError(d.t, os.WriteFile(d.root+path, []byte(content), 0o700)) //nolint:gosec // Some are scripts.
}

func (d disk) run(command node.Command) (string, error) {
	script := absolutePath.ReplaceAllString(command.Script, "$1.$2")
	require.NotRegexp(d.t, `(^|[^.])/(etc|usr|var|opt)/`, script, "it would touch this machine")
	shell := exec.CommandContext(d.t.Context(), "sh", "-c", script)
	shell.Dir = d.root
	shell.Stdin, shell.Env = bytes.NewReader(command.Input), []string{"PATH=" + d.root + "/tools:" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	return strings.TrimPrefix(string(output), "."), err
}

func (d disk) must(command node.Command) {
	output, err := d.run(command)
	require.NoError(d.t, err, output)
}

func (d disk) files() (paths []string) {
	require.NoError(d.t, filepath.WalkDir(d.root, func(path string, entry fs.DirEntry, err error) error {
		if path = strings.TrimPrefix(path, d.root); err == nil && !entry.IsDir() && !strings.HasPrefix(path, "/tools/") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestAHostWithAnyTraceOfKubernetesIsLeftAsItIs(t *testing.T) {
	for _, trace := range node.Traces() {
		for _, pattern := range trace.Paths {
			path := regexp.MustCompile(`\[.*\]|\*`).ReplaceAllString(pattern, "x")
			d := newDisk(t, path)
			output, err := d.run(node.K3s.Reserve("mine"))
			require.EqualError(t, err, fmt.Sprint("exit status ", node.Occupied), path)
			assert.Equal(t, path+"\n", output)
			d.must(node.K3s.Uninstall("mine", ""))
			assert.Equal(t, []string{path}, d.files())
		}
	}
}

func TestOnlyTheMachineThatReservedAHostUninstallsThere(t *testing.T) {
	const own, dropIn, emptyDisk = "/etc/rancher/k3s/registries.yaml", "/etc/systemd/system/k3s.service.d/proxy.conf", "/var/lib/rancher/k3s/storage/lost+found"
	d := newDisk(t, own, dropIn, emptyDisk)
	d.must(node.K3s.Reserve("first"))
	d.put("/usr/local/bin/k3s", "")
	d.put("/usr/local/bin/k3s-uninstall.sh", "#!/bin/sh\nrm -rf \"$0\" ./etc/rancher/k3s\n")
	d.put("/etc/rancher/node/password", "")
	d.must(node.K3s.Reserve("first"))
	_, err := d.run(node.K3s.Reserve("second"))
	require.Error(t, err)

	before := d.files()
	d.must(node.K3s.Uninstall("second", ""))
	assert.Equal(t, before, d.files())
	d.must(node.K3s.Uninstall("first", ""))
	assert.Equal(t, []string{own, dropIn, emptyDisk}, d.files())
	d.must(node.K3s.Reserve("second"))
}

func checkOwner(machineID string) node.Command {
	check, _ := node.K3s.CheckOwner(&cluster.Node{MachineID: machineID})
	return check
}

func TestAK3sThatWasInstalledByHandSinceIsLeftAlone(t *testing.T) {
	const theirs = "/usr/local/bin/k3s"
	d := newDisk(t)
	d.must(node.K3s.Reserve("mine"))
	d.must(checkOwner("mine"))
	require.NoError(t, os.RemoveAll(d.root+"/etc/rancher/k3s"), "as the uninstaller does")
	d.put(theirs, "")
	for _, command := range []node.Command{checkOwner("mine"), node.K3s.Reserve("mine")} {
		_, err := d.run(command)
		require.EqualError(t, err, fmt.Sprint("exit status ", node.Occupied))
	}
	d.must(node.K3s.Uninstall("mine", "shop"))
	assert.Equal(t, []string{theirs}, d.files())
}

func TestAnUninstallThatWasCutShortIsFinished(t *testing.T) {
	const own = "/etc/rancher/k3s/registries.yaml"
	d := newDisk(t, own)
	d.must(node.K3s.Reserve("mine"))
	d.put("/usr/local/bin/k3s", "")
	d.put("/var/lib/rancher/k3s/server/token", "")
	d.put("/usr/local/bin/k3s-uninstall.sh", "#!/bin/sh\nrm -rf \"$0\" ./etc/rancher/k3s\nexit 137\n")
	_, err := d.run(node.K3s.Uninstall("mine", ""))
	require.Error(t, err)
	d.must(node.K3s.Uninstall("mine", ""))
	assert.Equal(t, []string{own}, d.files())
}

func TestCiliumsInterfacesAndRulesGoBeforeTheUninstallerRuns(t *testing.T) {
	d := newDisk(t)
	d.must(node.K3s.Reserve("mine"))
	d.put("/tools/ip", "#!/bin/sh\n[ \"$2\" = show ] || echo \"$3\" >>links\n")
	for _, tables := range []string{"iptables", "ip6tables"} {
		d.put("/tools/"+tables+"-save", "#!/bin/sh\nprintf 'theirs\\nCILIUM_INPUT\\n'\n")
		d.put("/tools/"+tables+"-restore", "#!/bin/sh\ncat >"+tables+"\n")
	}
	d.put("/usr/local/bin/k3s-uninstall.sh", "#!/bin/sh\ncat links iptables ip6tables\nexit 1\n")
	output, _ := d.run(node.K3s.Uninstall("mine", ""))
	assert.Equal(t, []string{"cilium_host", "cilium_net", "cilium_vxlan", "cilium_wg0", "theirs", "theirs"}, strings.Fields(output))
}

func TestKeptVolumesAreOutOfTheUninstallersWay(t *testing.T) {
	d := newDisk(t)
	d.must(node.K3s.Reserve("mine"))
	d.put("/var/lib/rancher/k3s/storage/pvc-1/data", "")
	d.put("/usr/local/bin/k3s-killall.sh", "#!/bin/sh\nrm \"$0\"\nexit 127\n")
	d.put("/usr/local/bin/k3s-agent-uninstall.sh", "#!/bin/sh\necho 'the disk is busy'\nexit 1\n")
	output, err := d.run(node.K3s.Uninstall("mine", "shop"))
	require.Error(t, err)
	assert.Equal(t, "the disk is busy\n", output)

	d.put("/usr/local/bin/k3s-agent-uninstall.sh", "#!/bin/sh\nrm -rf \"$0\" ./var/lib/rancher/k3s\n")
	d.must(node.K3s.Uninstall("mine", "shop"))
	assert.Equal(t, []string{node.KeptVolumesDir + "/shop/pvc-1/data"}, d.files())
}

func TestAnUploadThatIsCutShortIsNotKept(t *testing.T) {
	content := []byte("a whole\nbinary\x00")
	receive := node.Receive(release.Artifact{Part: release.Binary, SHA256: fmt.Sprintf("%x", sha256.Sum256(content))})
	d := newDisk(t)
	_, err := d.run(node.Command{Script: receive.Script, Input: slices.Concat(receive.Input, content[:5])})
	require.Error(t, err)
	assert.Empty(t, d.files())
	d.must(node.Command{Script: receive.Script, Input: slices.Concat(receive.Input, content)})
	assert.Equal(t, []string{"/var/lib/k3yard/upload/binary"}, d.files())
}
