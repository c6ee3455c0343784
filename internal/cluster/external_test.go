package cluster_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

const (
	theirEndpoint = "https://k8s.example.com:6443"
	onK3s         = "kubernetes: {version: v1.36}\n"
	onKubeadm     = "kubernetes: {distribution: kubeadm, version: v1.36.5}\n"
)

func newAuthority(t *testing.T) pki.Pair {
	ca, err := pki.NewCA("theirs")
	require.NoError(t, err)
	return ca
}

func encoded(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

func external(endpoint, ca, more string) string {
	return fmt.Sprintf("controlPlane: {external: {endpoint: %q, ca: %q, tokenSecret: join%s}}\n", endpoint, ca, more)
}

func validSpec(t *testing.T, keys string) *cluster.Spec {
	spec, problems := check(t, named(keys))
	require.Empty(t, problems, keys)
	return &spec
}

func TestWhatMakesNoSenseForWorkersOnlyIsRefusedWithTheReason(t *testing.T) {
	ca := newAuthority(t)
	leaf, err := ca.IssueClient("someone", nil, time.Now().Add(time.Hour))
	require.NoError(t, err)
	const at = "controlPlane.external."
	plane := external(theirEndpoint, string(ca.Cert), "")
	k3s, kubeadm := plane+onK3s, plane+onKubeadm
	assertRefusals(t, []refusal{
		{external("", string(ca.Cert), "") + onK3s, at + "endpoint", "Give the address"},
		{external("http://k8s.example.com", string(ca.Cert), "") + onK3s, at + "endpoint", "not an address"},
		{external("https://rancher.example.com/k8s/clusters/c-1", string(ca.Cert), "") + onK3s, at + "endpoint", "no path"},
		{external("https://127.0.0.1:6443", string(ca.Cert), "") + onK3s, at + "endpoint", "on itself"},
		{external("k8s.example.com:9345", string(ca.Cert), "") + "kubernetes: {distribution: rke2, version: v1.36}", at + "endpoint", "port of the Kubernetes API"},
		{external(theirEndpoint, "", "") + onK3s, at + "ca", "Give the certificate"},
		{external(theirEndpoint, "/etc/kubernetes/pki/ca.crt", "") + onK3s, at + "ca", "not a certificate"},
		{external(theirEndpoint, string(ca.Cert)+string(ca.Key), "") + onK3s, at + "ca", "holds a key"},
		{external(theirEndpoint, string(leaf.Cert), "") + onK3s, at + "ca", "a client's certificate"},
		{external(theirEndpoint, strings.Repeat("a", 33<<10), "") + onK3s, at + "ca", "longer than"},
		{strings.Replace(k3s, ", tokenSecret: join", "", 1), at + "tokenSecret", "Name the team's secret"},
		{strings.Replace(k3s, "join", "abcdef.0123456789abcdef", 1), at + "tokenSecret", "not a secret's name"},
		{strings.Replace(k3s, "{external:", "{count: 3, external:", 1), "controlPlane.count", "builds no servers"},
		{plane, "kubernetes.version", "must not be newer"},
		{plane + "kubernetes: {version: stable}", "kubernetes.version", "must not be newer"},
		{plane + "kubernetes: {distribution: kubeadm, version: v1.36}", "kubernetes.version", "exact release"},
		{plane + "kubernetes: {distribution: kubeadm, version: v1.31.9}", "kubernetes.version", "from Kubernetes 1.32"},
		{plane + "kubernetes: {version: v1.36, components: {containerd: 2.1.0}}", "kubernetes.components.containerd", "bring their own"},
		{plane + "kubernetes: {distribution: kubeadm, version: v1.36.5, components: {crictl: '1.36/../x'}}", "kubernetes.components.crictl", "three numbers"},
		{plane + "kubernetes: {version: v1.36, settings: {disable: [coredns]}}", "kubernetes.settings.disable", "Only servers"},
		{k3s + "pools: []", "pools", "needs a pool"},
		{k3s + "addons: {cert-manager: {enabled: true}}", "addons", "installs nothing"},
		{k3s + "ingress: {controller: traefik}", "ingress", "installs nothing"},
		{k3s + "backups: {every: 1h}", "backups", "does not run"},
		{k3s + "namespaces: [shop]", "namespaces", "gives nobody access"},
		{k3s + "upgrades: {patches: true, window: {start: '02:00'}}", "upgrades.patches", "someone else upgrades"},
		{k3s + "network: {apiBalancers: {enabled: true}}", "network.apiBalancers", "nothing in front"},
		{k3s + "network: {cni: {plugin: cilium}}", "network.cni", "has chosen this"},
		{k3s + "network: {pods: 10.42.0.0/16}", "network.pods", "has chosen this"},
		{k3s + "network: {allow: {peers: [0.0.0.0/0]}}", "network.allow.peers", "ask nobody"},
		{k3s + "pools: [{name: web, autoscale: {max: 3}}]", "pools[0].autoscale", "Give a count"},
		{plane + "provider: azure\nkubernetes: {distribution: rke2, version: v1.36}\npools: [{name: web, os: windows}]", "pools[0].os", "Windows workers need"},
		{k3s + "pools: [{name: web, annotations: {a: b}}]", "pools[0].annotations", "without a kubeconfig"},
		{k3s + "pools: [{name: web, labels: {node-role.kubernetes.io/worker: 'true'}}]", "pools[0].labels.node-role.kubernetes.io/worker", "may not give itself"},
		{kubeadm + "pools: [{name: web, settings: {kubelet-arg: [v=2]}}]", "pools[0].settings", "for k3s and RKE2"},
		{onKubeadm, "kubernetes.distribution", "builds no control plane"},
		{"network: {allow: {peers: [192.0.2.0/24]}}", "network.allow.peers", "Only workers"},
	})
}

func TestWorkersOnlyReadTheSameHoweverTheyAreWritten(t *testing.T) {
	ca := newAuthority(t).Cert
	block, _ := pem.Decode(ca)
	want := validSpec(t, external(theirEndpoint, string(ca), "")+onK3s)
	assert.Equal(t, []string{"workers"}, []string{want.Groups()[0].Name}, "there is no group of servers")
	assert.Equal(t, 1, want.NodeCount())
	for _, written := range []string{encoded(ca), encoded(block.Bytes), "  " + strings.ReplaceAll(string(ca), "\n", "\r\n    ")} {
		assert.Equal(t, want, validSpec(t, external("K8S.example.com", written, "")+onK3s))
	}
	assert.Equal(t, *want, new(want.Explicit()).WithDefaults())
	requireReadsBack(t, *want)
}

func TestATokenIsPinnedToTheCAOrRefused(t *testing.T) {
	ca, other := newAuthority(t).Cert, strings.Repeat("0", 64)
	pin := fmt.Sprintf("K10%x::", sha256.Sum256(ca))
	const bootstrap = "abcdef.0123456789abcdef"
	k3s, kubeadm := validSpec(t, external(theirEndpoint, encoded(ca), "")+onK3s), validSpec(t, external(theirEndpoint, encoded(ca), "")+onKubeadm)
	for given, want := range map[string]string{
		"hunter2": pin + "node:hunter2", pin + "server:hunter:2\n": pin + "node:hunter:2", bootstrap: pin + bootstrap, pin + bootstrap: pin + bootstrap,
	} {
		token, err := k3s.ReadJoinToken(given)
		require.NoError(t, err)
		assert.Equal(t, want, token.Pinned(k3s.ControlPlane.External))
	}
	command := "kubeadm join k8s.example.com:6443 --token " + bootstrap + " \\\n\t--discovery-token-ca-cert-hash "
	token, err := kubeadm.ReadJoinToken(command + kubeadm.ControlPlane.External.KeyPins()[0])
	require.NoError(t, err)
	assert.Equal(t, cluster.JoinToken{Secret: bootstrap, Bootstrap: true}, token)

	for _, refused := range []struct {
		spec       *cluster.Spec
		given, why string
	}{
		{k3s, "K10" + other + "::node:hunter2", "another CA"}, {k3s, "K10abc::node:hunter2", "not hold a join token"}, {k3s, "hunter2 hunter2", "not hold a join token"},
		{k3s, pin + "node:", "not hold a join token"}, {kubeadm, "hunter2", "not hold a bootstrap token"}, {kubeadm, command + "sha256:" + other, "another CA"},
	} {
		_, err := refused.spec.ReadJoinToken(refused.given)
		require.ErrorContains(t, err, refused.why)
		assert.NotRegexp(t, "hunter2|abcdef", err.Error())
	}
}

func TestAKubeconfigIsTakenOnlyWithEmbeddedCredentialsForThatControlPlane(t *testing.T) {
	ca := newAuthority(t)
	client, err := ca.IssueClient("k3yard", nil, time.Now().Add(time.Hour))
	require.NoError(t, err)
	e := validSpec(t, external(theirEndpoint, string(ca.Cert), ", kubeconfigSecret: config")+onK3s).ControlPlane.External
	server := "server: '" + theirEndpoint + "/', certificate-authority-data: " + encoded(ca.Cert)
	file := func(server, user string) string {
		return fmt.Sprintf("current-context: b\ncontexts: [{name: a, context: {cluster: x, user: x}}, {name: b, context: {cluster: c, user: u}}]\n"+
			"clusters: [{name: c, cluster: {%s}}]\nusers: [{name: x, user: {token: other}}, {name: u, user: {%s}}]", server, user)
	}
	credentials, err := e.ReadKubeconfig(file(server+", insecure-skip-tls-verify: false", "token: hunter2"))
	require.NoError(t, err)
	assert.Equal(t, cluster.Credentials{Token: "hunter2"}, credentials)
	credentials, err = e.ReadKubeconfig(file(server, "client-certificate-data: "+encoded(client.Cert)+", client-key-data: "+encoded(client.Key)))
	require.NoError(t, err)
	assert.Equal(t, "k3yard", credentials.Certificate.Leaf.Subject.CommonName)

	for text, why := range map[string]string{
		"hunter2": "does not hold a kubeconfig",
		file(server, "token: hunter2, exec: {command: hunter2}"):                                            "runs no program",
		file(server, "auth-provider: {name: oidc}"):                                                         "asks no provider",
		file(server, "tokenFile: hunter2"):                                                                  "reads no file",
		file(server, "client-certificate: a.crt, client-key: a.key"):                                        "reads no file",
		file(server+", certificate-authority: ca.crt", "token: hunter2"):                                    "reads no file",
		file(server+", insecure-skip-tls-verify: true", "token: hunter2"):                                   "always checks the CA",
		file(server+", proxy-url: 'http://hunter2.example'", "token: hunter2"):                              `with "proxy-url"`,
		file(server, "client-certificate-data: DATA+OMITTED, client-key-data: DATA+OMITTED"):                "only with --raw",
		file(strings.Replace(server, "k8s.example.com", "127.0.0.1", 1), "token: hunter2"):                  "server is not " + theirEndpoint,
		file(strings.Replace(server, encoded(ca.Cert), encoded(newAuthority(t).Cert), 1), "token: hunter2"): "is not controlPlane.external.ca",
		strings.Replace(file(server, "token: hunter2"), "current-context: b", "current-context: a", 1):      "does not lead to",
	} {
		_, err := e.ReadKubeconfig(text)
		require.ErrorContains(t, err, why)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
