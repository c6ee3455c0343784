package sandboxed

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/pki"
)

// publicName is never looked up: each visitor dials a loopback address in its place.
const publicName = "k3yard.test"

// frontWorld is a k3yard that variables alone configure, with the servers around it.
type frontWorld struct {
	t   *testing.T
	ctx context.Context
	dir string
	ca  pki.Pair

	listen, gateway, token string
	env                    []string
	k3yard                 *daemon
}

func newFrontWorld(t *testing.T) *frontWorld {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	ca, err := pki.NewCA("test")
	require.NoError(t, err)
	w := &frontWorld{t: t, ctx: ctx, dir: t.TempDir(), ca: ca, token: rand.Text() + rand.Text()}
	w.listen, w.gateway = w.address(), w.address()
	return w
}

func (w *frontWorld) address() string {
	address, err := scenario.FreeAddress(w.ctx)
	require.NoError(w.t, err)
	return address
}

func portOfAddress(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func publicURLAt(address string) string {
	return "https://" + publicName + ":" + portOfAddress(address)
}

func (w *frontWorld) write(name string, text []byte) string {
	file := filepath.Join(w.dir, name)
	require.NoError(w.t, os.WriteFile(file, text, 0o600))
	return file
}

func (w *frontWorld) issue() pki.Pair {
	pair, err := w.ca.IssueServer([]string{publicName, "127.0.0.1"}, time.Now().Add(90*24*time.Hour))
	require.NoError(w.t, err)
	return pair
}

// daemon is a server that runs until the test ends.
type daemon struct {
	*scenario.Process
	w   *frontWorld
	log string
}

func (w *frontWorld) run(env []string, program string, args ...string) *daemon {
	log, err := os.CreateTemp(w.dir, "log")
	require.NoError(w.t, err)
	defer log.Close()
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{"HOME=" + w.dir}, env...), log, log
	process, err := scenario.StartProcess(cmd)
	require.NoError(w.t, err, "`make test-tools` installs the programs that tests drive")
	d := &daemon{Process: process, w: w, log: log.Name()}
	w.t.Cleanup(func() {
		_ = d.End(syscall.SIGKILL)
		if w.t.Failed() {
			w.t.Logf("%s printed:\n%s", program, d.output())
		}
	})
	return d
}

func (d *daemon) output() string {
	text, err := os.ReadFile(d.log)
	require.NoError(d.w.t, err)
	return string(text)
}

func (d *daemon) until(check func() error) {
	d.w.t.Helper()
	require.NoError(d.w.t, scenario.Wait(d.w.ctx, pollEvery, func() error {
		err := check()
		if err != nil && d.Exited() {
			return scenario.Hopeless(fmt.Errorf("the server has ended: %w", err))
		}
		return err
	}))
}

// awaitOutput returns the first match.
func (d *daemon) awaitOutput(pattern string) (found string) {
	d.w.t.Helper()
	d.until(func() error {
		if found = regexp.MustCompile(pattern).FindString(d.output()); found == "" {
			return fmt.Errorf("nothing has matched %s", pattern)
		}
		return nil
	})
	return found
}

// serve starts k3yard with further variables, and waits until it listens.
func (w *frontWorld) serve(env ...string) {
	w.t.Helper()
	w.env = append([]string{
		"K3YARD_LISTEN=" + w.listen, "K3YARD_GATEWAY_LISTEN=" + w.gateway, "K3YARD_DATA_DIR=" + filepath.Join(w.dir, "data"), "K3YARD_BOOTSTRAP_TOKEN=" + w.token,
	}, env...)
	w.k3yard = w.run(w.env, binary, "serve")
	w.k3yard.awaitOutput("k3yard is running")
}

func (w *frontWorld) stop() {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.End(syscall.SIGTERM))
}

func (w *frontWorld) health() ending { return command(w.t, "", w.env, "health") }

// visitor is a browser, or a client of the API.
type visitor struct {
	w      *frontWorld
	url    string
	client *http.Client
	// header goes with every request.
	header http.Header
	csrf   string
}

// visit connects from one loopback address to another, whatever host the URL names.
func (w *frontWorld) visit(base, from, to string, roots []byte) *visitor {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(roots)
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	jar, err := cookiejar.New(nil)
	require.NoError(w.t, err)
	return &visitor{w: w, url: base, header: http.Header{}, client: &http.Client{
		Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return dialer.DialContext(ctx, network, to)
			},
			TLSClientConfig: &tls.Config{RootCAs: trusted}, ForceAttemptHTTP2: true, DisableKeepAlives: true,
		},
	}}
}

func (v *visitor) api() *scenario.Client {
	return &scenario.Client{URL: v.url, Token: v.w.token, HTTP: v.client}
}

// open posts the form, or gets the page if there is none.
func (v *visitor) open(path string, form url.Values) (*http.Response, error) {
	method, header := http.MethodGet, v.header.Clone()
	if form != nil {
		method = http.MethodPost
		form.Set("csrf", v.csrf)
		header.Set("Content-Type", "application/x-www-form-urlencoded")
		header.Set("Origin", v.url)
	}
	request, err := http.NewRequestWithContext(v.w.ctx, method, v.url+path, strings.NewReader(form.Encode()))
	require.NoError(v.w.t, err)
	request.Header = header
	return v.client.Do(request)
}

func (v *visitor) send(path string, form url.Values) scenario.Reply {
	v.w.t.Helper()
	response, err := v.open(path, form)
	require.NoError(v.w.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(v.w.t, err)
	if found := formToken.FindSubmatch(body); found != nil {
		v.csrf = string(found[1])
	}
	return scenario.Reply{Status: response.StatusCode, Header: response.Header, Body: body}
}

// awaitCertificate returns the serial number of a trusted one other than the old.
func (v *visitor) awaitCertificate(server *daemon, old string) (serial string) {
	v.w.t.Helper()
	server.until(func() error {
		response, err := v.open("/healthz", nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		require.Equal(v.w.t, "HTTP/2.0", response.Proto)
		if serial = response.TLS.PeerCertificates[0].SerialNumber.String(); serial == old {
			return fmt.Errorf("the certificate is still %s", old)
		}
		return nil
	})
	return serial
}

func firstAdmin() url.Values {
	return url.Values{"email": {"admin@example.com"}, "password": {"a long enough password"}}
}

// claim creates the first admin with the link that k3yard printed, and returns the session's cookie.
func (v *visitor) claim() *http.Cookie {
	v.w.t.Helper()
	path := strings.TrimSpace(v.w.k3yard.awaitOutput(`/setup\?token=\S+\n`))
	v.send(path, nil)
	form := firstAdmin()
	form.Set("token", strings.TrimPrefix(path, "/setup?token="))
	claimed := v.send("/setup", form)
	require.Equal(v.w.t, http.StatusSeeOther, claimed.Status, "%s", claimed.Body)
	require.Equal(v.w.t, http.StatusOK, v.send("/clusters", nil).Status)
	return v.cookieOf(claimed)
}

func (v *visitor) cookieOf(reply scenario.Reply) *http.Cookie {
	v.w.t.Helper()
	cookie, err := http.ParseSetCookie(reply.Header.Get("Set-Cookie"))
	require.NoError(v.w.t, err)
	return cookie
}
