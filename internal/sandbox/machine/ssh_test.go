package machine_test

import (
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSessionCarriesStreamsAndStatus(t *testing.T) {
	g := newSite(t, "").boot(1, "")
	large := strings.Repeat("0123456789", 300_000)
	const script = `read -r word; echo "$word" >&2; cat; exit 7`
	for _, command := range []string{script, "sh -c '" + script + "'"} {
		assert.Equal(t, machine.Result{Stdout: large, Stderr: "first\n", Status: 7}, g.run(command, "first\n"+large))
	}
	assert.Equal(t, "it's\n", g.must(`sh -c 'echo "it'\''s"'`))

	_, _, err := g.SendRequest("keepalive@openssh.com", true, nil)
	require.NoError(t, err)
}

func TestOnlyRootWithAnAuthorizedKeyLogsIn(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	_, err := s.login(1, "root", strangerKey, s.knownHost())
	require.ErrorContains(t, err, "unable to authenticate")
	_, err = s.login(1, "ubuntu", clientKey, s.knownHost())
	require.ErrorContains(t, err, "unable to authenticate")
	assert.EqualValues(t, 1, s.Machines()[0].Connections)

	g.must("echo " + s.authorizedKey(strangerKey) + " >>~/.ssh/authorized_keys")
	_, err = s.login(1, "root", strangerKey, s.knownHost())
	require.NoError(t, err)
	assert.EqualValues(t, 2, s.Machines()[0].Connections)
}

func TestSessionsRunAtOnceAndDieWithTheirChannel(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	stuck, err := g.NewSession()
	require.NoError(t, err)
	_, err = stuck.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, stuck.Start("touch /tmp/began; cat; touch /tmp/survived"))
	g.must("until [ -f /tmp/began ]; do sleep 1; done")
	require.NoError(t, stuck.Close())

	// Powering off waits for every process, so the disk is final.
	require.NoError(t, s.PowerOff(1))
	_, err = s.ReadFile("m1", "/tmp/survived")
	require.Error(t, err)
	require.ErrorIs(t, g.Wait(), io.EOF)
}

func TestNestedShellOutlivesItsConnection(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	session, err := g.NewSession()
	require.NoError(t, err)
	require.NoError(t, session.Start("sh -c 'touch /tmp/began; until [ -f /tmp/go ]; do sleep 1; done; touch /tmp/survived'"))
	g.must("until [ -f /tmp/began ]; do sleep 1; done")
	require.NoError(t, g.Close())
	s.connect(1).must("touch /tmp/go; until [ -f /tmp/survived ]; do sleep 1; done")
}

func TestHostKeyChangesWhenTheServerRestarts(t *testing.T) {
	for _, verb := range []string{"restart", "reload"} {
		s := newSite(t, "")
		g := s.boot(1, "")
		line := g.must(`ssh-keygen -q -t ed25519 -N '' -f /root/next && mv next /etc/ssh/ssh_host_ed25519_key && cat next.pub`)
		next, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		require.NoError(t, err)
		s.connect(1)

		g.must("systemctl " + verb + " ssh")
		assert.Equal(t, "m1\n", g.must("hostname"))
		_, err = s.login(1, "root", clientKey, s.knownHost())
		require.ErrorContains(t, err, "host key mismatch")
		_, err = s.login(1, "root", clientKey, ssh.FixedHostKey(next))
		require.NoError(t, err)
	}
}

func TestReadableHostKeyStopsTheServer(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	assert.Equal(t, 1, g.status("chmod 644 /etc/ssh/ssh_host_ed25519_key; systemctl restart ssh"))
	g.awaitJournal("ssh", "too open")
	_, err := s.login(1, "root", clientKey, s.knownHost())
	require.Error(t, err)
}

func TestForwardingReachesOnlyWhatListens(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	s.boot(2, "")
	conn, err := g.Dial("tcp", "10.0.1.2:22")
	require.NoError(t, err)
	banner, err := io.ReadAll(io.LimitReader(conn, 7))
	require.NoError(t, err)
	assert.Equal(t, "SSH-2.0", string(banner))

	for _, closed := range []string{"127.0.0.1:6443", "10.0.1.9:22", "unknown.test:22"} {
		_, err := g.Dial("tcp", closed)
		var refusal *ssh.OpenChannelError
		require.ErrorAs(t, err, &refusal, closed)
	}
	_, err = s.Dial(t.Context(), 1, netip.Addr{}, netip.AddrPortFrom(public(2), 22))
	require.Error(t, err, "not this machine's address")
}
