package machine_test

import (
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestCloudInitWritesFilesAndRunsCommandsOnce(t *testing.T) {
	s := newSite(t, "")
	const config = `ssh_pwauth: false
write_files:
- {path: /opt/a/secret, permissions: "0600", encoding: b64, content: aGVsbG8K}
runcmd:
- "false"
- [sh, -c, 'echo "$0" >>/opt/runs', "it's $HOME"]
- cat /opt/a/secret
`
	g := s.boot(1, config)
	assert.Equal(t, "status: done\n", g.must("cloud-init status --wait"))
	assert.Equal(t, "600\n", g.must("stat -c %a /opt/a/secret"))
	assert.Contains(t, g.must("cat /var/log/cloud-init-output.log"), "hello\n")

	require.NoError(t, s.PowerOff(1))
	assert.Equal(t, "it's $HOME\n", s.boot(1, config).must("cloud-init status --wait >/dev/null; cat /opt/runs"))
}

func TestCloudInitReportsRunningAndThenItsLastCommand(t *testing.T) {
	g := newSite(t, "").boot(1, "runcmd:\n- until [ -f /go ]; do sleep 1; done\n- snap install x\n")
	assert.Equal(t, "status: running\n", g.must("cloud-init status"))
	result := g.run("touch /go; cloud-init status --wait --long", "")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stdout, "status: error")
	assert.Contains(t, g.must("tail /var/log/cloud-init-output.log"), "snap: command not found")
}

func TestBadUserDataIsAnErrorThatTheCloudsKeyCanRead(t *testing.T) {
	for userData, problem := range map[string]string{
		"runcmd: []":                         "#cloud-config",
		"#cloud-config\nrun_cmd: []":         "run_cmd",
		"#cloud-config\nruncmd: [echo a: b]": "a runcmd entry",
		"#cloud-config\nwrite_files: [{path: /a, permissions: 600}]":        "permissions",
		"#cloud-config\nwrite_files: [{path: /a, encoding: rot13}]":         "encoding",
		"#cloud-config\nwrite_files: [{path: /a, content: b, mode: '600'}]": "mode",
	} {
		s := newSite(t, "")
		spec := s.spec(1, "")
		spec.UserData, spec.SSHKeys = userData, []string{s.authorizedKey(clientKey)}
		require.NoError(t, s.PowerOn(spec))
		g, err := s.login(1, "root", clientKey, func(host string, addr net.Addr, key ssh.PublicKey) error {
			assert.Error(t, s.knownHost()(host, addr, key), "the machine makes its own key")
			return nil
		})
		require.NoError(t, err)
		result := g.run("cloud-init status --wait --long", "")
		assert.Equal(t, 1, result.Status, userData)
		assert.Contains(t, result.Stdout, problem)
	}
}

func TestDisableRootRefusesCommands(t *testing.T) {
	assert.Equal(t, 142, newSite(t, "").boot(1, "disable_root: true").status("true"))
}

func TestInstallerFollowsItsVariables(t *testing.T) {
	s := newSite(t, "")
	spec := s.spec(1, installs("agent"))
	spec.Arch = "arm"
	require.NoError(t, s.PowerOn(spec))
	g := s.connect(1)
	assert.Contains(t, g.must("cloud-init status --wait && k3s --version"), "k3s version "+version+" (")
	assert.Equal(t, "disabled\ninactive\n", g.run("systemctl is-enabled k3s-agent; systemctl is-active k3s-agent", "").Stdout)

	g.must("curl -fsSL https://get.k3s.io/ | INSTALL_K3S_CHANNEL=v1.35 INSTALL_K3S_SKIP_START=true sh")
	assert.Contains(t, g.must("k3s --version"), "v1.35.")
	assert.Equal(t, "enabled\ninactive\n", g.run("systemctl is-enabled k3s; systemctl is-active k3s", "").Stdout)

	g.must("curl -fsSL https://get.k3s.io | INSTALL_K3S_EXEC='--node-name other' K3S_TOKEN=pw sh")
	assert.True(t, s.Kubernetes("m1").HasNode("other"))
	assert.Contains(t, g.must("cat /var/lib/rancher/k3s/server/token"), "::server:pw\n")

	g.write("/tmp/k3s", string(machine.Binary(version, "amd64")))
	result := g.run("chmod +x /tmp/k3s; /tmp/k3s --version", "")
	assert.Equal(t, 126, result.Status)
	assert.Contains(t, result.Stderr, "Exec format error")
}

func TestInstallerRefusesADamagedDownload(t *testing.T) {
	s := newSite(t, "")
	s.web.HandleFunc("/mirror/k3s/releases/{version}/k3s", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("cut short"))
	})
	g := s.boot(1, installs("server"))
	assert.Equal(t, 1, g.status("cloud-init status --wait"))
	assert.Contains(t, g.must("cat /var/log/cloud-init-output.log"), "sha256 does not match")
	assert.Equal(t, 127, g.status("k3s --version"))
}

func TestCurlKnowsOnlyTheSandbox(t *testing.T) {
	g := newSite(t, "").boot(1, "")
	assert.Contains(t, g.must("curl -fs https://update.k3s.io/v1-release/channels"), `"stable"`)
	assert.Equal(t, 22, g.status("curl -f "+baseURL+"/missing"))
	assert.Zero(t, g.status("curl "+baseURL+"/missing"))
	assert.Equal(t, 23, g.status("curl -o /missing/file https://get.k3s.io"))
	for _, foreign := range []string{"https://unknown.test/", baseURL + ".other.test/", "https://get.k3s.io.other.test"} {
		assert.Equal(t, 6, g.status("curl --retry 2 "+foreign), foreign)
	}
}
