package hygiene

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

const (
	speed     = 100
	pollEvery = 100 * time.Millisecond
	admin     = "admin@example.com"
	oneServer = "controlPlane: {count: 1, serverTypes: [cx23], locations: [fsn1]}\n"
	oneWorker = "pools: [{name: web, count: 1, serverTypes: [cx33], locations: [fsn1]}]\n"
)

// world is one test's own k3yard and sandbox.
type world struct {
	t       *testing.T
	ctx     context.Context
	k3yard  *scenario.Dashboard
	dataDir string
	box     *sandboxtest.Server
}

// start takes the time after which the test counts as failed, and k3yard's further variables.
func start(t *testing.T, patience time.Duration, env ...string) *world {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w := &world{t: t, ctx: ctx, dataDir: filepath.Join(t.TempDir(), "data"), box: sandboxtest.Start(t, speed)}
	w.k3yard = must(scenario.StartDashboard(ctx, scenario.Options{Binary: binary, DataDir: w.dataDir, Env: env}))(w)
	t.Cleanup(w.k3yard.Kill)
	return w
}

// must is for a call that only sets a test up, whose error fails it.
func must[T any](value T, err error) func(*world) T {
	return func(w *world) T {
		w.t.Helper()
		require.NoError(w.t, err)
		return value
	}
}

func (w *world) database() string { return filepath.Join(w.dataDir, "k3yard.db") }

func (w *world) hetznerAccount(name, token string) scenario.Account {
	return scenario.Account{Name: name, Provider: "hetzner", Token: token, Endpoint: w.box.Endpoint(), Proxy: w.box.URL, Mirror: w.box.Mirror()}
}

var (
	setupLink = regexp.MustCompile(`/setup\?token=([\w-]+)`)
	csrfInput = regexp.MustCompile(`name="csrf" value="([^"]+)"`)
	formType  = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
)

// browser has cookies of its own, and follows no redirect.
func (w *world) browser() *scenario.Client {
	return &scenario.Client{URL: w.k3yard.URL, HTTP: &http.Client{
		Transport: w.k3yard.HTTP.Transport, Jar: must(cookiejar.New(nil))(w),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// submit sends a form with the token of a page.
func (w *world) submit(browser *scenario.Client, page, action string, form url.Values) scenario.Reply {
	w.t.Helper()
	shown := must(browser.Send(w.ctx, http.MethodGet, page, nil, nil))(w)
	token := csrfInput.FindSubmatch(shown.Body)
	require.NotNil(w.t, token, "%s answers %d, without a form", page, shown.Status)
	form.Set("csrf", string(token[1]))
	return must(browser.Send(w.ctx, http.MethodPost, action, formType, []byte(form.Encode())))(w)
}

// claim makes the first admin, and returns the browser in which they are signed in.
func (w *world) claim(password string) *scenario.Client {
	w.t.Helper()
	link := setupLink.FindStringSubmatch(w.k3yard.Output())
	require.NotNil(w.t, link, w.k3yard.Output())
	browser := w.browser()
	claimed := w.submit(browser, link[0], "/setup", url.Values{"token": {link[1]}, "email": {admin}, "password": {password}})
	require.Equal(w.t, http.StatusSeeOther, claimed.Status, "%s", claimed.Body)
	return browser
}

// openStream returns an answer whose body is still to come.
func openStream(ctx context.Context, browser *scenario.Client, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, browser.URL+path, nil)
	if err != nil {
		return nil, err
	}
	return browser.HTTP.Do(request)
}

// askGateway makes one request with a personal kubeconfig.
func askGateway(ctx context.Context, kubeconfig, path string) (reply scenario.Reply, err error) {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	if err != nil {
		return reply, err
	}
	config.NextProtos = []string{"http/1.1"} // so that the connection ends with the answer
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+path, nil)
	if err != nil {
		return reply, err
	}
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return scenario.Reply{Status: response.StatusCode, Header: response.Header, Body: body}, err
}
