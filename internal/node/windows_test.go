package node_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/node"
)

func startScript(t *testing.T, keys string) cloud.Script {
	c := clustertest.Cluster(t, "provider: azure\nkubernetes: {distribution: rke2}\nnetwork: {cni: {plugin: flannel}}\npools: [{name: web, os: windows}]\n"+keys)
	files, err := node.Files(c, worker(), secrets, ip("10.0.0.4"), nil)
	require.NoError(t, err)
	script, err := node.StartOnWindows(files)
	require.NoError(t, err)
	return script
}

// fakeWindows is the folder that testdata/fake-windows.ps1 works in.
type fakeWindows struct {
	*testing.T
	root string
}

type ending struct {
	Status        int
	Output, Calls string
}

type scriptRun struct {
	script cloud.Script
	boot   int
	broken bool
	want   ending
}

func (w fakeWindows) write(name string, content []byte) string {
	name = filepath.Join(w.root, name)
	require.NoError(w, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(w, os.WriteFile(name, content, 0o600))
	return name
}

// publish puts a release on the mirror, whose program says that it is the given one.
func (w fakeWindows) publish(version cluster.Version, says string, damaged bool) cloud.Script {
	program := fmt.Sprintf("#!/bin/sh\nif [ \"$*\" = 'agent service --add' ]; then mkdir '%s/service'; else echo 'rke2.exe version %s (0)'; echo go version; fi\n", w.root, says)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	require.NoError(w, archive.WriteHeader(&tar.Header{Name: "bin/rke2.exe", Mode: 0o755, Size: int64(len(program))}))
	_, err := archive.Write([]byte(program))
	require.NoError(w, err)
	require.NoError(w, archive.Close())
	require.NoError(w, zipper.Close())

	sum, folder := sha256.Sum256(packed.Bytes()), strings.ReplaceAll(string(version), "+", "%2B")
	if damaged {
		packed.WriteByte(0)
	}
	w.write("mirror/"+folder+"/rke2.windows-amd64.tar.gz", packed.Bytes())
	w.write("mirror/"+folder+"/sha256sum-amd64.txt", fmt.Appendf(nil, "%x  rke2.linux-amd64.tar.gz\n%x  rke2.windows-amd64.tar.gz\n", sha256.Sum256(packed.Bytes()), sum))
	return node.InstallOnWindows(version, "https://mirror.invalid/"+folder)
}

func (w fakeWindows) run(runs []scriptRun) {
	type request struct {
		File, Arguments string
		Boot            int
		Broken          bool
	}
	var requests []request
	for _, run := range runs {
		next := request{File: w.write(run.script.Name+".ps1", []byte(run.script.Text)), Boot: run.boot, Broken: run.broken}
		for _, p := range slices.Concat(run.script.Parameters, run.script.Protected) {
			next.Arguments += " -" + p.Name + " " + p.Value
		}
		requests = append(requests, next)
	}
	encoded, err := json.Marshal(requests)
	require.NoError(w, err)
	w.write("runs.json", encoded)

	var complaints strings.Builder
	pwsh := exec.CommandContext(w.Context(), "pwsh", "-NoProfile", "-NonInteractive", "-File", "testdata/fake-windows.ps1", "-Root", w.root)
	pwsh.Env, pwsh.Stderr = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"), &complaints
	output, err := pwsh.Output()
	require.NoError(w, err, "make test-tools installs pwsh. It said: %s", &complaints)
	var endings []ending
	require.NoError(w, json.Unmarshal(output, &endings), "%s", output)
	require.Len(w, endings, len(runs))
	for i, run := range runs {
		assert.Equal(w, run.want, endings[i], "run %d, of %s", i, run.script.Name)
	}
}

func TestTheWindowsScriptsParseAndRunInPowerShell(t *testing.T) {
	t.Parallel()
	w := fakeWindows{t, t.TempDir()}
	w.write("c/var/lib/rancher/rke2/agent/serving-kubelet.crt", []byte("CERTIFICATE\n"))
	containers, first := node.EnableContainers(), w.publish("v1.36.1+rke2r1", "v1.36.1+rke2r1", false)
	start, mirrored := startScript(t, ""), startScript(t, "registries: {mirrors: [{registry: docker.io, endpoints: [https://mirror.example]}]}")
	const restrict = `restrict C:\etc\rancher`
	runs := []scriptRun{
		{containers, 1, false, ending{0, node.RestartNeeded, "enable Containers, open TCP 10250, open UDP 4789"}},
		{containers, 1, false, ending{0, node.RestartNeeded, ""}},
		{first, 1, false, ending{1, "The Containers feature is not in force.", ""}},
		{containers, 2, false, ending{}},
		{first, 2, false, ending{0, "RKE2 v1.36.1+rke2r1 is installed.", ""}},
		{mirrored, 2, false, ending{0, "The kubelet answers.", restrict + ", start"}},
		{first, 2, false, ending{0, "RKE2 v1.36.1+rke2r1 is installed already.", ""}},
		// What cannot be had, or is damaged, stops nothing.
		{node.InstallOnWindows("v1.36.2+rke2r1", "https://mirror.invalid/none"), 2, false, ending{1, "sha256sum-amd64.txt could not be downloaded.", ""}},
		{w.publish("v1.36.3+rke2r1", "v1.36.3+rke2r1", true), 2, false, ending{1, "rke2.windows-amd64.tar.gz does not have the published SHA-256.", ""}},
		{w.publish("v1.36.4+rke2r1", "v1.36.4+rke2r10", false), 2, false, ending{1, "The download is not v1.36.4+rke2r1, and says: rke2.exe version v1.36.4+rke2r10 (0) go version", "stop"}},
		{first, 2, false, ending{0, "RKE2 v1.36.1+rke2r1 is installed.", "stop"}},
		{start, 2, true, ending{1, "event 8\nevent 9\nevent 10", restrict + ", stop, start"}},
		{node.WindowsCheckUp(), 3, false, ending{0, "3\nCERTIFICATE", ""}},
		{node.WindowsLog(2), 3, false, ending{0, "event 9\nevent 10", ""}},
	}
	w.run(runs)

	config, err := os.ReadFile(filepath.Join(w.root, "c/etc/rancher/rke2/config.yaml"))
	require.NoError(t, err)
	for _, line := range []string{"token: " + secrets.AgentToken(), "server: https://10.0.0.4:9345", "node-name: shop-bcdfg-web-x2x2", "- os=windows:NoSchedule"} {
		assert.Contains(t, string(config), line+"\n")
	}
	assert.NoFileExists(t, filepath.Join(w.root, "c/etc/rancher/rke2/registries.yaml"))
	assert.NoFileExists(t, filepath.Join(w.root, "c/etc/rancher/files.tar.gz"))
	assert.NoDirExists(t, filepath.Join(w.root, "c/etc/systemd"))

	embedded, err := filepath.Glob("scripts/windows/*.ps1")
	require.NoError(t, err)
	for _, name := range embedded {
		assert.FileExists(t, filepath.Join(w.root, filepath.Base(name)), "every script has been run")
	}
}

func TestTheTokenIsInAProtectedParameterThatFitsACommandLine(t *testing.T) {
	script := startScript(t, "")
	assert.Empty(t, script.Parameters)
	assert.NotContains(t, script.Text, secrets.AgentPassword)
	assert.Len(t, script.Protected, 1)

	noise := make([]byte, 6000)
	rand.Read(noise)
	_, err := node.StartOnWindows([]node.File{{Path: "/etc/rancher/rke2/registries.yaml", Content: noise}})
	assert.ErrorIs(t, err, node.ErrTooLargeForWindows)
}
