package sandboxed

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const k3sConfigFile = "/etc/rancher/k3s/config.yaml"

func (w *world) inject(faults hetzner.Faults) {
	w.t.Helper()
	require.NoError(w.t, w.project.Inject(faults))
}

func (w *world) disturb(requests ...hetzner.RequestFault) {
	w.t.Helper()
	w.inject(hetzner.Faults{Requests: requests})
}

func (w *world) afflict(fault machine.Fault) {
	w.t.Helper()
	require.NoError(w.t, w.box.Machines().Inject(fault))
}

func (w *world) names(kind hetzner.Kind) []string {
	return each(w.project.Resources(kind), func(r hetzner.Resource) string { return r.Name })
}

func (w *world) awaitCount(kind hetzner.Kind, count int) {
	w.t.Helper()
	w.eventually(string(kind), func() bool { return len(w.project.Resources(kind)) == count })
}

func (w *world) calls(match func(hetzner.Call) bool) int {
	return len(slices.DeleteFunc(w.project.Calls(), func(c hetzner.Call) bool { return !match(c) }))
}

func serverOrder(c hetzner.Call) bool { return c.Method == http.MethodPost && c.Path == "/v1/servers" }
func mutating(c hetzner.Call) bool    { return c.Method != http.MethodGet }

func answered(status int) func(hetzner.Call) bool {
	return func(c hetzner.Call) bool { return c.Status == status }
}

// assertBuiltOnce checks that the project holds the cluster, with nothing twice.
func (w *world) assertBuiltOnce(c cluster) {
	w.t.Helper()
	assert.ElementsMatch(w.t, c.nodeNames(), w.names(hetzner.Servers))
	assert.Len(w.t, w.names(hetzner.PrimaryIPs), 2*len(c.Status.Nodes))
	for _, kind := range []hetzner.Kind{hetzner.Networks, hetzner.Firewalls, hetzner.SSHKeys} {
		assert.Len(w.t, w.names(kind), 1, kind)
	}
	assert.Len(w.t, w.names(hetzner.PlacementGroups), 1+min(1, len(c.pool("web"))))
	assert.Len(w.t, w.names(hetzner.LoadBalancers), min(1, len(c.pool("control"))-1))
	assert.Equal(w.t, 1, w.box.Machines().ClustersFounded())
}

// console is the project's owner, at work beside k3yard.
func (w *world) console() *hcloud.Client {
	return hcloud.NewClient(hcloud.WithEndpoint(w.box.Endpoint()), hcloud.WithToken(w.account.Token),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(50 * time.Millisecond)}))
}

// got drops the response of one of the console's calls.
func got[T any](value T, _ *hcloud.Response, err error) func(*world) T { return must(value, err) }

func (w *world) finish(actions ...*hcloud.Action) {
	w.t.Helper()
	require.NoError(w.t, w.console().Action.WaitFor(w.ctx, actions...))
}

func (w *world) addStranger(options hcloud.ServerCreateOpts) *hcloud.Server {
	w.t.Helper()
	options.ServerType, options.Image = &hcloud.ServerType{Name: "cx23"}, &hcloud.Image{Name: "ubuntu-24.04"}
	options.Location = &hcloud.Location{Name: "fsn1"}
	return got(w.console().Server.Create(w.ctx, options))(w).Server
}

func (w *world) kubernetes() kubernetes.Interface {
	w.t.Helper()
	kubeconfig := must(w.k3yard.DirectKubeconfig(w.ctx, shop))(w)
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig.Text)))(w)
	config.ContentType, config.QPS = "application/json", -1
	return must(kubernetes.NewForConfig(config))(w)
}

func (w *world) kubeNode(name string) *corev1.Node {
	w.t.Helper()
	return must(w.kubernetes().CoreV1().Nodes().Get(w.ctx, name, metav1.GetOptions{}))(w)
}

func (w *world) shell(name, script string) string {
	w.t.Helper()
	result := must(w.box.Machines().Run(w.ctx, name, script))(w)
	require.Zero(w.t, result.Status, result.Stderr)
	return result.Stdout
}

// disk is the content of every file on a machine.
func (w *world) disk(name string) string {
	w.t.Helper()
	return w.shell(name, `walk() {
	for file in "$1"/* "$1"/.[a-z]*; do
		if [ -d "$file" ]; then walk "$file"; elif [ -f "$file" ]; then cat "$file"; fi
	done
}
walk ""`)
}

type k3sConfig struct {
	Token             string `yaml:"token"`
	AgentToken        string `yaml:"agent-token"`
	ClusterInit       bool   `yaml:"cluster-init"`
	SecretsEncryption bool   `yaml:"secrets-encryption"`
}

// password is the secret end of a token in the CA-pinning form.
func (c k3sConfig) password() string { return c.Token[strings.LastIndex(c.Token, ":")+1:] }

func (w *world) k3sConfig(name string) (config k3sConfig) {
	w.t.Helper()
	require.NoError(w.t, yaml.Unmarshal(must(w.box.Machines().ReadFile(name, k3sConfigFile))(w), &config))
	return config
}

func (w *world) machine(name string) machine.Status {
	for _, m := range w.box.Machines().Machines() {
		if m.Name == name {
			return m
		}
	}
	return machine.Status{}
}

// front stands between k3yard and the sandbox, and notes what passes. The
// controllers inside a cluster cannot use it as their endpoint.
type front struct {
	mu      sync.Mutex
	orders  []order
	tunnels map[string]int
	// tokens maps those that k3yard sends to the sandbox's, which has only one for a project.
	tokens map[string]string
}

// order is the body of a call that creates a server.
type order struct {
	Name      string
	UserData  string `json:"user_data"`
	Firewalls []struct{ Firewall int64 }
	Networks  []int64
	SSHKeys   []int64 `json:"ssh_keys"`
}

// watchedAccount adds the account with a front as its endpoint and proxy.
func (w *world) watchedAccount() *front {
	f := &front{tunnels: map[string]int{}, tokens: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		assert.NoError(w.t, f.pass(r))
		w.box.ServeHTTP(rw, r)
	}))
	w.t.Cleanup(server.Close)
	w.account.Endpoint, w.account.Proxy = server.URL+"/v1", server.URL
	w.addAccount()
	return f
}

func (f *front) pass(r *http.Request) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if token, ok := f.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]; ok {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if r.Method == http.MethodConnect {
		f.tunnels[r.Host]++
	}
	if !serverOrder(hetzner.Call{Method: r.Method, Path: r.URL.Path}) {
		return nil
	}
	var body bytes.Buffer
	var o order
	err := json.NewDecoder(io.TeeReader(r.Body, &body)).Decode(&o)
	f.orders, r.Body = append(f.orders, o), io.NopCloser(&body)
	return err
}

func (f *front) treatAs(token, other string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tokens[token] = other
}

func (f *front) serverOrders() []order {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.orders)
}

func (f *front) sshAttempts(address string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tunnels[address+":22"]
}
