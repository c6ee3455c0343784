package machine_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	kubeletHealth = "curl -fsS http://127.0.0.1:10248/healthz"
	newer         = "v1.37.2+k3s1"
	day           = 24 * time.Hour
)

func (g *guest) install(role, release string) {
	g.site.Helper()
	g.must("curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=" + release + " INSTALL_K3S_SKIP_ENABLE=true sh -s - " + role)
}

func TestServersUpgradeBeforeAgents(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	agent := s.connect(4)
	for id := range int64(3) {
		g := s.connect(id + 1)
		g.install("server", newer)
		assert.Equal(t, 1, g.status("systemctl is-enabled k3s"))
		first.awaitAPI(nodePath(id+1), http.StatusOK, `"kubeletVersion":"`+version)
		first.awaitAPI("/version", http.StatusOK, version)
		if id == 2 {
			assert.Empty(t, s.incidents())
			agent.install("agent", newer)
			agent.must("systemctl restart --no-block k3s-agent")
			agent.awaitJournal("k3s-agent", "newer than the API server")
		}
		g.must("systemctl restart k3s")
		first.awaitAPI(nodePath(id+1), http.StatusOK, `"kubeletVersion":"`+newer)
	}
	first.awaitAPI("/version", http.StatusOK, newer)
	first.awaitAPI(nodePath(4), http.StatusOK, `"kubeletVersion":"`+newer)
	assert.Equal(t, []string{"kubelet-led m4"}, s.incidents())
	require.NoError(t, s.ClearIncidents())
	assert.Empty(t, s.incidents())
}

func TestAServerTakesOneMinorAtATime(t *testing.T) {
	s := newSite(t, "")
	g := s.prepare(1, "server", "cluster-init: true\ntoken: servers")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.BadRelease, Version: "v1.34.12+k3s1"}))
	for _, step := range []struct{ release, refusal string }{
		{"v1.33.2+k3s1", ""},
		{"v1.34.11+k3s1", "upgrade to v1.33.7+k3s3"},
		{"v1.33.13+k3s1", ""},
		{"v1.35.9+k3s1", "more than one minor"},
		{"v1.34.12+k3s1", "kubelet exited"},
		{"v1.34.11+k3s1", ""},
		{"v1.33.13+k3s1", "rollback needs an earlier snapshot"},
	} {
		g.install("server", step.release)
		assert.Equal(t, step.refusal == "", g.status("systemctl restart k3s") == 0, step.release)
		g.awaitJournal("k3s", step.refusal)
	}
	assert.Contains(t, s.incidents(), "minor-skipped m1")
}

func TestAStoppedKubeletsNodeStaysReadyForAWhile(t *testing.T) {
	s := newSite(t, "")
	first := s.found(1, "")
	agent := s.prepare(2, "agent", joinFirst)
	agent.must("systemctl start k3s-agent")
	began := time.Now()
	agent.must("systemctl stop k3s-agent")
	first.awaitAPI(nodePath(2), http.StatusOK, "NodeStatusUnknown")
	assert.GreaterOrEqual(t, time.Since(began), 50*time.Second/500)
}

func TestARebootChangesTheBootIDAndEmptiesRun(t *testing.T) {
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	s := newSite(t, "")
	g := s.found(1, "")
	before := g.must(bootID)
	require.NoError(t, s.RequireReboot("m1"))
	g.must("[ -e /run/reboot-required ] && [ -e /var/run/reboot-required ]")
	_, err := s.Fleet.Run(t.Context(), "m1", "systemctl reboot")
	require.NoError(t, err)
	require.Error(t, g.Wait())

	g = s.connect(1)
	after := g.must("[ ! -e /run/reboot-required ] && " + bootID)
	assert.NotEqual(t, before, after)
	g.awaitAPI(nodePath(1), http.StatusOK, `"bootID":"`+strings.TrimSpace(after)+`"`)
}

func TestAHangEndsWithThePowerButBrokenK3sDoesNot(t *testing.T) {
	s := newSite(t, "")
	g := s.found(1, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.BrokenK3s, Count: 1}))
	g.awaitJournal("k3s", "failed to start containerd")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.Hangs}))
	s.boot(2, "")
	require.NoError(t, s.PowerOn(s.spec(1, "")))
	assert.Equal(t, []string{"m2"}, s.running())

	require.NoError(t, s.PowerOff(1))
	g = s.boot(1, "")
	g.awaitJournal("k3s", "failed to start containerd")
	assert.Len(t, s.Faults(), 1)
	require.NoError(t, s.ClearFaults())
	g.awaitReady(1)

	require.ErrorIs(t, s.Inject(machine.Fault{Kind: machine.Hangs, Match: "m9"}), machine.ErrUnknownMachine)
	require.ErrorContains(t, s.Inject(machine.Fault{Kind: machine.BadRelease}), "needs a version")
}

func TestCertificatesRenewOnlyNearTheirEndOrAfterARotation(t *testing.T) {
	s := newSite(t, "")
	g := s.found(1, "")
	assertLife := func(days float64) {
		t.Helper()
		rest := []byte(g.must("cd " + serverDir + "/tls; cat ../../agent/{client,serving}-kubelet.crt " +
			"{client-admin,{serving,client}-kube-apiserver}.crt etcd/{client,server-client,peer-server-client}.crt"))
		for range 8 {
			var block *pem.Block
			block, rest = pem.Decode(rest)
			cert, err := x509.ParseCertificate(block.Bytes)
			require.NoError(t, err)
			assert.InDelta(t, days, time.Until(cert.NotAfter).Hours()/24, 0.5, cert.Subject)
		}
	}
	assertLife(365)
	require.NoError(t, s.AgeCertificates("m1", 130*day))
	g.must("systemctl restart k3s")
	assertLife(130)
	g.must("systemctl stop k3s && k3s certificate rotate && systemctl start k3s")
	assertLife(365)
	require.NoError(t, s.AgeCertificates("m1", 110*day))
	g.must("systemctl restart k3s")
	assertLife(365)

	agent := s.prepare(2, "agent", joinFirst)
	agent.must("systemctl start k3s-agent")
	require.NoError(t, s.AgeCertificates("m2", -time.Minute))
	g.awaitAPI(nodePath(2), http.StatusOK, "NodeStatusUnknown")
	agent.must("systemctl restart k3s-agent")
	g.awaitReady(2)
}

func TestFlockRunsOneCommandAtATime(t *testing.T) {
	g := newSite(t, "").boot(1, "")
	assert.Equal(t, 1, g.status("flock /run/a flock -n /run/a true"))
	assert.Equal(t, 3, g.status("flock /run/a flock -n /run/b sh -c 'exit 3'"))
	assert.Equal(t, 66, g.status("flock /none/a true"))
	assert.Equal(t, "1\n2\n", g.must(`flock /run/a sh -c 'touch /held; sleep 20; echo 1' &
		until [ -e /held ]; do sleep 1; done; flock /run/a echo 2; wait`))
}

func TestACommandOutlivesItsConnectionUntilItWrites(t *testing.T) {
	s := newSite(t, "")
	dropped, watcher := s.boot(1, ""), s.connect(1)
	session, err := dropped.NewSession()
	require.NoError(t, err)
	require.NoError(t, session.Start(`flock /run/a sh -c 'touch /began; cat; sleep 20; touch /outlived; while :; do echo; sleep 1; done'`))
	watcher.must("until [ -e /began ]; do sleep 1; done")
	require.NoError(t, dropped.Close())
	watcher.must("flock /run/a test -e /outlived")
}
