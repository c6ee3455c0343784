package client

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(Options{URL: server.URL, Token: "secret"})
	require.NoError(t, err)
	return c
}

func TestAnAddressIsTakenAsPeoplePasteIt(t *testing.T) {
	for given, want := range map[string]struct {
		url     string
		exposed bool
	}{
		"https://k3yard.example/":              {"https://k3yard.example", false},
		"  https://k3yard.example/api/v1/\r\n": {"https://k3yard.example", false},
		"http://k3yard.example:8080/yard":      {"http://k3yard.example:8080/yard", true},
		"http://127.0.0.1.example":             {"http://127.0.0.1.example", true},
		"http://192.0.2.1":                     {"http://192.0.2.1", true},
		"http://localhost:8080":                {"http://localhost:8080", false},
		"http://[::1]:8080":                    {"http://[::1]:8080", false},
	} {
		c, err := New(Options{URL: given, Token: "secret\n"})
		require.NoError(t, err, given)
		assert.Equal(t, want.url, c.URL())
		assert.Equal(t, want.exposed, c.Exposed(), given)
	}
}

func TestBadOptionsAreNamedAndNotRepeated(t *testing.T) {
	for want, all := range map[string][]Options{
		"K3YARD_URL":   {{URL: "hunter2"}, {URL: "ftp://hunter2"}, {URL: "https://me:hunter2@k3yard.example"}, {URL: "https://k3yard.example?token=hunter2"}},
		"K3YARD_TOKEN": {{URL: "https://k3yard.example"}, {URL: "https://k3yard.example", Token: "Bearer hunter2"}},
	} {
		for _, options := range all {
			_, err := New(options)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	for _, status := range []int{http.StatusFound, http.StatusPermanentRedirect} {
		c := clientOf(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.URL+r.URL.Path, status) })
		require.ErrorContains(t, c.Pause(t.Context(), "shop"), "redirects to "+elsewhere.URL+",")
	}
}

func TestAProxysAnswerIsNotTakenForK3yards(t *testing.T) {
	_, err := clientOf(t, http.NotFound).Cluster(t.Context(), "shop")
	require.ErrorContains(t, err, "404")
	assert.False(t, Refused(err, http.StatusNotFound), "which would say that the cluster is gone")

	signIn := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in") })
	require.ErrorContains(t, signIn.Pause(t.Context(), "shop"), "check K3YARD_URL")
}

func TestAListIsReadToItsLastPage(t *testing.T) {
	pages := map[string]string{"": `{"items":[{"id":"a"}],"next":"a&b"}`, "a&b": `{"items":[{"id":"b"}],"next":"b"}`, "b": `{"items":[{"id":"c"}]}`}
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "pending", r.URL.Query().Get("state"))
		fmt.Fprint(w, pages[r.URL.Query().Get("cursor")])
	})
	all, err := c.PendingApprovals(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []Approval{{ID: "a"}, {ID: "b"}, {ID: "c"}}, all)

	_, err = clientOf(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, pages[""]) }).Clusters(t.Context())
	require.ErrorContains(t, err, "pages repeat")
}

func TestANameStaysOnePartOfThePath(t *testing.T) {
	assert.Equal(t, "/clusters/a%2Fb%3Fconfirm=true/nodes/%2E%2E", ClusterPath("a/b?confirm=true", "nodes", ".."))
}

func TestAnOwnAuthorityIsTrustedOnceItIsNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	options := Options{URL: server.URL, Token: "secret"}
	c, err := New(options)
	require.NoError(t, err)
	require.ErrorContains(t, c.Pause(t.Context(), "shop"), "--ca-file")

	options.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(options.CAFile, []byte("no certificate"), 0o600))
	_, err = New(options)
	require.ErrorContains(t, err, "holds no PEM certificate")

	require.NoError(t, os.WriteFile(options.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	c, err = New(options)
	require.NoError(t, err)
	require.NoError(t, c.Pause(t.Context(), "shop"))
}

func TestK3yardsOwnFailureIsNoAbsenceAndCanBeFoundInItsLog(t *testing.T) {
	for status, want := range map[int]string{http.StatusInternalServerError: "Failed. The request's id is r1.", http.StatusInsufficientStorage: "Failed."} {
		err := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Request-Id", "r1")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"status":%d,"detail":"Failed."}`, status)
		}).Pause(t.Context(), "shop")
		require.EqualError(t, err, want)
		assert.False(t, Away(err))
	}
}
