package remote_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
)

var (
	keys          = &pki.Secrets{LoginSeed: make([]byte, 32)}
	first, second = keys.FirstHostKey("first"), keys.FirstHostKey("second")
	loginKey, _   = keys.LoginKey().Private()
)

// machine is a CONNECT proxy that is itself the SSH server at the far end.
// Every command there echoes its input, and fails if it is "false".
type machine struct {
	hostKey atomic.Pointer[pki.SSHKey]
	logins  atomic.Int32
}

func start(t *testing.T) (*machine, *remote.Pool) {
	m := &machine{}
	m.hostKey.Store(&first)
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	proxy, err := url.Parse(server.URL)
	require.NoError(t, err)
	pool := remote.NewPool(remote.Route{Proxy: proxy})
	t.Cleanup(pool.Close)
	return m, pool
}

func (m *machine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect || r.Host != "127.0.0.2:22" {
		w.WriteHeader(http.StatusForbidden)
	} else if socket, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer socket.Close()
		fmt.Fprint(socket, "HTTP/1.1 200 OK\r\n\r\n")
		m.serve(socket)
	}
}

func (m *machine) serve(socket net.Conn) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		m.logins.Add(1)
		return &ssh.Permissions{}, nil
	}}
	config.PasswordCallback = func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) {
		m.logins.Add(1)
		return nil, errors.New("wrong password")
	}
	config.AddHostKey(m.hostKey.Load().Signer())
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		session, asked, err := offered.Accept()
		if err != nil {
			return
		}
		exec := <-asked
		_ = exec.Reply(true, nil)
		fmt.Fprint(session, "A greeting from .bashrc\nk3yard-output\n")
		_, _ = io.Copy(session, session)
		var exit struct{ Status uint32 }
		if string(exec.Payload[4:]) == "sh -c 'echo k3yard-output; false'" {
			exit.Status = 3
		}
		_, _ = session.SendRequest("exit-status", false, ssh.Marshal(exit))
		_ = session.Close()
	}
}

func knownBy(hostKeys ...pki.SSHKey) remote.Target {
	target := remote.Target{Name: "node", Login: remote.Login{Address: "127.0.0.2:22", User: remote.Root, Secret: remote.Secret{PrivateKey: loginKey}}}
	for _, key := range hostKeys {
		target.HostKeys = append(target.HostKeys, key.Public())
	}
	return target
}

func TestAnUnknownHostKeyIsRefusedBeforeSigningIn(t *testing.T) {
	m, pool := start(t)
	for _, target := range []remote.Target{knownBy(), knownBy(second)} {
		_, err := pool.Connect(t.Context(), target)
		require.ErrorIs(t, err, remote.ErrHostKey)
	}
	assert.Zero(t, m.logins.Load())
}

func TestAConnectionIsReusedOnlyWhileItsKeyIsTrusted(t *testing.T) {
	m, pool := start(t)
	old, err := pool.Connect(t.Context(), knownBy(first))
	require.NoError(t, err)
	again, err := pool.Connect(t.Context(), knownBy(first, second))
	require.NoError(t, err)
	assert.Same(t, old, again)

	_, err = pool.Connect(t.Context(), knownBy(second))
	require.ErrorIs(t, err, remote.ErrHostKey, "the machine has not switched yet")
	m.hostKey.Store(&second)
	fresh, err := pool.Connect(t.Context(), knownBy(second))
	require.NoError(t, err)
	assert.Equal(t, second.Public(), fresh.HostKey)
	_, err = old.Run(t.Context(), "cat", nil)
	assert.Error(t, err, "the old connection is closed")
}

func TestACommandsFailureCarriesItsLastLine(t *testing.T) {
	_, pool := start(t)
	conn, err := pool.Connect(t.Context(), knownBy(first))
	require.NoError(t, err)
	output, err := conn.Run(t.Context(), "cat", []byte("input"))
	require.NoError(t, err)
	assert.Equal(t, "input", output)

	_, err = conn.Run(t.Context(), "false", []byte("trying\nno space left\n"))
	require.ErrorAs(t, err, new(*remote.ExitError))
	assert.EqualError(t, err, "exit status 3: no space left")
}

func TestAProxysRefusalIsNamed(t *testing.T) {
	_, pool := start(t)
	_, err := pool.Connect(t.Context(), remote.Target{Login: remote.Login{Address: "127.0.0.3:22"}})
	assert.ErrorContains(t, err, "the proxy answered 403 Forbidden for 127.0.0.3:22")
}

func TestARefusedPasswordIsNotTriedAgainUntilSomethingChanges(t *testing.T) {
	m, pool := start(t)
	tries := func(password string) int32 {
		target := knownBy(first)
		target.Secret = remote.Secret{Password: password}
		_, err := pool.Connect(t.Context(), target)
		require.ErrorIs(t, err, remote.ErrSignIn)
		return m.logins.Swap(0)
	}
	assert.Equal(t, []int32{1, 1, 0}, []int32{tries("old"), tries("new"), tries("new")})
	pool.Forgive()
	assert.Equal(t, int32(1), tries("new"))
}

func TestCallersAtTheSameTimeShareOneSignIn(t *testing.T) {
	m, pool := start(t)
	all := func(target remote.Target, want error) int32 {
		var callers sync.WaitGroup
		for range 30 {
			callers.Go(func() {
				_, err := pool.Connect(t.Context(), target)
				assert.ErrorIs(t, err, want)
			})
		}
		callers.Wait()
		return m.logins.Swap(0)
	}
	mistaken := knownBy(first)
	mistaken.Secret = remote.Secret{Password: "wrong"}
	assert.Equal(t, int32(1), all(mistaken, remote.ErrSignIn))
	assert.Equal(t, int32(1), all(knownBy(first), nil))
}
