// Package sandboxtest runs a sandbox for the length of a test.
package sandboxtest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox"
	"github.com/k3yard/k3yard/internal/sandbox/conformance"
)

// Server is a sandbox on a loopback port.
type Server struct {
	*sandbox.Sandbox
	// URL is the base URL, and also the address of the proxy.
	URL string
}

// Start serves a sandbox until the test ends. With HCLOUD_OPENAPI set, the test
// fails if a request or a reply departs from that description.
func Start(t testing.TB, speed float64) *Server {
	t.Helper()
	return StartBehind(t, speed, func(_ *sandbox.Sandbox, next http.Handler) http.Handler { return next })
}

// StartBehind is Start with a handler in front. That sees the requests which arrive
// at the port, and not those of the sandbox's own machines and controllers.
func StartBehind(t testing.TB, speed float64, front func(box *sandbox.Sandbox, next http.Handler) http.Handler) *Server {
	t.Helper()
	spec, err := conformance.FromEnv()
	require.NoError(t, err)

	server := httptest.NewUnstartedServer(nil)
	t.Cleanup(server.Close)
	url := "http://" + server.Listener.Addr().String()
	box, err := sandbox.New(sandbox.Config{Speed: speed, BaseURL: url})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })

	server.Config.Handler = front(box, spec.Wrap(box, func(v conformance.Violation) { t.Error(v) }))
	server.Listener = box.AlsoTLS(server.Listener)
	server.Start()
	return &Server{Sandbox: box, URL: url}
}

// Endpoint is the base URL of the Hetzner API.
func (s *Server) Endpoint() string { return s.URL + sandbox.APIPath }

// Mirror is the base URL of the mirror.
func (s *Server) Mirror() string { return s.URL + sandbox.MirrorPath }

// NewToken returns the token of a new, empty project.
func (*Server) NewToken() string { return NewToken() }

// NewToken returns the token of a new, empty project in any sandbox.
func NewToken() string { return strings.Repeat(rand.Text(), 3)[:64] }
