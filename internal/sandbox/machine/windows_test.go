package machine_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/mirror"
)

const serversRelease = "v1.36.5+rke2r1"

// windowsID is that of the tests' one Windows machine.
const windowsID = 3

func (s *site) powerShell(script string) compute.ScriptResult {
	s.Helper()
	result, err := s.RunScript(s.Context(), windowsID, compute.Script{Text: "$ErrorActionPreference = 'Stop'\n" + script})
	require.NoError(s, err)
	return result
}

func (s *site) foundRKE2(id int64, plugin string) (agentToken string) {
	server := s.boot(id, "")
	server.must("curl -sfL " + baseURL + "/mirror/rke2/install.sh | INSTALL_RKE2_VERSION=" + serversRelease + " INSTALL_RKE2_ARTIFACT_URL=" + baseURL + "/mirror/rke2/releases sh -")
	server.write("/etc/rancher/rke2/config.yaml", fmt.Sprintf("node-ip: %s\ncni: %s\ningress-controller: none\nagent-token: agents\n", private(id), plugin))
	server.must("systemctl start rke2-server")
	return strings.TrimSpace(server.must("cat /var/lib/rancher/rke2/server/agent-token"))
}

func TestAWindowsMachineJoinsOnlyInTheRightOrderAndWithTheRightValues(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.web.Handle("/mirror/rke2/", http.StripPrefix("/mirror", mirror.NewRKE2(mirror.RKE2Config{
		Installer: machine.RKE2Installer(), Tarball: machine.RKE2Tarball, Images: machine.RKE2Images, Windows: machine.RKE2ForWindows,
	})))
	token := s.foundRKE2(1, "flannel")
	canalToken := s.foundRKE2(2, "canal")
	const id = windowsID
	spec := s.spec(id, "")
	spec.Image, spec.UserData = "windows-2022", ""
	require.NoError(t, s.PowerOn(spec))

	unpack := func(release string) string {
		return s.powerShell(`curl.exe -fsS -o C:\rke2.tgz ` + baseURL + "/mirror/rke2/releases/" + release + "/rke2.windows-amd64.tar.gz\n" + `tar.exe -xzf C:\rke2.tgz -C C:\`).Stderr
	}
	assert.Contains(t, unpack(serversRelease), "Containers feature")
	require.Zero(t, s.powerShell("Enable-WindowsOptionalFeature -Online -FeatureName Containers -All -NoRestart").Status)
	assert.Contains(t, unpack(serversRelease), "the machine restarted")
	require.NoError(t, s.PowerOff(id))
	require.NoError(t, s.PowerOn(spec))
	require.Empty(t, unpack(serversRelease))
	_, err := s.Dial(t.Context(), id, netip.Addr{}, netip.AddrPortFrom(public(id), 22))
	require.Error(t, err, "there is no SSH")
	assert.Contains(t, s.powerShell("Start-Service -Name rke2").Stderr, "cannot find any service")
	require.Zero(t, s.powerShell(`& 'C:\bin\rke2.exe' agent service --add`+"\n"+`New-Item -ItemType Directory -Force -Path C:\etc\rancher\rke2`).Status)

	const stop = "Stop-Service -Name rke2\nWait-Process -Name rke2 -Timeout 60 -ErrorAction SilentlyContinue\n"
	join := func(server, token, wanted string) {
		t.Helper()
		config := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "node-ip: %s\nserver: https://%s\ntoken: %s\n", private(id), server, token))
		require.Zero(t, s.powerShell(stop+`[IO.File]::WriteAllBytes('C:\etc\rancher\rke2\config.yaml', [Convert]::FromBase64String('`+config+"'))\nStart-Service -Name rke2"))
		s.eventually(func(c *assert.CollectT) {
			assert.Contains(c, s.powerShell("(Get-EventLog -LogName Application -Source rke2 -Newest 1).ReplacementStrings").Stdout, wanted)
		})
	}
	join("10.0.1.1:6443", token, "401 Unauthorized")
	join("10.0.1.1:9345", token+"x", "failed to retrieve configuration")
	join("10.0.1.2:9345", canalToken, "unsupported CNI canal")
	assert.Contains(t, unpack("v1.37.2+rke2r1"), "Can't unlink")
	s.powerShell(stop)
	require.Empty(t, unpack("v1.37.2+rke2r1"))
	join("10.0.1.1:9345", token, "v1.37.2")
	assert.Nil(t, s.Kubernetes(name(id)))

	s.powerShell(stop)
	require.Empty(t, unpack(serversRelease))
	join("10.0.1.1:9345", token, "is up and running")
	assert.Same(t, s.Kubernetes(name(1)), s.Kubernetes(name(id)))
}
