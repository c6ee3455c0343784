package kubeapi_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

const (
	ccmPod    = "app.kubernetes.io/name=" + charts.CloudControllerChart
	ccmValues = `
networking: {enabled: true, clusterCIDR: 10.42.0.0/16}
env:
  HCLOUD_NETWORK_ROUTES_ENABLED: {value: "false"}
  HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: {value: "true"}
`
)

var token = strings.Repeat("t", 64)

// noMachines is hardware on which nothing runs: the tests play the kubelets.
type noMachines struct{}

func (noMachines) PowerOn(compute.Machine) error        { return nil }
func (noMachines) SetLinks(int64, []compute.Link) error { return nil }
func (noMachines) PowerOff(int64) error                 { return nil }
func (noMachines) Destroy(int64) error                  { return nil }
func (noMachines) Dial(context.Context, int64, netip.Addr, netip.AddrPort) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

// cloudHarness is a cluster on the sandbox's Hetzner Cloud, with one network.
type cloudHarness struct {
	*harness
	setup   kubeapi.Config
	project *hetzner.Project
	api     *hcloud.Client
	network *hcloud.Network
	// calls counts the controllers' requests, and listings those for all servers.
	calls, listings atomic.Int64
}

func startOnCloud(t *testing.T, config kubeapi.Config) *cloudHarness {
	t.Helper()
	cloud, err := hetzner.New(hetzner.Config{Speed: 1000, Backend: noMachines{}})
	require.NoError(t, err)
	server := httptest.NewServer(cloud)
	t.Cleanup(func() {
		assert.NoError(t, cloud.Close())
		server.Close()
	})
	h := &cloudHarness{project: cloud.Project(token), api: hcloud.NewClient(
		hcloud.WithEndpoint(server.URL+"/v1"), hcloud.WithToken(token),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(5 * time.Millisecond)}))}
	config.BaseURL, config.ExternalCloud = server.URL, true
	config.Web = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Regexp(t, "^(hcloud-cloud-controller|csi-driver|cluster-autoscaler)/", r.UserAgent())
		h.calls.Add(1)
		if r.URL.Path == "/v1/servers" && !r.URL.Query().Has("name") {
			h.listings.Add(1)
		}
		cloud.ServeHTTP(w, r)
	})
	h.setup, h.harness = config, start(t, config)

	_, whole, _ := net.ParseCIDR("10.0.0.0/16")
	_, part, _ := net.ParseCIDR("10.0.0.0/24")
	h.network, _, err = h.api.Network.Create(t.Context(), hcloud.NetworkCreateOpts{
		Name: "net", IPRange: whole,
		Subnets: []hcloud.NetworkSubnet{{Type: hcloud.NetworkSubnetTypeCloud, IPRange: part, NetworkZone: hcloud.NetworkZoneEUCentral}},
	})
	require.NoError(t, err)
	return h
}

// machine creates a server and gives the kubelet that belongs on it.
func (h *cloudHarness) machine(name string) (*hcloud.Server, kubeapi.Kubelet) {
	h.t.Helper()
	ctx := h.t.Context()
	created, _, err := h.api.Server.Create(ctx, hcloud.ServerCreateOpts{
		Name: name, ServerType: &hcloud.ServerType{Name: "cpx22"}, Image: &hcloud.Image{Name: "ubuntu-24.04"},
		Location: &hcloud.Location{Name: "nbg1"}, Networks: []*hcloud.Network{h.network},
	})
	require.NoError(h.t, err)
	require.NoError(h.t, h.api.Action.WaitFor(ctx, append(created.NextActions, created.Action)...))
	server, _, err := h.api.Server.GetByID(ctx, created.Server.ID)
	require.NoError(h.t, err)
	return server, kubeapi.Kubelet{
		Name: name, Server: name == "server", ExternalCloud: true, Hardware: kubeapi.Hardware{Location: "nbg1"},
		InternalIP: netip.MustParseAddr(server.PrivateNet[0].IP.String()),
	}
}

func (h *cloudHarness) join(name string) *hcloud.Server {
	h.t.Helper()
	server, kubelet := h.machine(name)
	h.register(kubelet)
	return server
}

func (h *cloudHarness) applySecret(token, network string) {
	h.t.Helper()
	secret := applycore.Secret("hcloud", system).WithStringData(map[string]string{"token": token, "network": network})
	require.NoError(h.t, errorOf(h.admin.CoreV1().Secrets(system).Apply(h.t.Context(), secret, metav1.ApplyOptions{FieldManager: "test"})))
}

func cloudController(values string) charts.Spec {
	return charts.Spec{
		Repo: "https://charts.hetzner.cloud", Chart: charts.CloudControllerChart, Version: "1.35.0",
		Bootstrap: true, ValuesContent: values,
	}
}

func (h *cloudHarness) installCloudController(values string) {
	h.t.Helper()
	h.applySecret(token, strconv.FormatInt(h.network.ID, 10))
	h.applyChart("ccm", cloudController(values))
}

func (h *cloudHarness) awaitInitialised(names ...string) {
	h.t.Helper()
	for _, name := range names {
		h.eventually(name+" to be initialised", func() bool { return !tainted(h.node(name), charts.UninitializedTaint) })
	}
}

// letTimePass has the cluster install a chart, which takes ten simulated seconds.
func (h *cloudHarness) letTimePass(name string) {
	h.t.Helper()
	spec := certManager()
	spec.Bootstrap = true
	h.applyChart(name, spec)
	h.awaitInstalled(name)
}

func TestTheCloudControllerInitialisesABatchOfNodesWithOneListing(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{})
	h.join("server")
	h.join("worker-1")
	server := h.join("worker-2")
	h.letTimePass("before")
	assert.True(t, tainted(h.node("worker-2"), charts.UninitializedTaint))
	assert.Zero(t, h.calls.Load())

	h.installCloudController(ccmValues)
	h.awaitInitialised("server", "worker-1", "worker-2")
	node := h.node("worker-2")
	assert.Equal(t, fmt.Sprintf("hcloud://%d", server.ID), node.Spec.ProviderID)
	assert.ElementsMatch(t, []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: server.PrivateNet[0].IP.String()},
		{Type: corev1.NodeExternalIP, Address: server.PublicNet.IPv4.IP.String()},
		{Type: corev1.NodeHostName, Address: "worker-2"},
	}, node.Status.Addresses)
	assert.Subset(t, node.Labels, map[string]string{
		corev1.LabelTopologyRegion: "nbg1", corev1.LabelTopologyZone: "nbg1-dc3", corev1.LabelInstanceTypeStable: "cpx22",
	})

	h.letTimePass("after")
	assert.EqualValues(t, 1, h.listings.Load())
	assert.EqualValues(t, 2, h.calls.Load(), "the network and the listing")
}

func TestAnUnusableCloudControllerLeavesTheTaint(t *testing.T) {
	good, old := cloudController(ccmValues), cloudController(ccmValues)
	old.Version = "1.30.0"
	for want, c := range map[string]struct {
		spec           charts.Spec
		token, network string
	}{
		"panic":                        {old, token, "net"},
		"unauthorized":                 {good, "wrong", "net"},
		"network other not found":      {good, token, "other"},
		"not_found":                    {good, token, "999999"},
		"--cluster-cidr=10.244.0.0/16": {cloudController("networking: {enabled: true}"), token, "net"},
		"that matches ip":              {cloudController(""), token, "net"},
		"can be reached":               {cloudController(ccmValues + "  HCLOUD_ENDPOINT: {value: 'https://cloud.invalid/v1'}"), token, "net"},
	} {
		t.Run(want, func(t *testing.T) {
			h := startOnCloud(t, kubeapi.Config{})
			h.join("server")
			h.applySecret(c.token, c.network)
			h.applyChart("ccm", c.spec)
			h.awaitLog(ccmPod, want)
			assert.True(t, h.installed("ccm"), "Helm does not wait for the pod")
			assert.True(t, tainted(h.node("server"), charts.UninitializedTaint))

			h.applySecret(token, "net")
			h.applyChart("ccm", cloudController(ccmValues+"  HCLOUD_ENDPOINT: {value: '"+h.setup.BaseURL+"/v1'}"))
			h.awaitInitialised("server")
		})
	}
}

func TestTheCloudControllerClashesWithTheBuiltInOne(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{})
	h.setup.ExternalCloud = false
	h.harness = start(t, h.setup)
	h.join("server")
	h.installCloudController(ccmValues)
	h.awaitLog(ccmPod, "address already in use")
	assert.True(t, tainted(h.node("server"), charts.UninitializedTaint))
}

func TestANodeNeedsAServerWithItsNameAndAddress(t *testing.T) {
	h := startOnCloud(t, kubeapi.Config{})
	h.join("server")
	h.installCloudController(ccmValues)
	h.awaitInitialised("server")

	_, kubelet := h.machine("worker")
	misnamed, misaddressed := kubelet, kubelet
	misnamed.Name, misaddressed.InternalIP = "stranger", netip.MustParseAddr("10.0.0.200")
	h.register(misnamed)
	h.register(misaddressed)
	h.awaitLog(ccmPod, `"stranger": failed to get instance metadata`)
	h.awaitLog(ccmPod, `"worker": failed to get node address from cloud provider that matches ip: 10.0.0.200`)
	assert.True(t, tainted(h.node("worker"), charts.UninitializedTaint))

	h.register(kubelet)
	h.awaitInitialised("worker")
	assert.True(t, tainted(h.node("stranger"), charts.UninitializedTaint))
}
