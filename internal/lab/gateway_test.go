//go:build linux && lab

package lab

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const webPod = `apiVersion: v1
kind: Pod
metadata: {name: web, namespace: apps}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: web
      image: ` + PodImage + `
      command: [sh, -c, "mkdir -p /www /tmp; httpd -p 8000 -h /www; while sleep 1; do echo tick $(cat /www/word 2>/dev/null); done"]
`

const helmChart = `apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: mine, namespace: apps}
spec: {chart: mine}
`

// holder is a role's kubectl, with a personal kubeconfig.
type holder struct {
	ctx        context.Context
	kubectl    scenario.Kubectl
	kubeconfig string
}

func (h holder) can(t *testing.T, args ...string) string {
	t.Helper()
	output, err := h.kubectl.Run(h.ctx, args...)
	require.NoError(t, err)
	return output
}

func (h holder) cannot(t *testing.T, reason string, args ...string) {
	t.Helper()
	_, err := h.kubectl.Run(h.ctx, args...)
	assert.ErrorContains(t, err, reason, "kubectl %s", args)
}

// follow starts a kubectl that keeps running, and waits until it has printed a text.
func (h holder) follow(t *testing.T, text string, args ...string) *scenario.Stream {
	t.Helper()
	stream, err := h.kubectl.Start(h.ctx, args...)
	require.NoError(t, err)
	t.Cleanup(stream.Kill)
	require.NoError(t, stream.Await(h.ctx, text))
	return stream
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type gatewayTrial struct {
	ctx                   context.Context
	lab                   *Lab
	api                   *scenario.Client
	node                  string
	viewer, member, owner holder
}

func tryGateway(ctx context.Context, t *testing.T, l *Lab, api *scenario.Client, cluster scenario.Cluster) {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	var spec map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(cluster.Spec, &spec))
	spec["namespaces"] = json.RawMessage(`["apps"]`)
	require.NoError(t, api.Call(ctx, http.MethodPut, "/clusters/lab", spec, http.StatusAccepted, nil))
	_, err := api.WaitPhase(ctx, "lab", "Ready")
	require.NoError(t, err)

	g := gatewayTrial{ctx: ctx, lab: l, api: api, node: cluster.Status.Nodes[0].Name}
	g.viewer, g.member, g.owner = g.holder(t, "viewer"), g.holder(t, "member"), g.holder(t, "owner")
	require.True(t, t.Run("a member does everyday work", g.memberWorks))
	t.Run("a viewer reads all but Secrets, and writes nothing", g.viewerOnlyReads)
	t.Run("a member cannot reach the cloud token", g.tokenIsOutOfReach)
	t.Run("only an owner names a load balancer", g.onlyOwnersNameBalancers)
	t.Run("no member takes Rancher's name", g.noMemberTakesRanchersName)
	t.Run("--as gains nothing", g.impersonationIsDropped)
	t.Run("revoking ends a watch, a log and a session", g.revokingEndsStreams)
}

func (g gatewayTrial) holder(t *testing.T, role string) holder {
	_, api, err := g.api.TeamToken(g.ctx, "default", role, role)
	require.NoError(t, err)
	kubeconfig, err := api.PersonalKubeconfig(g.ctx, "lab")
	require.NoError(t, err)
	kubectl, err := scenario.NewKubectl(g.lab.Place(), g.lab.Kubectl(), t.TempDir(), kubeconfig.Text)
	require.NoError(t, err)
	return holder{g.ctx, kubectl, kubeconfig.ID}
}

func (g gatewayTrial) memberWorks(t *testing.T) {
	m := g.member
	watch := m.follow(t, "kube-root-ca.crt", "-n", "apps", "get", "configmaps", "--watch")
	m.can(t, "-n", "apps", "create", "configmap", "fresh")
	require.NoError(t, watch.Await(g.ctx, "fresh"))

	m.can(t, "apply", "-f", saved(t, webPod))
	m.can(t, "-n", "apps", "wait", "pod/web", "--for=condition=Ready", "--timeout=100s")
	logs := m.follow(t, "tick", "-n", "apps", "logs", "-f", "web")
	word := rand.Text()
	m.can(t, "-n", "apps", "cp", saved(t, word), "web:/www/word")
	require.NoError(t, logs.Await(g.ctx, "tick "+word))

	for _, websockets := range []string{"true", "false"} { // Without them, kubectl speaks SPDY.
		t.Setenv("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets)
		t.Setenv("KUBECTL_PORT_FORWARD_WEBSOCKETS", websockets)
		assert.Equal(t, word, m.can(t, "-n", "apps", "exec", "web", "--", "cat", "/www/word"))
		forward := m.follow(t, " -> 8000", "-n", "apps", "port-forward", "--address=127.0.0.1", "web", ":8000")
		assert.Equal(t, word, g.fetch(t, "http://"+regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Output())+"/word"))
	}
}

func (g gatewayTrial) fetch(t *testing.T, url string) string {
	request, err := http.NewRequestWithContext(g.ctx, http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := g.lab.Place().HTTPClient().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func (g gatewayTrial) viewerOnlyReads(t *testing.T) {
	v := g.viewer
	assert.Contains(t, v.can(t, "get", "nodes"), g.node)
	assert.Contains(t, v.can(t, "get", "helmcharts,clusterroles,leases", "--all-namespaces"), "hcloud-ccm")
	assert.Contains(t, v.can(t, "-n", "apps", "logs", "web"), "tick")
	v.cannot(t, "Forbidden", "-n", "apps", "get", "secrets")
	v.cannot(t, "Forbidden", "-n", "kube-system", "get", "secret", "hcloud")
	v.cannot(t, "forbidden", "create", "configmap", "mine")
	v.cannot(t, "Forbidden", "-n", "apps", "delete", "pod", "web")
	v.cannot(t, "forbidden", "-n", "apps", "exec", "web", "--", "true")
	v.cannot(t, "Forbidden", "get", "--raw", "/api/v1/nodes/"+g.node+"/proxy/pods")
}

func (g gatewayTrial) tokenIsOutOfReach(t *testing.T) {
	m := g.member
	require.NotEmpty(t, g.owner.can(t, "-n", "kube-system", "get", "secret", "hcloud", "--output=jsonpath={.data.token}"))
	m.cannot(t, "Forbidden", "-n", "kube-system", "get", "secret", "hcloud")
	m.cannot(t, "Forbidden", "get", "secrets", "--all-namespaces")
	m.cannot(t, "Forbidden", "-n", "kube-system", "run", "mine", "--image="+PodImage)
	for _, namespace := range []string{"default", "apps"} {
		for _, spec := range []string{`{"hostPID":true}`, `{"hostNetwork":true}`, `{"volumes":[{"name":"host","hostPath":{"path":"/"}}]}`} {
			m.cannot(t, "violates PodSecurity", "-n", namespace, "run", "mine", "--image="+PodImage, `--overrides={"spec":`+spec+`}`)
		}
		m.cannot(t, "violates PodSecurity", "-n", namespace, "run", "mine", "--image="+PodImage, "--privileged")
		m.cannot(t, "Forbidden", "label", "--overwrite", "namespace", namespace, "pod-security.kubernetes.io/enforce=privileged")
	}
	m.cannot(t, "Forbidden", "create", "namespace", "mine")
	m.cannot(t, "Forbidden", "create", "--validate=false", "-f", saved(t, helmChart))
	m.cannot(t, "forbidden", "-n", "apps", "create", "rolebinding", "mine", "--clusterrole=cluster-admin", "--group=k3yard:members")

	g.owner.can(t, "label", "--overwrite", "namespace", "apps", "pod-security.kubernetes.io/enforce=privileged")
	require.NoError(t, scenario.Wait(g.ctx, time.Second, func() error {
		if labels := m.can(t, "get", "namespace", "apps", "--show-labels"); !strings.Contains(labels, "enforce=baseline") {
			return fmt.Errorf("the level has not been put back: %s", labels)
		}
		return nil
	}))
}

func (g gatewayTrial) impersonationIsDropped(t *testing.T) {
	as := []string{"--as=system:admin", "--as-group=system:masters", "--as-group=k3yard:admins"}
	g.member.cannot(t, "Forbidden", append(as, "-n", "kube-system", "get", "secret", "hcloud")...)
	assert.Equal(t, `k3yard-personal:token:default/viewer ["k3yard:viewers","system:authenticated"]`,
		g.viewer.can(t, append(as, "auth", "whoami", "--output=jsonpath={.status.userInfo.username} {.status.userInfo.groups}")...))
	g.owner.cannot(t, "only the Kubernetes API", "get", "--raw", "/cacerts")
}

func (g gatewayTrial) revokingEndsStreams(t *testing.T) {
	m := g.member
	streams := []*scenario.Stream{
		m.follow(t, "web", "-n", "apps", "get", "pods", "--watch"),
		m.follow(t, "tick", "-n", "apps", "logs", "-f", "web"),
		m.follow(t, "inside", "-n", "apps", "exec", "web", "--", "sh", "-c", "echo inside; sleep 3600"),
	}
	others := g.viewer.follow(t, "fresh", "-n", "apps", "get", "configmaps", "--watch")
	for _, stream := range streams {
		require.False(t, stream.Ended(), stream.Output())
	}
	require.NoError(t, g.api.RevokeKubeconfig(g.ctx, "lab", m.kubeconfig))
	revoked := time.Now()
	for _, stream := range streams {
		require.NoError(t, stream.AwaitEnd(g.ctx))
	}
	t.Logf("every kubectl had exited %s after the revocation", time.Since(revoked).Round(time.Millisecond))
	m.cannot(t, "You must be logged in", "get", "pods")

	g.owner.can(t, "-n", "apps", "create", "configmap", "later")
	require.NoError(t, others.Await(g.ctx, "later"), "another holder's watch goes on")
}
