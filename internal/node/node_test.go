package node_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
)

var (
	ip         = netip.MustParseAddr
	privateKey = regexp.MustCompile(`(?s)-----BEGIN OPENSSH.*END OPENSSH PRIVATE KEY-----`)
	secrets    = &pki.Secrets{
		ServerCA: standIn("server"), ClientCA: standIn("client"), RequestHeaderCA: standIn("header"),
		ServerPassword: "SERVER-PASSWORD", AgentPassword: "AGENT-PASSWORD",
		LoginSeed: bytes.Repeat([]byte{1}, 32), HostKeySeed: bytes.Repeat([]byte{2}, 32),
	}
)

func standIn(name string) pki.Pair {
	return pki.Pair{Cert: []byte(name + "-CA-CERTIFICATE\n"), Key: []byte(name + "-CA-KEY\n")}
}

func member(pool string, role cluster.Role) *cluster.Node {
	return &cluster.Node{Name: "shop-bcdfg-" + pool + "-x2x2", Pool: pool, Role: role, MachineID: "42", PublicIP: ip("192.0.2.5"), PrivateIP: ip("10.0.0.5")}
}

func server() *cluster.Node { return member(cluster.ControlPool, cluster.RoleControlPlane) }
func worker() *cluster.Node { return member("web", cluster.RoleWorker) }

func userData(t *testing.T, spec *cluster.Spec, n *cluster.Node, mirror string) string {
	data, err := node.UserData(spec, n, clustertest.Version, mirror, secrets)
	require.NoError(t, err)
	return data
}

func TestUserData(t *testing.T) {
	spec := clustertest.Spec(t, "")
	golden.Equal(t, "user-data-server", privateKey.ReplaceAllString(userData(t, &spec, server(), ""), "HOST-KEY"))
	spec.SSHKeys = []string{secrets.FirstHostKey("a person's").Public() + " laptop"}
	golden.Equal(t, "user-data-agent", privateKey.ReplaceAllString(userData(t, &spec, worker(), "https://mirror.example"), "HOST-KEY"))
}

func TestUserDataHoldsNoSecretButTheFirstHostKey(t *testing.T) {
	data := userData(t, &cluster.Spec{}, server(), "")
	assert.NotRegexp(t, "PASSWORD|CA-KEY|K10", data)
	assert.Equal(t, 1, strings.Count(data, "-----BEGIN"))

	var config struct {
		Keys map[string]string `yaml:"ssh_keys"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(data), &config))
	signer, err := ssh.ParsePrivateKey([]byte(config.Keys["ed25519_private"]))
	require.NoError(t, err)
	assert.Equal(t, secrets.FirstHostKey(server().Name).Public(), pki.AuthorizedKey(signer.PublicKey()))
}

func TestUsersTextStaysText(t *testing.T) {
	const text = `$(reboot) "a": 'b' # {{ c }} ` + "`d`\nruncmd: [halt]"
	var config struct {
		Keys   []string                   `yaml:"ssh_authorized_keys"`
		Files  []struct{ Content string } `yaml:"write_files"`
		Runcmd [][]string
	}
	require.NoError(t, yaml.Unmarshal([]byte(userData(t, &cluster.Spec{SSHKeys: []string{text}}, worker(), text)), &config))
	assert.Equal(t, text, config.Keys[1])
	assert.Equal(t, text+"/k3s/install.sh\n", config.Files[0].Content)
	assert.Equal(t, [][]string{{"sh", "/var/lib/k3yard/install.sh"}}, config.Runcmd)

	assert.Equal(t, node.RaiseInterface("eth1").Script, node.RaiseInterface(text).Script)
	assert.Equal(t, node.File{}.Write().Script, node.File{Path: text, Content: []byte(text)}.Write().Script)
}

func TestUserDataIsRefusedJustBeforeItIsTooLarge(t *testing.T) {
	var spec cluster.Spec
	room := cloud.MaxUserDataBytes - len(userData(t, &spec, server(), ""))
	spec.SSHKeys = []string{strings.Repeat("k", room-128)}
	assert.Empty(t, node.CheckUserData(&spec, ""))
	assert.NotEmpty(t, node.CheckUserData(&spec, "https://"+strings.Repeat("m", 100)), "the mirror counts too")

	spec.SSHKeys = []string{strings.Repeat("k", room)}
	assert.ErrorContains(t, node.CheckUserData(&spec, "").Err(), "sshKeys: With these keys")
}

// listing leaves out the files that are to go.
func listing(files []node.File) string {
	var text strings.Builder
	for _, file := range files {
		if !file.Withdrawn {
			fmt.Fprintf(&text, "==> %s\n%s", file.Path, file.Content)
		}
	}
	return text.String()
}

func TestFiles(t *testing.T) {
	const (
		three = "controlPlane: {count: 3}\npools: [{name: web, labels: {a: b}, taints: ['gpu=yes:PreferNoSchedule']}]"
		bare  = "addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}"
	)
	for name, c := range map[string]struct {
		keys string
		node *cluster.Node
		join netip.Addr
	}{
		"founder":      {three, server(), netip.Addr{}},
		"joiner":       {three, server(), ip("10.0.0.3")},
		"agent":        {three, worker(), ip("10.0.0.2")},
		"founder-bare": {bare, server(), netip.Addr{}},
	} {
		record := clustertest.Cluster(t, c.keys)
		record.Founder, record.Founded = server().Name, c.join.IsValid()
		if record.Spec.HasBalancer() {
			record.Balancers = []cluster.Balancer{{PublicIP: ip("192.0.2.2"), PublicIPv6: ip("2001:db8::1"), PrivateIP: ip("10.0.0.2")}}
		}
		files, err := node.Files(record, c.node, secrets, c.join, nil)
		require.NoError(t, err)
		text := listing(files)
		golden.Equal(t, "files-"+name, text)
		assert.Equal(t, !c.join.IsValid(), strings.Contains(text, "CA-KEY"), "only the founder gets the authorities")
		assert.Equal(t, c.node.Role == cluster.RoleControlPlane, strings.Contains(text, secrets.ServerPassword))
		assert.Equal(t, len(files)-1, slices.IndexFunc(files, func(f node.File) bool { return strings.HasSuffix(f.Path, "/config.yaml") }))
	}
}

func TestNobodyFoundsASecondCluster(t *testing.T) {
	for _, c := range []*cluster.Cluster{{}, {Founder: "another"}, {Founder: server().Name, Founded: true}} {
		files, err := node.Files(c, server(), secrets, netip.Addr{}, nil)
		require.ErrorContains(t, err, "only the recorded founder")
		assert.Empty(t, files)
	}
}
