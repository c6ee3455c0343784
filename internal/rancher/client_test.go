package rancher_test

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/rancher"
	standin "github.com/k3yard/k3yard/internal/sandbox/rancher"
)

func serve(t *testing.T, handler http.Handler) rancher.Server {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return rancher.Server{URL: server.URL, Roots: roots}
}

func open(t *testing.T, server rancher.Server) *rancher.Client {
	client, err := rancher.WithToken(server, standin.StandingToken)
	require.NoError(t, err)
	t.Cleanup(func() { client.Close(t.Context()) })
	return client
}

func TestASessionSetsTheServerURLWithoutWhichThereIsNoManifest(t *testing.T) {
	box, err := standin.NewStanding("", "", "")
	require.NoError(t, err)
	require.NoError(t, box.Change(func(state *standin.State) { state.AdminPassword, state.Tokens = "right", nil }))
	server, ctx := serve(t, box), t.Context()
	_, err = rancher.SignIn(ctx, server, "admin", "wrong")
	require.ErrorIs(t, err, rancher.ErrSignIn)
	client, err := rancher.SignIn(ctx, server, "admin", "right")
	require.NoError(t, err)

	entry, err := client.Import(ctx, "id-1", "shop")
	require.NoError(t, err)
	for range 2 {
		_, err = client.Manifest(ctx, entry)
		require.ErrorIs(t, err, rancher.ErrNoManifest)
	}
	require.NoError(t, client.SetServerURL(ctx))
	manifest, err := client.Manifest(ctx, entry)
	require.NoError(t, err)
	assert.Contains(t, string(manifest), server.URL)

	_, err = client.Find(ctx, "id-2", entry.ID)
	require.ErrorIs(t, err, rancher.ErrNotFound, "an id alone proves nothing")
	client.Close(ctx)
	require.NoError(t, box.Change(func(state *standin.State) { assert.Empty(t, state.Tokens) }))
}

func TestTheTokenGoesOnlyToTheVerifiedAddress(t *testing.T) {
	var strayed atomic.Int32
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	_, err := open(t, rancher.Server{URL: other.URL, Roots: x509.NewCertPool()}).ServerURL(t.Context())
	require.ErrorIs(t, err, rancher.ErrUntrusted)

	_, err = open(t, serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))).ServerURL(t.Context())
	require.ErrorIs(t, err, rancher.ErrRedirect)

	linksAway := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v3/import/key_c-1.yaml" {
			fmt.Fprint(w, "its own")
			return
		}
		fmt.Fprintf(w, `{"data": [{"clusterId": "c-1", "manifestUrl": "%s/v3/import/key_c-1.yaml"}]}`, other.URL)
	}))
	manifest, err := open(t, linksAway).Manifest(t.Context(), rancher.Cluster{ID: "c-1"})
	require.NoError(t, err)
	assert.Equal(t, "its own", string(manifest))
	assert.Zero(t, strayed.Load())
}

func TestOnlyRancherIsBelievedThatAClusterIsGone(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"an ingress without a route": http.NotFound,
		"another API":                func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"an error that quotes the token": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintf(w, `{"type": "error", "message": %q}`, r.Header.Get("Authorization"))
		},
	} {
		_, err := open(t, serve(t, handler)).Find(t.Context(), "id-1", "c-1")
		require.Error(t, err, name)
		require.NotErrorIs(t, err, rancher.ErrNotFound, name)
		assert.NotContains(t, err.Error(), standin.StandingToken, name)
	}
}
