package remote_test

import (
	"net"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
	simulated "github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// lan is a sandbox's network of hosts.
type lan struct {
	*testing.T
	hosts *simulated.Hosts
	route remote.Route
}

func newLAN(t *testing.T) lan {
	t.Parallel()
	box := sandboxtest.Start(t, 1000)
	proxy, err := url.Parse(box.URL)
	require.NoError(t, err)
	return lan{T: t, hosts: box.Hosts(), route: remote.Route{Proxy: proxy}}
}

func (l lan) add(options simulated.HostOptions) remote.Target {
	options.LAN = "home"
	h, err := l.hosts.Add(options)
	require.NoError(l, err)
	return remote.Target{Name: h.Name, Login: remote.Login{
		Address: net.JoinHostPort(h.Address.String(), strconv.Itoa(int(h.Port))), User: h.User, HostKeys: []string{h.HostKey},
		Secret: remote.Secret{PrivateKey: h.PrivateKey, Certificate: h.Certificate, Password: h.Password},
	}}
}

func (l lan) status(target remote.Target) simulated.HostStatus {
	h, err := l.hosts.Get(target.Name)
	require.NoError(l, err)
	return h
}

// works connects, and sees that a script runs as root with its quotes and its own input alone.
func (l lan) works(target remote.Target) *remote.Conn {
	conn, err := remote.Connect(l.Context(), l.route, target)
	require.NoError(l, err, target.Name)
	l.Cleanup(conn.Close)
	output, err := conn.Run(l.Context(), `id -u; echo 'a  $b'; cat`, []byte("one\ntwo"))
	require.NoError(l, err, target.Name)
	assert.Equal(l, "0\na  $b\none\ntwo", output, target.Name)
	return conn
}

func (l lan) refusal(target remote.Target) error {
	_, err := remote.Connect(l.Context(), l.route, target)
	require.Error(l, err, target.Name)
	return err
}

func (l lan) scan(target remote.Target, keyType string) string {
	key, err := remote.Scan(l.Context(), l.route, target, func(key ssh.PublicKey) bool { return strings.HasPrefix(key.Type(), keyType) })
	require.NoError(l, err)
	if key == nil {
		return ""
	}
	return pki.AuthorizedKey(key)
}

func TestEachWayOfSigningInWorksWithItsOwnSecretOnly(t *testing.T) {
	l := newLAN(t)
	for _, way := range []simulated.SignIn{simulated.ByKey, simulated.ByCertificate, simulated.ByPassword, simulated.ByKeyboardInteractive} {
		target := l.add(simulated.HostOptions{Name: string(way), SignIn: way, Port: 2222, Family: simulated.IPv6})
		assert.Equal(t, l.status(target).IPv6, l.works(target).ArrivedAt(t.Context()))
		for _, wrong := range []remote.Secret{{PrivateKey: loginKey}, {Password: "a-wrong-password"}} {
			target.Secret = wrong
			require.ErrorIs(t, l.refusal(target), remote.ErrSignIn, way)
		}
	}
}

func TestSudoIsGivenThePasswordOnlyWhereItAsks(t *testing.T) {
	l := newLAN(t)
	asking := l.add(simulated.HostOptions{Name: "asking", User: "ops", SignIn: simulated.ByPassword, Sudo: simulated.SudoPassword})
	assert.Equal(t, l.status(asking).IPv4, l.works(asking).ArrivedAt(t.Context()))
	assert.Zero(t, l.status(asking).SudoFailures)

	byKey := l.add(simulated.HostOptions{Name: "by-key", User: "ops", Sudo: simulated.SudoPassword})
	byKey.Secret.SudoPassword, byKey.Secret.Password = byKey.Secret.Password, ""
	l.works(byKey)

	lenient := l.add(simulated.HostOptions{Name: "lenient", User: "ops", Sudo: simulated.SudoNoPassword})
	lenient.Secret.SudoPassword = "not-needed"
	l.works(lenient)
}

func TestSudosRefusalCostsOneTryAndQuotesNoPassword(t *testing.T) {
	l := newLAN(t)
	target := l.add(simulated.HostOptions{Name: "asking", User: "ops", Sudo: simulated.SudoPassword})
	target.Secret.Password = ""
	require.ErrorContains(t, l.refusal(target), "a password is required")
	target.Secret.SudoPassword = "a-wrong-password"
	err := l.refusal(target)
	require.ErrorIs(t, err, remote.ErrSudo)
	assert.NotContains(t, err.Error(), "a-wrong-password")
	assert.EqualValues(t, 1, l.status(target).SudoFailures)

	for _, sudo := range []simulated.Sudo{simulated.SudoNone, simulated.SudoNotInstalled} {
		target := l.add(simulated.HostOptions{Name: string(sudo), User: "ops", SignIn: simulated.ByPassword, Sudo: sudo})
		require.ErrorIs(t, l.refusal(target), remote.ErrSudo)
		conn, err := remote.SignIn(t.Context(), l.route, target)
		require.NoError(t, err, "signing in alone needs no sudo")
		conn.Close()
	}
}

func TestABastionLeadsToAHiddenHostAndItsFaultsAreItsOwn(t *testing.T) {
	l := newLAN(t)
	gate := l.add(simulated.HostOptions{Name: "gate", User: "jump", SignIn: simulated.ByPassword})
	target := l.add(simulated.HostOptions{Name: "hidden", Hidden: true})
	require.ErrorContains(t, l.refusal(target), "504")
	target.Bastion = &gate.Login
	l.works(target)
	assert.Equal(t, target.HostKeys[0], l.scan(target, ""))

	require.NoError(t, l.hosts.PowerOff("hidden"))
	assert.NotErrorAs(t, l.refusal(target), new(*remote.BastionError))
	require.NoError(t, l.hosts.ChangeHostKey("gate"))
	attempts := l.status(gate).AuthAttempts
	err := l.refusal(target)
	require.ErrorAs(t, err, new(*remote.BastionError))
	require.ErrorIs(t, err, remote.ErrHostKey)
	assert.Equal(t, attempts, l.status(gate).AuthAttempts)
}

func TestAnyOfAHostsKeysCanBeTheTrustedOne(t *testing.T) {
	l := newLAN(t)
	target := l.add(simulated.HostOptions{Name: "all", HostKeyTypes: []string{"ed25519", "ecdsa", "rsa"}})
	assert.Equal(t, target.HostKeys[0], l.scan(target, ""), "the best comes first")
	assert.Empty(t, l.scan(target, "ssh-dss"))
	others := []string{l.scan(target, "ecdsa"), l.scan(target, "ssh-rsa")}
	assert.Zero(t, l.status(target).AuthAttempts, "a scan offers no secret")
	for _, key := range others {
		target.HostKeys = []string{key}
		assert.Equal(t, key, l.works(target).HostKey)
	}
}

func TestAChangedKeyOrOneOfAnotherTypeIsRefusedBeforeThePassword(t *testing.T) {
	l := newLAN(t)
	target := l.add(simulated.HostOptions{Name: "old", HostKeyTypes: []string{"rsa"}, SignIn: simulated.ByPassword})
	assert.Equal(t, target.HostKeys[0], l.scan(target, ""))
	l.works(target)
	require.NoError(t, l.hosts.ChangeHostKey("old"))
	attempts := l.status(target).AuthAttempts
	require.ErrorIs(t, l.refusal(target), remote.ErrHostKey)
	target.HostKeys = []string{first.Public()}
	require.ErrorIs(t, l.refusal(target), remote.ErrHostKey)
	assert.Equal(t, attempts, l.status(target).AuthAttempts)
}
