//go:build linux && lab

package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const etcdctl = `cd /var/lib/rancher/k3s/server/tls/etcd &&
	etcdctl --cacert=server-ca.crt --cert=client.crt --key=client.key \
		--endpoints=https://127.0.0.1:2379 --dial-timeout=30s --command-timeout=30s `

// It cannot run in parallel, since it sets variables for kubectl.
func TestClusterLifecycleOnRealMachines(t *testing.T) {
	ctx := testContext(t)
	l := startLab(ctx, t)
	api := startDashboard(ctx, t, l).Client

	scenario.Lifecycle{
		API: api, Account: l.Account(), Name: "lab",
		Place: l.Place(), Kubectl: l.Kubectl(), Image: PodImage,
		Inspect: func(cluster scenario.Cluster, kubectl scenario.Kubectl) {
			i := inspection{l, cluster.Status.Nodes, kubectl}
			t.Run("cloud-init finds the user data valid", i.userDataIsValid)
			t.Run("etcd has three voters", i.etcdHasThreeVoters)
			t.Run("secrets are encrypted in etcd", func(t *testing.T) { i.secretsAreEncrypted(ctx, t) })
			t.Run("the first host key no longer answers", func(t *testing.T) { i.hostKeysAreNew(ctx, t) })
			t.Run("the firewall hides the kubelets", i.kubeletsAreHidden)
			t.Run("port 6443 carries tokens, impersonation and streams", i.apiPortIsTransparent)
			t.Run("the gateway", func(t *testing.T) { tryGateway(ctx, t, l, api, cluster) })
		},
	}.Run(ctx, t)

	leftovers, err := l.Leftovers()
	require.NoError(t, err)
	assert.Empty(t, leftovers, "deleting the cluster should remove every machine")
}

// testContext ends on Ctrl-C, or early enough before go test's timeout to report and clear up.
func testContext(t *testing.T) context.Context {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGINT, syscall.SIGTERM)
	t.Cleanup(stop)
	if deadline, set := t.Deadline(); set {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-time.Minute))
		t.Cleanup(cancel)
	}
	return ctx
}

func startLab(ctx context.Context, t *testing.T) *Lab {
	l, err := Start(ctx)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the machines' logs:\n%s", l.Report())
		}
		made, err := l.record.resources()
		assert.NoError(t, errors.Join(err, l.Close()))
		assert.Empty(t, slices.DeleteFunc(made, func(r resource) bool { return !exists(r.path) }))
		assert.NoDirExists(t, l.record.dir)
	})
	return l
}

func startDashboard(ctx context.Context, t *testing.T, l *Lab) *scenario.Dashboard {
	binary, err := scenario.Binary(ctx, t.TempDir())
	require.NoError(t, err)
	dashboard, err := scenario.StartDashboard(ctx, scenario.Options{Binary: binary, DataDir: t.TempDir(), Place: l.Place()})
	require.NoError(t, err)
	t.Cleanup(func() {
		dashboard.Kill()
		if t.Failed() {
			t.Logf("k3yard's log:\n%s", dashboard.Output())
		}
	})
	return dashboard
}

// inspection looks at a Ready cluster from angles that only the lab has.
type inspection struct {
	lab     *Lab
	nodes   []scenario.Node
	kubectl scenario.Kubectl
}

func (i inspection) servers() []scenario.Node {
	return withRole(i.nodes, "control-plane")
}

func (i inspection) shell(t *testing.T, node scenario.Node, script string) string {
	output, err := i.lab.Shell(node.Name, script)
	require.NoError(t, err)
	return output
}

func (i inspection) userDataIsValid(t *testing.T) {
	assert.Contains(t, i.shell(t, i.servers()[0], "cloud-init schema --system"), "Valid cloud-config")
}

func (i inspection) etcdHasThreeVoters(t *testing.T) {
	require.Len(t, i.servers(), 3)
	etcdOf(t, i.lab, i.servers())
}

func (i inspection) secretsAreEncrypted(ctx context.Context, t *testing.T) {
	value := rand.Text()
	_, err := i.kubectl.Run(ctx, "create", "secret", "generic", "probe", "--from-literal=value="+value)
	require.NoError(t, err)
	stored := i.shell(t, i.servers()[0], etcdctl+"get --print-value-only /registry/secrets/default/probe")
	assert.True(t, strings.HasPrefix(stored, "k8s:enc:"), "etcd holds %q", stored)
	assert.NotContains(t, stored, value)
}

func (i inspection) hostKeysAreNew(ctx context.Context, t *testing.T) {
	for _, node := range i.nodes {
		var userData struct {
			Keys struct {
				Private string `yaml:"ed25519_private"`
			} `yaml:"ssh_keys"`
		}
		require.NoError(t, yaml.Unmarshal([]byte(i.shell(t, node, "cat /var/lib/cloud/instance/user-data.txt")), &userData))
		first, err := ssh.ParsePrivateKey([]byte(userData.Keys.Private))
		require.NoError(t, err)
		assert.NotEqual(t, ssh.FingerprintSHA256(first.PublicKey()), i.hostKeyOf(ctx, t, node), node.Name)
	}
}

// hostKeyOf returns the fingerprint of the ed25519 key that a node's SSH server proves.
func (i inspection) hostKeyOf(ctx context.Context, t *testing.T, node scenario.Node) (fingerprint string) {
	address := net.JoinHostPort(node.PublicIP, "22")
	conn, err := i.lab.Place().Dial(ctx, "tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	seen := errors.New("the key is all that was wanted")
	_, _, _, err = ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			fingerprint = ssh.FingerprintSHA256(key)
			return seen
		},
	})
	require.ErrorIs(t, err, seen)
	return fingerprint
}

func (i inspection) kubeletsAreHidden(t *testing.T) {
	for _, node := range i.nodes {
		kubelet := net.JoinHostPort(node.PublicIP, "10250")
		i.shell(t, node, fmt.Sprintf("curl --silent --insecure https://%s/healthz", kubelet))
		assertDropped(t, i.lab.network.internet, kubelet)
	}
}

func (i inspection) apiPortIsTransparent(t *testing.T) {
	output := i.shell(t, i.servers()[0], `set -e
		whoami='auth whoami --output=jsonpath={.status.userInfo.username}'
		k3s kubectl --kubeconfig=/dev/null --server=https://127.0.0.1:6443 --token="$(k3s kubectl create token default)" \
			--certificate-authority=/var/lib/rancher/k3s/server/tls/server-ca.crt $whoami; echo
		k3s kubectl --as=someone $whoami; echo
		k3s kubectl run sleeper --image=`+PodImage+` -- sleep 3600 >&2
		k3s kubectl wait pod/sleeper --for=condition=Ready --timeout=100s >&2
		echo streamed | k3s kubectl exec --stdin sleeper -- cat`)
	assert.Equal(t, "system:serviceaccount:default:default\nsomeone\nstreamed\n", output)
}
