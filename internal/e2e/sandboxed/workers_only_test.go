package sandboxed

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// plane is a cluster that stands for someone else's. The cluster under test knows of it only what its spec and secrets say.
type plane struct {
	*world
	distribution, endpoint, ca string
	server                     scenario.Node
	owner                      kubernetes.Interface
	ctl                        scenario.Kubectl
}

func (w *world) foundPlane(distribution, machines string) plane {
	w.t.Helper()
	w.putNamed("plane", machines+noCloudToken+"pools: []\nkubernetes: {distribution: "+distribution+", version: v1.36}\n")
	p := plane{world: w, distribution: distribution, server: w.awaitNamed("plane", inPhase("Ready")).server()}
	p.endpoint, p.ca = "https://"+p.server.PublicIP+":6443", p.serverFile("tls/server-ca.crt")
	direct := must(w.k3yard.DirectKubeconfig(w.ctx, "plane"))(w).Text
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(direct)))(w)
	config.ContentType, config.QPS = "application/json", -1
	p.owner, p.ctl = must(kubernetes.NewForConfig(config))(w), must(scenario.NewKubectl(scenario.Place{}, "kubectl", w.t.TempDir(), direct))(w)
	return p
}

func (p plane) serverFile(name string) string {
	return string(must(p.box.Machines().ReadFile(p.server.Name, "/var/lib/rancher/"+p.distribution+"/server/"+name))(p.world))
}

func (p plane) keep(name, value string) {
	p.t.Helper()
	require.NoError(p.t, p.k3yard.SaveSecret(p.ctx, "default", name, value))
}

func (p plane) keepKubeconfig() {
	admin := must(p.box.Machines().ReadFile(p.server.Name, fmt.Sprintf("/etc/rancher/%[1]s/%[1]s.yaml", p.distribution)))(p.world)
	p.keep("config", strings.Replace(string(admin), "https://127.0.0.1:6443", p.endpoint, 1))
}

// issue makes or changes a bootstrap token, as `k3s token create` does.
func (p plane) issue(id string, lifetime time.Duration) string {
	const secret = "0123456789abcdef"
	secrets := p.owner.CoreV1().Secrets("kube-system")
	_ = secrets.Delete(p.ctx, "bootstrap-token-"+id, metav1.DeleteOptions{}) // A new one is not there.
	must(secrets.Create(p.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id}, Type: corev1.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			"token-id": []byte(id), "token-secret": []byte(secret), "usage-bootstrap-authentication": []byte("true"),
			"expiration": []byte(time.Now().Add(lifetime).UTC().Format(time.RFC3339)),
		},
	}, metav1.CreateOptions{}))(p.world)
	return id + "." + secret
}

func (p plane) joined(version, more string) string {
	return fmt.Sprintf("kubernetes: {distribution: %s, version: %s}\ncontrolPlane: {external: {endpoint: %q, ca: %s, tokenSecret: join%s}}\n",
		p.distribution, version, p.endpoint, base64.StdEncoding.EncodeToString([]byte(p.ca)), more)
}

func (p plane) nodeNames() []string {
	return each(must(p.owner.CoreV1().Nodes().List(p.ctx, metav1.ListOptions{}))(p.world).Items, func(n corev1.Node) string { return n.Name })
}

func (p plane) node(name string) *corev1.Node {
	return must(p.owner.CoreV1().Nodes().Get(p.ctx, name, metav1.GetOptions{}))(p.world)
}

// shrink confirms an edit, and returns the warnings of its preview.
func (p plane) shrink(spec string) string {
	warnings := p.dryRun(spec).Warnings
	p.call(http.MethodPut, "/clusters/shop?confirm=true", p.spec(shop, spec), http.StatusAccepted, nil)
	return strings.Join(warnings, " ")
}

func (p plane) awaitWorkers(count int) cluster {
	return p.await(fmt.Sprint(count, " workers"), func(c cluster) bool {
		return c.Status.Phase == "Ready" && c.Status.ObservedGeneration == c.Generation && len(c.Status.Nodes) == count
	})
}

func (p plane) agentLog(name string) string {
	return must(p.k3yard.NodeLog(p.ctx, shop, name))(p.world)
}

const watched = ", kubeconfigSecret: config"

func TestWorkersJoinSomeoneElsesK3sOutlastATokenAndAreDrained(t *testing.T) {
	p := start(t).foundPlane("k3s", oneServer)
	p.keepKubeconfig()
	first := p.issue("first0", time.Hour)
	p.keep("join", first)
	before := p.project.Resources()

	stranger := p
	stranger.ca = string(must(pki.NewCA("other"))(p.world).Cert)
	assert.Equal(t, []string{"controlPlane.external.kubeconfigSecret"},
		locations(p.refused(http.MethodPut, "/clusters/shop", p.spec(shop, stranger.joined("v1.35", watched)), http.StatusUnprocessableEntity)))
	p.put(stranger.joined("v1.35", "") + oneWorker)
	blocked := p.awaitPhase("Blocked")
	worker := blocked.worker().Name
	assert.Contains(t, blocked.Status.Message, "its certificate is not from the spec's CA")
	assert.NotContains(t, p.disk(worker), first, "neither the user data nor a file holds the token")

	p.put(p.joined("v1.35", watched) + oneWorker)
	c := p.awaitWorkers(1)
	assert.Subset(t, p.node(worker).Labels, map[string]string{"k3yard/cluster": c.ID, "k3yard/pool": "web"})
	assert.Regexp(t, "^K10[0-9a-f]{64}::"+first+"$", p.k3sConfig(worker).Token)
	p.refused(http.MethodPost, "/clusters/shop/kubeconfigs", map[string]string{"type": "direct"}, http.StatusConflict)
	p.refused(http.MethodPut, "/teams/default/secrets/join", map[string]string{"value": "K10" + strings.Repeat("0", 64) + "::node:x"}, http.StatusUnprocessableEntity)

	p.issue("first0", -time.Minute)
	p.put(p.joined("v1.35", watched) + workers(2))
	assert.Contains(t, p.awaitPhase("Blocked").Status.Message, "refuses the join token")
	p.restart()
	p.keep("join", p.issue("second", time.Hour))
	c = p.awaitWorkers(2)
	assert.Equal(t, 1, strings.Count(p.agentLog(worker), "k3s is up and running"), "the worker that had joined")
	assert.NotContains(t, p.log(), "0123456789abcdef")

	_, err := p.k3yard.Upgrade(p.ctx, shop, scenario.UpgradeRequest{Version: "v1.37"})
	require.ErrorContains(t, err, "The control plane runs Kubernetes 1.36")
	must(p.k3yard.Upgrade(p.ctx, shop, scenario.UpgradeRequest{Version: "v1.36"}))(p.world)
	p.awaitWorkers(2)
	assert.Equal(t, p.node(p.server.Name).Status.NodeInfo.KubeletVersion, p.node(worker).Status.NodeInfo.KubeletVersion)

	workload := scenario.Workload{Name: "cart", Pool: "web", Replicas: 4}
	require.Subset(t, must(p.ctl.Deploy(p.ctx, workload))(p.world), c.nodeNames())
	assert.NotContains(t, p.shrink(p.joined("v1.36", watched)+oneWorker), "Nothing is drained")
	stays := p.awaitWorkers(1).worker().Name
	assert.Equal(t, []string{stays}, slices.Compact(must(p.ctl.AwaitWorkload(p.ctx, workload))(p.world)))
	assert.Contains(t, p.log(), "Draining web-")
	assert.ElementsMatch(t, []string{p.server.Name, stays}, p.nodeNames())

	p.delete()
	assert.Equal(t, []string{p.server.Name}, p.nodeNames())
	assert.Len(t, p.project.Resources(), len(before))
}

func TestWorkersJoinSomeoneElsesRKE2InItsPrivateNetwork(t *testing.T) {
	w := start(t)
	_, shared, _ := net.ParseCIDR("10.0.0.0/16")
	got(w.console().Network.Create(w.ctx, hcloud.NetworkCreateOpts{
		Name: "shared", IPRange: shared, Subnets: []hcloud.NetworkSubnet{{Type: hcloud.NetworkSubnetTypeCloud, IPRange: shared, NetworkZone: hcloud.NetworkZoneEUCentral}},
	}))(w)
	const network = "network: {existing: shared}\n"
	p := w.foundPlane("rke2", oneServer+network)
	p.endpoint = "https://" + p.server.PrivateIP + ":6443"
	p.keep("join", "mistyped")
	pool := func(count int) string {
		return fmt.Sprintf("pools: [{name: web, count: %d, labels: {tier: front}}]\n", count)
	}
	p.put(p.joined("v1.36", "") + network + pool(2))
	assert.Contains(t, p.awaitPhase("Blocked").Status.Message, "refuses the join token")

	p.keep("join", p.serverFile("agent-token"))
	c := p.awaitWorkers(2)
	assert.Equal(t, "Every worker has joined.", c.Status.Message)
	assert.Equal(t, "front", p.node(c.worker().Name).Labels["tier"])
	require.ErrorContains(t, p.k3yard.AskOfNode(p.ctx, shop, c.worker().Name, "drain"), "no kubeconfig")
	_, err := p.k3yard.Upgrade(p.ctx, shop, scenario.UpgradeRequest{Version: "v1.37"})
	require.ErrorContains(t, err, "Without a kubeconfig")

	assert.Contains(t, p.shrink(p.joined("v1.36", "")+network+pool(1)), "Nothing is drained")
	p.awaitWorkers(1)
	assert.Len(t, p.nodeNames(), 3, "the removed worker's Node stays")

	// k3yard reaches this endpoint only through a worker.
	p.keepKubeconfig()
	p.put(p.joined("v1.36", watched) + network + pool(1))
	assert.Equal(t, "Every node is Ready.", p.awaitWorkers(1).Status.Message)
	assert.Len(t, p.nodeNames(), 2)
	p.delete()
	assert.Equal(t, []string{p.server.Name}, p.nodeNames())
}

func TestAnExistingHostJoinsSomeoneElsesControlPlaneAndIsReleased(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("theirs", "ours")...)
	p := r.foundPlane("k3s", "controlPlane: {hosts: [theirs]}\n")
	p.endpoint = "https://" + p.server.PrivateIP + ":6443"
	p.keep("join", p.serverFile("agent-token"))
	p.keepKubeconfig()
	nodes := p.owner.CoreV1().Nodes()
	must(nodes.Create(p.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ours"}}, metav1.CreateOptions{}))(p.world)
	p.put(p.joined("v1.36", watched) + "pools: [{name: web, hosts: [ours]}]\n")
	assert.Contains(t, p.awaitPhase("Blocked").Status.Message, "already has a Node named ours")
	assert.Empty(t, p.node("ours").Status.NodeInfo.KubeletVersion, "no kubelet has taken it over")

	require.NoError(t, nodes.Delete(p.ctx, "ours", metav1.DeleteOptions{}))
	p.await("the Node to go", func(cluster) bool { return !slices.Contains(p.nodeNames(), "ours") })
	p.ask("retry")
	p.awaitWorkers(1)
	assert.ElementsMatch(t, []string{"theirs", "ours"}, p.nodeNames())
	p.delete()
	r.assertReleased("ours")
	assert.Equal(t, []string{"theirs"}, p.nodeNames())
}

func TestWorkersJoinAControlPlaneOnAnotherCloud(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		home := *a.world
		home.account = scenario.Account{Name: "home", Provider: "hetzner", Token: sandboxtest.NewToken(), Endpoint: a.box.Endpoint(), Proxy: a.box.URL, Mirror: a.box.Mirror()}
		home.addAccount()
		p := home.foundPlane("k3s", oneServer)
		p.world = a.world
		p.keep("join", p.serverFile("agent-token"))
		p.keepKubeconfig()
		p.put(p.joined("v1.36", watched) + "network: {allow: {peers: [192.0.2.7]}}\n")
		worker := p.awaitWorkers(1).Status.Nodes[0]
		assert.ElementsMatch(t, []string{p.server.Name, worker.Name}, p.nodeNames())
		assert.True(t, a.admits("192.0.2.7", worker, 10250), "a peer reaches the kubelet")
		assert.False(t, a.admits("192.0.2.8", worker, 10250), "nobody else does")
		p.delete()
		assert.Empty(t, a.estate.Resources())
		assert.Equal(t, []string{p.server.Name}, p.nodeNames())
	})
}

func TestPrivateWorkersJoinThroughTheirNATMachine(t *testing.T) {
	p := start(t).foundPlane("k3s", oneServer)
	p.keep("join", p.serverFile("agent-token"))
	p.put(p.joined("v1.36", "") + oneWorker + "network: {nat: {enabled: true}}\n")
	worker := p.awaitPhase("Ready").worker()
	assert.Empty(t, worker.PublicIP)
	assert.ElementsMatch(t, []string{p.server.Name, worker.Name}, p.nodeNames())
}
