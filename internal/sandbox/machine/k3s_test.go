package machine_test

import (
	"crypto/tls"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// threeServersAndAnAgent are machines 1 to 4.
func (s *site) threeServersAndAnAgent() *guest {
	agent := s.prepare(4, "agent", joinFirst+"node-label: [pool=a]\nnode-taint: ['gpu=yes:NoSchedule']")
	agent.must("systemctl enable --now --no-block k3s-agent")
	second, third := s.prepare(2, "server", joinFirst), s.prepare(3, "server", joinFirst+"cluster-init: true")
	first := s.found(1, "")
	second.must("systemctl enable --now --no-block k3s")
	third.must("systemctl enable --now k3s")
	first.awaitReady(1, 2, 3, 4)
	return first
}

func TestServersAndAgentsFormOneCluster(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	first.awaitAPI("/api/v1/nodes/m4", http.StatusOK, `"pool":"a"`)
	first.awaitAPI("/api/v1/nodes/m4", http.StatusOK, `"key":"gpu"`)
	first.awaitAPI("/ping", http.StatusOK, "pong")
	s.connect(3).awaitAPI("/cacerts", http.StatusOK, string(s.cas.Server.CertPEM))
	assert.Equal(t, 1, s.ClustersFounded())
	assert.Same(t, s.Kubernetes("m1"), s.Kubernetes("m4"))

	s.found(5, "")
	assert.Equal(t, 2, s.ClustersFounded())
	assert.NotSame(t, s.Kubernetes("m1"), s.Kubernetes("m5"))
}

func TestQuorumIsLostAndRegained(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	require.NoError(t, s.PowerOff(2))
	first.awaitAPI("/api/v1/nodes/m2", http.StatusOK, "NodeStatusUnknown")
	require.NoError(t, s.Destroy(3))
	first.awaitAPI("/api/v1/nodes", http.StatusServiceUnavailable, "")
	first.awaitAPI("/ping", http.StatusOK, "pong")

	late := s.prepare(5, "server", joinFirst)
	assert.Equal(t, 1, late.status("systemctl start k3s"))
	late.awaitJournal("k3s", "unhealthy cluster")
	s.boot(2, "")
	first.awaitReady(2)
	assert.Equal(t, 1, late.status("systemctl restart k3s"), "a dead voter blocks a join")
	first.deleteNode(3)
	first.awaitReady(5)
	assert.Equal(t, []string{"quorum-lost m3"}, s.incidents())
}

func TestAgentRestartsWithoutItsFirstServer(t *testing.T) {
	s := newSite(t, "")
	s.threeServersAndAnAgent()
	agent := s.connect(4)
	agent.must("systemctl restart k3s-agent")
	require.NoError(t, s.Destroy(1))
	agent.must("systemctl restart k3s-agent")
	s.connect(2).awaitReady(4)
}

func TestMistakesFailWithAJournalLine(t *testing.T) {
	s := newSite(t, "")
	s.found(1, "")
	otherHash := "token: K10" + strings.Repeat("0", 64) + "::node:agents"
	for i, c := range []struct{ role, config, line string }{
		{"server", "token: wrong", "not authorized"},
		{"server", "agent-token: wrong", "agent-token differs"},
		{"server", otherHash, "CA hash does not match"},
		{"server", "server: https://10.0.1.99:6443", "failed to get CA certs"},
		{"server", "server: https://10.0.2.1:6443", "not 10.0.2.1"},
		{"server", "secrets-encryption: true", "critical configuration value mismatch"},
		{"server", "node-name: m1", "duplicate node name"},
		{"server", "node-ip: 10.0.1.99", "not found in the host's network interfaces"},
		{"server", "flannel-iface: eth1", "unable to find interface eth1"},
		{"server", "tls-sans: [a]", "not defined: -tls-sans"},
		{"agent", "token: servers", "not authorized"},
		{"agent", otherHash, "CA hash does not match"},
		{"agent", "server: https://10.0.1.1:6444", "connection refused"},
		{"agent", "node-name: m1", "Node password rejected"},
	} {
		id := int64(10 + i)
		g := s.prepare(id, c.role, joinFirst+c.config)
		if c.role == "server" {
			assert.Equal(t, 1, g.status("systemctl start k3s"), c.config)
			g.awaitJournal("k3s", c.line)
		} else {
			g.must("systemctl start --no-block k3s-agent")
			g.awaitJournal("k3s-agent", c.line)
			assert.Equal(t, "activating\n0\n", g.must("systemctl show -p ActiveState,NRestarts --value k3s-agent"), "an agent retries by itself")
		}
		assert.Nil(t, s.Kubernetes(name(id)), c.config)
		require.NoError(t, s.Destroy(id))
	}
}

func TestCertificateHasOnlyLegitimateNames(t *testing.T) {
	s := newSite(t, "")
	s.found(1, "tls-san: [10.0.2.1, api.test]")
	s.prepare(2, "agent", "server: https://10.0.2.1:6443").must("systemctl start k3s-agent")
	for host, valid := range map[string]bool{"10.0.1.1": true, "api.test": true, "127.1.0.1": false, "other.test": false} {
		conn, err := s.Dial(t.Context(), 1, netip.Addr{}, netip.AddrPortFrom(public(1), 6443))
		require.NoError(t, err)
		client := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: s.cas.Server.Pool(), MinVersion: tls.VersionTLS12})
		assert.Equal(t, valid, client.HandshakeContext(t.Context()) == nil, host)
		require.NoError(t, conn.Close())
	}
}

func TestDeletingANodeFreesItsNameAndMember(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	remove := func(id int64) {
		require.NoError(t, s.Destroy(id))
		first.deleteNode(id)
	}
	remove(3)
	remove(4)
	s.prepare(5, "server", joinFirst+"node-name: m3").must("systemctl start k3s")
	s.prepare(6, "agent", joinFirst+"node-name: m4").must("systemctl start k3s-agent")
	require.NoError(t, s.PowerOff(2))
	first.awaitReady(1, 3, 4)
}

func TestServerWithoutClusterInitTakesNoOtherServer(t *testing.T) {
	s := newSite(t, "")
	s.prepare(1, "server", "token: servers").must("systemctl start k3s")
	second := s.prepare(2, "server", joinFirst+"token: servers")
	assert.Equal(t, 1, second.status("systemctl start k3s"))
	second.awaitJournal("k3s", "etcd disabled")
}

func TestFounderResumesButNotWithAnotherToken(t *testing.T) {
	s := newSite(t, "")
	g := s.found(1, "")
	g.must("systemctl restart k3s")
	assert.Equal(t, 1, s.ClustersFounded())
	g.write(k3sconfig.File+".d/z.yaml", "token: changed")
	assert.Equal(t, 1, g.status("systemctl restart k3s"))
	g.awaitJournal("k3s", "encrypted with different token")
}
