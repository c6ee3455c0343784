package node_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/release"
)

func TestCommands(t *testing.T) {
	commands := map[string]node.Command{
		"make host key": node.MakeHostKey(), "switch host key": node.SwitchHostKey(),
		"await cloud-init": node.AwaitCloudInit(), "cloud-init log": node.CloudInitLog(),
		"check installer failed": node.CheckInstallerFailed(), "install again": node.InstallAgain(), "print version": node.K3s.PrintVersion(),
		"list interfaces": node.ListInterfaces(), "raise interface": node.RaiseInterface("enp7s0"), "check path": node.CheckPath(ip("10.0.0.3"), 1450),
		"write":        node.File{Path: "/etc/example", Content: []byte("text\n")}.Write(),
		"start server": node.K3s.Start(cluster.RoleControlPlane), "start agent": node.K3s.Start(cluster.RoleWorker),
		"check owner": checkOwner("id"), "reserve": node.K3s.Reserve("id"), "uninstall": node.K3s.Uninstall("id", "kept"), "receive": node.Receive(release.Artifact{Part: release.Binary, SHA256: "sum"}),
		"install first": node.Supply{Upload: true}.Install(&cluster.Node{}, clustertest.Version), "install": node.Supply{}.Install(&cluster.Node{Milestone: cluster.Joined}, clustertest.Version),
		"print installed": node.K3s.PrintInstalled(cluster.RoleWorker), "restart": node.K3s.Restart(cluster.RoleWorker), "stop": node.K3s.Stop(cluster.RoleControlPlane),
		"rotate": node.K3s.RotateCertificates(cluster.RoleControlPlane), "reboot": node.Reboot(), "check kubelet": node.CheckKubelet(&cluster.Node{}),
		"check up server": node.K3s.CheckUp(cluster.RoleControlPlane), "check up agent": node.K3s.CheckUp(cluster.RoleWorker),
		"save snapshot": node.K3s.SaveSnapshot("name"), "read snapshot": node.K3s.ReadSnapshot("file"), "delete snapshot": node.K3s.DeleteSnapshot("file"),
		"stage own snapshot": node.K3s.StageOwnSnapshot("file"), "stage snapshot": node.StageSnapshot("file"), "drop staged": node.DropStaged(),
		"reset etcd": node.K3s.ResetEtcd("file"), "wipe etcd": node.K3s.WipeEtcd(), "check etcd data": node.K3s.CheckEtcdData(),
		"prepare NAT": node.PrepareNAT(), "read given": node.K3s.ReadGiven(), "withdraw": node.File{Path: "/etc/example", Withdrawn: true}.Write(),
		"check running": node.K3s.CheckRunning(cluster.RoleControlPlane),
		"server log":    node.K3s.ServiceLog(cluster.RoleControlPlane), "agent log": node.K3s.ServiceLog(cluster.RoleWorker),
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		command := commands[name]
		_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(command.Script), name)
		require.NoError(t, err)
		fmt.Fprintf(&text, "==> %s, with input %q\n%s\n", name, command.Input, command.Script)
	}
	golden.Equal(t, "commands", text.String())
}

func TestAFileIsWrittenWholeOrNotAtAll(t *testing.T) {
	file := node.File{Path: filepath.Join(t.TempDir(), "a $HOME", "it's"), Content: []byte("$(false) \\n\x00\n")}
	run := func(input []byte) error {
		shell := exec.CommandContext(t.Context(), "sh", "-c", file.Write().Script)
		shell.Stdin = bytes.NewReader(input)
		return shell.Run()
	}
	input := file.Write().Input
	require.NoError(t, run(input))
	require.Error(t, run(input[:len(input)-1]), "the connection broke")

	content, err := os.ReadFile(file.Path)
	require.NoError(t, err)
	assert.Equal(t, file.Content, content)
	info, err := os.Stat(file.Path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestThePrivateInterfaceIsFoundByAddress(t *testing.T) {
	const links = `[{"ifname":"eth1","mtu":1450,"address":"86:00:00:00:00:aa","addr_info":[{"local":"10.0.0.50"}]}, {},
		{"ifname":"wg0","addr_info":[]}, {"ifname":"enp7s0","address":"86:00:00:00:00:bb","addr_info":[{"local":"fe80::1"},{"local":"10.0.0.5"}]}]`
	for _, c := range []struct {
		address, mac string
		want         node.Interface
	}{
		{"10.0.0.5", "86:00:00:00:00:aa", node.Interface{Name: "enp7s0", HasAddress: true}},
		{"10.0.0.6", "86:00:00:00:00:BB", node.Interface{Name: "enp7s0"}},
		{"10.0.0.6", "", node.Interface{}},
	} {
		got, err := node.FindInterface(links, ip(c.address), c.mac)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
	_, err := node.FindInterface("ip: not found", ip("10.0.0.5"), "")
	assert.Error(t, err)
}

func TestReadingWhatK3sPrints(t *testing.T) {
	assert.Equal(t, cluster.Version("v1.36.5+k3s1"), node.ParseVersion("k3s version v1.36.5+k3s1 (0a1b2c3d)\ngo version go1.26.1\n"))
	assert.Empty(t, node.ParseVersion("Segmentation fault"))
	assert.Equal(t, `unknown flag "x"`, node.LastWords(`level=fatal msg="earlier"`+"\n"+`time="t" level=fatal msg="unknown flag \"x\""`+"\nFailed to start k3s.\n"))
	assert.Equal(t, "Killed", node.LastWords("starting\nKilled\n"))
}
