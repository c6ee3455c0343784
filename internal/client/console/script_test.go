package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/client"
)

// exchange is a call that must come next, and its answer. A status of zero drops the connection.
type exchange struct {
	call   string
	status int
	body   string
}

const getShop = "GET /clusters/shop"

func ok(call, body string) exchange { return exchange{call, http.StatusOK, body} }

func refusal(call string, status int, problems string) exchange {
	return exchange{call, status, fmt.Sprintf(`{"status":%d,"detail":"Refused.","errors":[%s]}`, status, problems)}
}

func shopAt(generation, observed int, phase string) string {
	return fmt.Sprintf(`{"id":"one","spec":{"name":"shop"},"generation":%d,"status":{"observedGeneration":%d,"phase":%q,"message":"Busy","version":"v1"}}`, generation, observed, phase)
}

type session struct {
	*Console
	stdout, stderr strings.Builder
}

// scripted gives a console whose k3yard expects exactly these calls. With anything typed, a person is there.
func scripted(t *testing.T, typed string, script ...exchange) *session {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		call := strings.TrimSpace(fmt.Sprint(r.Method, " ", strings.TrimPrefix(r.RequestURI, "/api/v1"), " ", r.Header.Get("If-Match"), r.Header.Get("If-None-Match")))
		if !assert.NotEmpty(t, script, call) || !assert.Equal(t, script[0].call, call) {
			w.WriteHeader(http.StatusTeapot)
			return
		}
		next := script[0]
		if script = script[1:]; next.status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(next.status)
		fmt.Fprint(w, next.body)
	}))
	server.Config.SetKeepAlivesEnabled(false) // net/http would repeat a call that is dropped on a used connection.
	server.Start()
	t.Cleanup(func() {
		server.Close()
		assert.Empty(t, script, "calls that never came")
	})
	api, err := client.New(client.Options{URL: server.URL, Token: "secret"})
	require.NoError(t, err)
	var s session
	s.Console = New(api, strings.NewReader(typed), &s.stdout, &s.stderr)
	s.attended, s.patience = typed != "", patience{poll: time.Millisecond, degraded: time.Hour, away: time.Hour}
	return &s
}

func specIn(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "shop.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func requireExit(t *testing.T, want Exit, part string, err error) {
	t.Helper()
	require.ErrorContains(t, err, part)
	require.Equal(t, want, ExitOf(err), err)
}
