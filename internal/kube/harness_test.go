package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

const (
	patience = time.Minute
	glance   = 5 * time.Millisecond
	// fast makes a simulated second a millisecond, and with frozen no simulated delay ends.
	fast, frozen = 1000, 0.001
)

type listedMember struct {
	ID        uint64   `json:"ID,omitempty"`
	Name      string   `json:"name,omitempty"`
	PeerURLs  []string `json:"peerURLs"`
	IsLearner bool     `json:"isLearner,omitempty"`
}

// rig is a client of the sandbox's Kubernetes API, beside a list that stands for etcd.
type rig struct {
	*Client
	t   *testing.T
	ctx context.Context
	api *kubeapi.Cluster
	// beforePatch runs once, between the client's read and its next patch.
	beforePatch    atomic.Pointer[func()]
	noSnapshotKind atomic.Bool
	// listedPods stands in for the list of pods, whose status only the sandbox's kubelets can set.
	listedPods atomic.Pointer[corev1.PodList]

	mu      sync.Mutex
	members []listedMember
}

func newRig(t *testing.T, speed float64, workers ...string) *rig {
	t.Helper()
	r := &rig{t: t, ctx: t.Context()}
	secrets := must(pki.NewSecrets("test"))(t)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(secrets.ClientCA.Cert)
	r.api = must(kubeapi.New(kubeapi.Config{
		Speed: speed, Version: "v1.36.5+k3s1", ClientCAs: clients, RemoveMember: r.dropMember,
		Disabled: []string{"coredns", "metrics-server", "traefik", "local-storage"},
	}))(t)
	pair := must(secrets.ServerCA.IssueServer([]string{"127.0.0.1"}, time.Now().Add(time.Hour)))(t)
	server := httptest.NewUnstartedServer(r)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, Certificates: []tls.Certificate{must(tls.X509KeyPair(pair.Cert, pair.Key))(t)}}
	server.StartTLS()
	r.Client = must(NewClient(cluster.K3s, secrets, func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}))(t)
	t.Cleanup(func() { r.api.Close(); r.Close(); server.Close() })
	for _, name := range workers {
		r.register(kubeapi.Kubelet{Name: name})
	}
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodPatch {
		if meddle := r.beforePatch.Swap(nil); meddle != nil {
			(*meddle)()
		}
	}
	switch {
	case request.URL.Path == "/db/info":
		r.mu.Lock()
		defer r.mu.Unlock()
		assert.NoError(r.t, json.NewEncoder(w).Encode(map[string][]listedMember{"members": r.members}))
	case strings.HasSuffix(request.URL.Path, "/etcdsnapshotfiles") && r.noSnapshotKind.Load():
		http.NotFound(w, request)
	case strings.HasSuffix(request.URL.Path, "/pods") && !request.URL.Query().Has("watch") && r.listedPods.Load() != nil:
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(r.t, json.NewEncoder(w).Encode(r.listedPods.Load()))
	default:
		r.api.ServeHTTP(w, request)
	}
}

func peerURLs(address string) []string { return []string{fmt.Sprintf("https://%s:2380", address)} }

func (r *rig) dropMember(name, address string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = slices.DeleteFunc(r.members, func(m listedMember) bool { return m.Name == name && slices.Equal(m.PeerURLs, peerURLs(address)) })
	return nil
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func (r *rig) register(kubelet kubeapi.Kubelet) {
	r.t.Helper()
	kubelet.Version = "v1.36.5+k3s1"
	require.NoError(r.t, r.api.RegisterNode(kubelet))
}

func (r *rig) node(name string) *corev1.Node {
	r.t.Helper()
	return must(r.typed.core.Nodes().Get(r.ctx, name, metav1.GetOptions{}))(r.t)
}

// meddle changes a Node as somebody else would.
func (r *rig) meddle(name, patch string) {
	_, err := r.typed.core.Nodes().Patch(r.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl"})
	assert.NoError(r.t, err)
}

func (r *rig) eventually(check func(*assert.CollectT)) {
	r.t.Helper()
	require.EventuallyWithT(r.t, check, patience, glance)
}

// watch returns a way to read the latest state.
func (r *rig) watch() func() *cluster.KubeState {
	var latest atomic.Pointer[cluster.KubeState]
	latest.Store(&cluster.KubeState{})
	ended := make(chan error)
	go func() { ended <- r.Watch(r.ctx, func(state cluster.KubeState) { latest.Store(&state) }) }()
	r.t.Cleanup(func() { assert.ErrorIs(r.t, <-ended, context.Canceled) })
	return latest.Load
}
