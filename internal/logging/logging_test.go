package logging

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	stdlog "log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"

	"github.com/k3yard/k3yard/internal/auth"
)

type line struct {
	Level, Msg, Path, Actor, From, Error string
	Status, Bytes                        int
	RequestID                            string `json:"request_id"`
}

func linesOf(t *testing.T, out *bytes.Buffer) (lines []line) {
	for text := range strings.Lines(out.String()) {
		var l line
		require.NoError(t, json.Unmarshal([]byte(text), &l), text)
		require.LessOrEqual(t, strings.Count(text, RequestKey), 1, text)
		lines = append(lines, l)
	}
	return lines
}

func serve(t *testing.T, target string, handle func(*slog.Logger, http.ResponseWriter, *http.Request)) (*httptest.ResponseRecorder, []line) {
	var out bytes.Buffer
	log, answer := New(&out, JSON, slog.LevelDebug), httptest.NewRecorder()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	request.Header.Set(RequestHeader, "chosen-by-the-client")
	Requests(log, "dashboard", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(log, w, r) })).ServeHTTP(answer, request)
	return answer, linesOf(t, &out)
}

func answerWith(status int) func(*slog.Logger, http.ResponseWriter, *http.Request) {
	return func(_ *slog.Logger, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestEveryLineOfARequestHasItsID(t *testing.T) {
	answer, lines := serve(t, "/clusters/shop", func(log *slog.Logger, w http.ResponseWriter, r *http.Request) {
		NoteActor(r.Context(), "someone@example.com")
		log.With("a", 1).WarnContext(r.Context(), "with a context")
		ForRequest(log, RequestID(r.Context())).Info("without one")
		w.Header().Add(RequestHeader, "from-upstream")
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.WriteString(w, "tea")
	})
	id := answer.Header().Get(RequestHeader)
	assert.Regexp(t, "^[0-9a-f]{16}$", strings.Join(answer.Header().Values(RequestHeader), ""))
	assert.Equal(t, []line{
		{Level: "WARN", Msg: "with a context", RequestID: id},
		{Level: "INFO", Msg: "without one", RequestID: id},
		{Level: "INFO", Msg: "request", Path: "/clusters/shop", Actor: "someone@example.com", From: "192.0.2.1", Status: 418, Bytes: 3, RequestID: id},
	}, lines)
}

func TestAnAccessLineHoldsNoToken(t *testing.T) {
	token := auth.NewToken()
	for target, want := range map[string]string{
		"/setup?token=" + token:                            "/setup",
		"/sign-in/sso/callback?code=short":                 "/sign-in/sso/callback",
		"/invitation%3Ftoken=" + token:                     "/invitation[hidden]",
		"/invitation/" + token:                             "/invitation/[hidden]",
		"/reset/" + token[:26] + "%20" + token[26:]:        "/reset/[hidden] [hidden]",
		"/api/v1/accounts/" + strings.Repeat("aB3d", 16):   "/api/v1/accounts/[hidden]",
		"/clusters/a-rather-long-name-for-a-cluster/nodes": "/clusters/a-rather-long-name-for-a-cluster/nodes",
		strings.Repeat("/a", 5000):                         strings.Repeat("/a", maxPathBytes/2) + "…",
	} {
		_, lines := serve(t, target, answerWith(http.StatusOK))
		assert.Equal(t, want, lines[0].Path)
	}
}

func TestProbesAreQuietUntilTheyFail(t *testing.T) {
	for status, want := range map[int]string{http.StatusOK: "DEBUG", http.StatusServiceUnavailable: "INFO"} {
		_, lines := serve(t, "/readyz", answerWith(status))
		assert.Equal(t, want, lines[0].Level)
	}
}

func TestAPanicIsLoggedAndAnsweredWithTheID(t *testing.T) {
	answer, lines := serve(t, "/api/v1/clusters", func(*slog.Logger, http.ResponseWriter, *http.Request) { panic("broken") })
	require.Len(t, lines, 2)
	assert.Contains(t, lines[0].Error, "panic: broken")
	assert.Equal(t, http.StatusInternalServerError, answer.Code)
	assert.Equal(t, answer.Code, lines[1].Status)
	assert.Contains(t, answer.Body.String(), "id "+lines[0].RequestID+".")

	assert.PanicsWithError(t, http.ErrAbortHandler.Error(), func() {
		serve(t, "/", func(_ *slog.Logger, w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "half")
			panic("broken")
		})
	}, "half an answer must not pass for the whole")
}

func TestLibrariesLogTheSameWayButNotTheirRequests(t *testing.T) {
	var out bytes.Buffer
	Adopt(New(&out, JSON, slog.LevelDebug))
	klog.Error("from klog")
	klog.Background().V(4).Info("a request's details")
	klog.Background().Error(context.Canceled, "Unexpected error when reading response body")
	stdlog.Print("http: TLS handshake error")
	assert.Equal(t, []line{{Level: "ERROR", Msg: "from klog"}, {Level: "WARN", Msg: "http: TLS handshake error"}}, linesOf(t, &out))
}
