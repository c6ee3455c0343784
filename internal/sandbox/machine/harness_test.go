package machine_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/mirror"
)

const (
	version = "v1.36.5+k3s1"
	baseURL = "http://sandbox.test"
)

// Machine N is named mN and has the addresses 127.1.0.N and 10.0.1.N.
func name(id int64) string        { return fmt.Sprintf("m%d", id) }
func public(id int64) netip.Addr  { return netip.AddrFrom4([4]byte{127, 1, 0, byte(id)}) }
func private(id int64) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 1, byte(id)}) }

// flatCloud has one network, and a balancer at 10.0.2.1 in front of machine 1.
type flatCloud struct{}

func (c flatCloud) Route(from int64, to netip.AddrPort) (int64, netip.AddrPort, error) {
	if to.Addr().String() == "10.0.2.1" {
		to = netip.AddrPortFrom(private(1), to.Port())
	}
	if id, ok := c.Reach(from, to.Addr()); ok {
		return id, to, nil
	}
	return 0, to, errors.New("no route")
}

func (flatCloud) DefaultGateway(int64, netip.Addr) (int64, bool) { return 0, false }

func (flatCloud) Reach(_ int64, to netip.Addr) (int64, bool) {
	id := int64(to.As4()[3])
	return id, to == private(id)
}

func key(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

var clientKey, hostKey, strangerKey = key(1), key(2), key(3)

type site struct {
	*testing.T
	*machine.Fleet
	web *http.ServeMux
	cas *k3sconfig.CAs
}

func newSite(t *testing.T, stateDir string) *site {
	t.Helper()
	return newSiteAt(t, stateDir, 500)
}

func newSiteAt(t *testing.T, stateDir string, speed float64) *site {
	t.Helper()
	web := http.NewServeMux()
	web.Handle("/mirror/", http.StripPrefix("/mirror", mirror.New(mirror.Config{Installer: machine.Installer, Binary: machine.Binary, Images: machine.Images})))
	fleet, err := machine.NewFleet(machine.Config{Speed: speed, StateDir: stateDir, BaseURL: baseURL, Web: web})
	require.NoError(t, err)
	fleet.Connect(flatCloud{})
	t.Cleanup(func() { assert.NoError(t, fleet.Close()) })
	cas, err := k3sconfig.LoadCAs(fstest.MapFS{})
	require.NoError(t, err)
	return &site{T: t, Fleet: fleet, web: web, cas: cas}
}

func (s *site) signer(key ed25519.PrivateKey) ssh.Signer {
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(s, err)
	return signer
}

func (s *site) authorizedKey(key ed25519.PrivateKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(s.signer(key).PublicKey())))
}

// spec describes a machine whose user data ends with more.
func (s *site) spec(id int64, more string) compute.Machine {
	block, err := ssh.MarshalPrivateKey(hostKey, "")
	require.NoError(s, err)
	return compute.Machine{
		ID: id, Name: name(id), Arch: "x86", PublicIP: public(id),
		Links: []compute.Link{{NetworkID: 1, Range: netip.MustParsePrefix("10.0.0.0/16"), IP: private(id), MAC: "86:00:00:00:00:01"}},
		UserData: fmt.Sprintf("#cloud-config\nssh_keys: {ed25519_private: %q, ed25519_public: %q}\nssh_authorized_keys: [%q]\n%s",
			pem.EncodeToMemory(block), s.authorizedKey(hostKey), s.authorizedKey(clientKey), more),
	}
}

func (s *site) eventually(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, 30*time.Second, 2*time.Millisecond)
}

// login waits for the port and then tries once.
func (s *site) login(id int64, user string, key ed25519.PrivateKey, checkHost ssh.HostKeyCallback) (*guest, error) {
	var conn net.Conn
	s.eventually(func(c *assert.CollectT) {
		var err error
		conn, err = s.Dial(s.Context(), id, netip.Addr{}, netip.AddrPortFrom(public(id), 22))
		assert.NoError(c, err)
	})
	config := &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(s.signer(key))}, HostKeyCallback: checkHost}
	client, channels, requests, err := ssh.NewClientConn(conn, name(id), config)
	if err != nil {
		return nil, err
	}
	return &guest{site: s, Client: ssh.NewClient(client, channels, requests)}, nil
}

func (s *site) knownHost() ssh.HostKeyCallback {
	return ssh.FixedHostKey(s.signer(hostKey).PublicKey())
}

func (s *site) connect(id int64) *guest {
	s.Helper()
	g, err := s.login(id, "root", clientKey, s.knownHost())
	require.NoError(s, err)
	return g
}

func (s *site) boot(id int64, more string) *guest {
	s.Helper()
	require.NoError(s, s.PowerOn(s.spec(id, more)))
	return s.connect(id)
}

// guest is an SSH connection to a machine.
type guest struct {
	site *site
	*ssh.Client
}

func (g *guest) run(script, input string) machine.Result {
	g.site.Helper()
	session, err := g.NewSession()
	require.NoError(g.site, err)
	var stdout, stderr bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader(input), &stdout, &stderr
	var result machine.Result
	var exit *ssh.ExitError
	if err := session.Run(script); errors.As(err, &exit) {
		result.Status = exit.ExitStatus()
	} else {
		require.NoError(g.site, err)
	}
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	return result
}

func (g *guest) must(script string) string {
	g.site.Helper()
	result := g.run(script, "")
	require.Zero(g.site, result.Status, "%s\n%+v", script, result)
	return result.Stdout
}

func (g *guest) status(script string) int { return g.run(script, "").Status }

func (g *guest) write(path, content string) {
	g.site.Helper()
	require.Zero(g.site, g.run("install -D -m 600 /dev/stdin "+path, content))
}

func (g *guest) awaitJournal(unit, text string) {
	g.site.Helper()
	g.site.eventually(func(c *assert.CollectT) {
		assert.Contains(c, g.run("journalctl -u "+unit+" -n 20 --no-pager -o cat", "").Stdout, text)
	})
}

func installs(role string) string {
	return "runcmd:\n- curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=" + version + " INSTALL_K3S_SKIP_ENABLE=true sh -s - " + role + "\n"
}

func (s *site) token(user, password string) string {
	hash, err := k3sconfig.CAHash(s.cas.Server.CertPEM)
	require.NoError(s, err)
	return k3sconfig.Token{CAHash: hash, User: user, Password: password}.Encode()
}

// prepare installs and configures k3s, with valid tokens unless config overrides them.
func (s *site) prepare(id int64, role, config string) *guest {
	s.Helper()
	g := s.boot(id, installs(role))
	g.must("cloud-init status --wait")
	tokens := "token: " + s.token("node", "agents")
	if role == "server" {
		tokens = "agent-token: agents\ntoken: " + s.token("server", "servers")
	}
	g.write(k3sconfig.File, fmt.Sprintf("node-ip: %s\n%s\n", private(id), tokens))
	g.write(k3sconfig.File+".d/test.yaml", config)
	return g
}

const joinFirst = "server: https://10.0.1.1:6443\n"

func (s *site) found(id int64, config string) *guest {
	s.Helper()
	g := s.prepare(id, "server", "cluster-init: true\n"+config)
	for path, content := range s.cas.Files() {
		g.write(path, string(content))
	}
	g.must("systemctl enable --now k3s")
	return g
}

// api calls Kubernetes as an administrator, through the SSH connection.
func (g *guest) api(method, path string) (status int, body string, err error) {
	return g.send(method, path, "")
}

func (g *guest) send(method, path, content string) (status int, body string, err error) {
	cert, key, err := g.site.cas.Client.Issue(k3sconfig.Leaf{
		CommonName: "admin", Groups: []string{"system:masters"}, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	require.NoError(g.site, err)
	pair, err := tls.X509KeyPair(cert, key)
	require.NoError(g.site, err)
	client := http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			return g.DialContext(ctx, network, addr)
		},
		TLSClientConfig:   &tls.Config{RootCAs: g.site.cas.Server.Pool(), Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		DisableKeepAlives: true,
	}}
	request, err := http.NewRequestWithContext(g.site.Context(), method, "https://127.0.0.1:6443"+path, strings.NewReader(content))
	require.NoError(g.site, err)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	reply, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	data, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(data), errors.Join(err, reply.Body.Close())
}

func (g *guest) awaitAPI(path string, status int, text string) {
	g.site.Helper()
	g.site.eventually(func(c *assert.CollectT) {
		got, body, err := g.api(http.MethodGet, path)
		require.NoError(c, err)
		assert.Equal(c, status, got)
		assert.Contains(c, body, text)
	})
}

func (g *guest) awaitReady(ids ...int64) {
	g.site.Helper()
	for _, id := range ids {
		g.awaitAPI("/api/v1/nodes/"+name(id), http.StatusOK, "KubeletReady")
	}
}
