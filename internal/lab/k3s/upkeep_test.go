//go:build linux

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

func TestLeafIsKeptUntilItNearsExpiryOrLacksAName(t *testing.T) {
	cas, err := k3sconfig.LoadCAs(fstest.MapFS{})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "serving")
	start := func(ca k3sconfig.CA, hosts ...string) keyPair {
		pair, err := keepLeaf(path, mustIssue(t, ca, serverLeaf("api", hosts...)))
		require.NoError(t, err)
		return pair
	}

	first := start(cas.Server, "10.0.0.2")
	assert.Equal(t, first, start(cas.Server, "10.0.0.2"))
	const day = 24 * time.Hour
	assert.True(t, first.standsFor(first, time.Now().Add(240*day)))
	assert.False(t, first.standsFor(first, time.Now().Add(250*day)))

	wider := start(cas.Server, "10.0.0.2", "10.0.0.9")
	assert.NotEqual(t, first, wider)
	assert.NotEqual(t, wider, start(cas.Client, "10.0.0.2", "10.0.0.9"))
}

func TestOnlyItsOwnTokenOpensTheBootstrapData(t *testing.T) {
	var stored etcdPair
	etcd := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&stored))
	}))
	defer etcd.Close()
	b := bootstrap{Files: map[string][]byte{"/key": []byte("secret")}, Passwords: k3sconfig.Passwords{Server: "then"}}
	require.NoError(t, b.store(t.Context(), newREST(etcd.URL, nil)))

	opened, err := openBootstrap([]etcdPair{stored}, "then")
	require.NoError(t, err)
	assert.Equal(t, b.Files, opened.Files)
	_, err = openBootstrap([]etcdPair{stored}, "now")
	assert.ErrorIs(t, err, errOtherToken)
}

func TestResetIsRefusedAsK3sRefusesIt(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for refusal, args := range map[string][]string{
		"while server URL is set":      {"--cluster-reset", "--server=https://10.0.0.2:6443", "--token=any"},
		"--cluster-reset required":     {"--cluster-reset-restore-path", missing},
		"snapshot path does not exist": {"--cluster-reset", "--cluster-reset-restore-path=" + missing},
	} {
		r, others := cutReset(args)
		assert.ErrorContains(t, r.check(loadConfig(t, others...)), refusal)
	}
}

func TestServerWithoutQuorumListsOnlyItself(t *testing.T) {
	s, url := startSupervisor(t, "127.0.0.1")
	etcd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v3/kv/range" {
			http.Error(w, "etcdserver: no leader", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, `{"members": [{"ID": "1", "name": "one-0000000a"}, {"ID": "2", "name": "two-0000000b"}]}`)
	}))
	defer etcd.Close()
	s.etcd, s.member = newREST(etcd.URL, nil), "one-0000000a"
	config, err := trusting(s.cas.Server.CertPEM)
	require.NoError(t, err)

	info, err := newREST(url, config).send(t.Context(), http.MethodGet, "/db/info", nil)
	require.NoError(t, err)
	assert.JSONEq(t, `{"members": [{"name": "one-0000000a", "peerURLs": ["https://10.0.0.2:2380"], "clientURLs": ["https://10.0.0.2:2379"]}]}`, string(info))
}
