//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

func TestJoiningServerIsChecked(t *testing.T) {
	s, url := startSupervisor(t, "127.0.0.1")
	hash, err := k3sconfig.CAHash(s.cas.Server.CertPEM)
	require.NoError(t, err)
	join := func(flags ...string) (joinOffer, error) {
		valid := []string{"--server=" + url, "--token=K10" + hash + "::server:for-servers", "--agent-token=for-agents"}
		return askToJoin(t.Context(), loadConfig(t, append(valid, flags...)...))
	}

	offer, err := join()
	require.NoError(t, err)
	assert.Equal(t, "https://10.0.0.2:2379", offer.EtcdURL)

	for flag, refusal := range map[string]string{
		"--token=K10" + strings.Repeat("0", 64) + "::server:for-servers": "CA hash does not match",
		"--token=for-agents":          "not authorized",
		"--agent-token=another":       "agent-token differs",
		"--cluster-cidr=10.52.0.0/16": "critical configuration value mismatch",
	} {
		_, err := join(flag)
		assert.ErrorContains(t, err, refusal, flag)
	}
}

func TestAddressMissingFromTheCertificateIsRefused(t *testing.T) {
	_, url := startSupervisor(t, "10.0.0.2")
	_, err := askToJoin(t.Context(), loadConfig(t, "--server="+url, "--token=for-servers", "--agent-token=for-agents"))
	assert.ErrorContains(t, err, "certificate is valid for 10.0.0.2, not 127.0.0.1")
}

func TestServerTokenDoesNotAdmitAnAgent(t *testing.T) {
	_, url := startSupervisor(t, "127.0.0.1")
	supervisor, err := dialSupervisor(t.Context(), url, nodeUser, k3sconfig.Token{Password: "for-servers"})
	require.NoError(t, err)
	err = supervisor.post(t.Context(), "/v1-k3s/node", nodeRequest{Name: "worker"}, nil)
	assert.True(t, hasStatus(err, http.StatusUnauthorized), "got %v", err)
}

func TestOnlyAClientCertificateOfTheClusterNamesTheUser(t *testing.T) {
	s, url := startSupervisor(t, "127.0.0.1")
	seenAs := func(pairs ...keyPair) string {
		config, err := trusting(s.cas.Server.CertPEM, pairs...)
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/api", http.NoBody)
		require.NoError(t, err)
		request.Header.Set(userHeader, "claimed")
		request.Header.Set(groupHeader, "system:masters")
		response, err := newREST(url, config).client.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		identity, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(identity)
	}

	person := clientLeaf("person", "team")
	assert.Equal(t, "[person] [team]", seenAs(mustIssue(t, s.cas.Client, person)))
	assert.Equal(t, "[] []", seenAs(mustIssue(t, s.cas.Server, person)))
	assert.Equal(t, "[] []", seenAs())
}

// startSupervisor puts a ready server before an API server that only echoes who is calling.
func startSupervisor(t *testing.T, certifiedFor string) (*server, string) {
	cas, err := k3sconfig.LoadCAs(fstest.MapFS{})
	require.NoError(t, err)
	config := loadConfig(t, "--token=for-servers", "--agent-token=for-agents")
	s := &server{
		node: &node{config: config, ip: netip.MustParseAddr("10.0.0.2")}, cas: cas,
		bootstrap: bootstrap{Passwords: config.Passwords(), Critical: config.Critical},
		leaves: map[string]keyPair{
			"serving-kube-apiserver": mustIssue(t, cas.Server, serverLeaf("kube-apiserver", certifiedFor)),
			"client-auth-proxy":      mustIssue(t, cas.RequestHeader, clientLeaf(frontProxyName)),
		},
	}
	s.ready.Store(true)

	apiserver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.Header.Values(userHeader), r.Header.Values(groupHeader))
	}))
	t.Cleanup(apiserver.Close)
	supervisor, err := s.newSupervisor(apiserver.URL)
	require.NoError(t, err)
	front := httptest.NewUnstartedServer(nil)
	front.Config, front.TLS = supervisor, supervisor.TLSConfig
	front.StartTLS()
	t.Cleanup(front.Close)
	return s, front.URL
}

func loadConfig(t *testing.T, flags ...string) *k3sconfig.Config {
	config, err := k3sconfig.Load(fstest.MapFS{}, k3sconfig.Launch{Role: k3sconfig.Server, Args: flags})
	require.NoError(t, err)
	return config
}

func mustIssue(t *testing.T, ca k3sconfig.CA, leaf k3sconfig.Leaf) keyPair {
	pair, err := issue(ca, leaf)
	require.NoError(t, err)
	return pair
}
