package web

import (
	"bytes"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud/providers"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
)

const email, password = "admin@example.com", "a long enough password"

var admin = service.Actor{ID: "test", Name: email, Admin: true}

// site is the dashboard over the real service, with one browser's cookies.
type site struct {
	*Server
	t      *testing.T
	db     *store.Store
	url    string
	client *http.Client
	logged lockedBuffer
	// csrf is the token of the last page that had one.
	csrf string
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newSite(t *testing.T) *site {
	t.Helper()
	db, err := store.Open(t.TempDir(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	require.NoError(t, service.EnsureSandbox(db, sandboxtest.Start(t, 100).URL))

	s := &site{t: t, db: db}
	log, broker := slog.New(slog.NewTextHandler(&s.logged, nil)), new(events.Broker)
	connect := providers.Connector(db)
	eng := engine.New(db, broker, connect, log)
	t.Cleanup(eng.Close)
	require.NoError(t, eng.Resume())
	teapot := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	s.Server = New(service.New(db, eng, broker, connect, log), Options{API: teapot, Log: log})

	server := httptest.NewServer(s.Server)
	t.Cleanup(server.Close)
	t.Cleanup(s.EndStreams)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	s.url = server.URL
	s.client = &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s
}

func signedInSite(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	s.get("/setup?token=" + s.service.SetupToken())
	claimed := s.post("/setup", url.Values{"token": {s.service.SetupToken()}, "email": {email}, "password": {password}})
	require.Equal(t, http.StatusSeeOther, claimed.status, claimed.body)
	s.get("/clusters")
	return s
}

func (s *site) create(name string) service.ClusterInfo {
	s.t.Helper()
	doc := cluster.Document{Spec: cluster.Spec{Name: name, Account: service.SandboxAccount}}
	c, err := s.service.ApplyCluster(s.t.Context(), admin, doc, service.Precondition{})
	require.NoError(s.t, err)
	return c
}

type reply struct {
	status int
	header http.Header
	body   string
}

// text is the body as a person would read it.
func (r reply) text() string { return html.UnescapeString(r.body) }

// open sends a request with headers given as name and value in turn.
func (s *site) open(method, path string, form url.Values, headers ...string) *http.Response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	return response
}

var csrfInput = regexp.MustCompile(`name="csrf" value="([^"]+)"`)

func (s *site) send(method, path string, form url.Values, headers ...string) reply {
	s.t.Helper()
	response := s.open(method, path, form, headers...)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	if found := csrfInput.FindSubmatch(body); found != nil {
		s.csrf = string(found[1])
	}
	return reply{response.StatusCode, response.Header, string(body)}
}

func (s *site) get(path string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodGet, path, nil, headers...)
}

func (s *site) post(path string, form url.Values, headers ...string) reply {
	s.t.Helper()
	form.Set("csrf", s.csrf)
	return s.send(http.MethodPost, path, form, headers...)
}
