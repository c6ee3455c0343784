package k3sconfig_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

const joining = "server: https://10.0.0.2:6443\ntoken: secret\n"

// root builds a machine from pairs of path and content.
func root(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0][1:]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

func load(t *testing.T, role k3sconfig.Role, config string) *k3sconfig.Config {
	t.Helper()
	c, err := k3sconfig.Load(root(k3sconfig.File, config), k3sconfig.Launch{Role: role})
	require.NoError(t, err)
	return c
}

func TestLaterSourcesWin(t *testing.T) {
	c, err := k3sconfig.Load(root(
		k3sconfig.File, "node-name: file\ntls-san: [a]\ndisable: [traefik]\ntoken: file\nwrite-kubeconfig-mode: 0644",
		k3sconfig.File+".d/1.yml", "tls-san+: b\ndisable+: [coredns]\ntoken-file: /secret",
		k3sconfig.File+".d/2.yaml", "disable: servicelb\nnode-ip: 10.0.0.2\nnode-external-ip: 192.0.2.1",
		k3sconfig.File+".d/3.yaml.bak", "broken: [",
		"/secret", "from-file\n",
	), k3sconfig.Launch{
		Role: k3sconfig.Server,
		Args: []string{"--tls-san", "c", "--cluster-init"},
		Getenv: func(name string) string {
			return map[string]string{"K3S_NODE_NAME": "env", "K3S_AGENT_TOKEN": "env"}[name]
		},
	})
	require.NoError(t, err)
	assert.Equal(t, "file", c.NodeName)
	assert.Equal(t, []string{"a", "b", "c"}, c.TLSSANs)
	assert.Equal(t, []string{"servicelb"}, c.Disable)
	assert.Equal(t, k3sconfig.Passwords{Server: "from-file", Agent: "env"}, c.Passwords())
	assert.Equal(t, "192.0.2.1", c.AdvertiseAddress.String())
	assert.Equal(t, []string{"420"}, c.Values("write-kubeconfig-mode"))
	assert.True(t, c.ClusterInit)
}

func TestMistakesAreRefused(t *testing.T) {
	for config, problem := range map[string]string{
		"node-labels: [a=b]":    "not defined: -node-labels",
		"tls-san: [a]":          "only k3s server",
		"debug: maybe":          "invalid value",
		"node-name: [a, b]":     "one value",
		"node-name: a_b":        "invalid node-name",
		"node-label: {a: b}":    "plain value",
		"node-ip: 10.0.0":       "invalid node-ip",
		"node-label: ['a=b c']": "invalid node label",
		"node-label: [node-role.kubernetes.io/worker=true]": "unknown 'kubernetes.io'",
		"node-taint: [a=b]":                "invalid taint",
		"node-taint: ['a=b:NoScheduling']": "invalid taint",
		"server: http://10.0.0.2":          "only https",
		"token: K10abc::node:x":            "normalize token",
		"token: abcdef.0123456789abcdef":   "normalize token",
		"token: ''":                        "--token is required",
		"token-file: /missing":             "token-file",
		"data-dir: /data":                  "does not support",
		"kubelet-arg: [max-pods=many]":     "invalid argument",
	} {
		_, err := k3sconfig.Load(root(k3sconfig.File, joining, k3sconfig.File+".d/a.yaml", config), k3sconfig.Launch{Role: k3sconfig.Agent})
		require.ErrorContains(t, err, problem, config)
	}
	c := load(t, k3sconfig.Agent, joining+"node-label: [node.kubernetes.io/a=b, topology.kubernetes.io/zone=c, notk8s.io/d=]")
	assert.Len(t, c.Labels, 3)
}

func TestOnlyJoinCheckedKeysMustMatch(t *testing.T) {
	stored, err := json.Marshal(load(t, k3sconfig.Server, "").Critical)
	require.NoError(t, err)
	var cluster k3sconfig.Critical
	require.NoError(t, json.Unmarshal(stored, &cluster))

	same := load(t, k3sconfig.Server, "cluster-cidr: 10.42.0.0/16\ncluster-dns: 10.43.0.10\ndisable: [traefik]\ndisable-kube-proxy: true")
	require.NoError(t, same.Critical.Match(cluster))
	other := load(t, k3sconfig.Server, "disable: [servicelb]\nsecrets-encryption: true")
	require.ErrorContains(t, other.Critical.Match(cluster), "disable-servicelb, secrets-encryption")
}

func TestStartupTakesTheFirstMatch(t *testing.T) {
	both := load(t, k3sconfig.Server, joining+"cluster-init: true")
	assert.Equal(t, k3sconfig.Resume, both.Startup(root(k3sconfig.WALDir+"/0.wal", "")))
	assert.Equal(t, k3sconfig.Join, both.Startup(root()))
	assert.Equal(t, k3sconfig.Init, load(t, k3sconfig.Server, "cluster-init: true").Startup(root()))
	assert.Equal(t, k3sconfig.SQLite, load(t, k3sconfig.Server, "").Startup(root()))
}

func TestSeparateAgentTokenShutsOutTheServerToken(t *testing.T) {
	agent := load(t, k3sconfig.Agent, joining)
	require.NoError(t, load(t, k3sconfig.Server, "token: secret").Passwords().Admit(agent))
	require.ErrorIs(t, load(t, k3sconfig.Server, "token: secret\nagent-token: other").Passwords().Admit(agent), k3sconfig.ErrNotAuthorized)
}

func TestTokenPinsExactBytesOrAChainsRoot(t *testing.T) {
	cas, err := k3sconfig.LoadCAs(root())
	require.NoError(t, err)
	single := cas.Server.CertPEM
	token, err := k3sconfig.ParseToken(fmt.Sprintf("K10%x::server:a:b", sha256.Sum256(single)))
	require.NoError(t, err)
	assert.Equal(t, "a:b", token.Password)
	require.NoError(t, token.CheckCA(single))
	require.ErrorContains(t, token.CheckCA(single[:len(single)-1]), "does not match")

	token.CAHash = fmt.Sprintf("%x", sha256.Sum256(cas.Client.Cert.Raw))
	require.NoError(t, token.CheckCA(slices.Concat(single, cas.Client.CertPEM)))
}

func TestEachAuthorityIsKeptOrMadeByItself(t *testing.T) {
	seed, err := k3sconfig.LoadCAs(root())
	require.NoError(t, err)
	const dir = k3sconfig.TLSDir
	cas, err := k3sconfig.LoadCAs(root(
		dir+"/server-ca.crt", string(seed.Server.CertPEM), dir+"/server-ca.key", string(seed.Server.KeyPEM),
		dir+"/client-ca.crt", string(seed.Client.CertPEM),
		dir+"/request-header-ca.key", string(seed.RequestHeader.KeyPEM),
	))
	require.NoError(t, err)
	assert.Equal(t, seed.Server.CertPEM, cas.Server.CertPEM)
	assert.NotEqual(t, seed.Client.CertPEM, cas.Client.CertPEM)
	assert.Equal(t, seed.RequestHeader.Cert.PublicKey, cas.RequestHeader.Cert.PublicKey)

	_, err = k3sconfig.LoadCAs(root(dir+"/server-ca.crt", string(seed.Server.CertPEM), dir+"/server-ca.key", string(seed.Client.KeyPEM)))
	require.ErrorContains(t, err, "does not match")
}
