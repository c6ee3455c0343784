package kubeapi_test

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/k3yard/k3yard/internal/sandbox/charts"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
)

const (
	version = "v1.36.5+k3s1"
	system  = "kube-system"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type keyPair struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue makes a CA if issuer is nil, and else a client certificate.
func issue(t *testing.T, issuer *keyPair, lifetime time.Duration, name string, groups ...string) *keyPair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, Organization: groups},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		IsCA: issuer == nil, BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	issuer = cmp.Or(issuer, &keyPair{template, key})
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &keyPair{certificate, key}
}

// harness is a cluster behind TLS, with an administrator's client.
type harness struct {
	*kubeapi.Cluster
	t      *testing.T
	ca     *keyPair
	server *httptest.Server
	admin  *kubernetes.Clientset
}

func start(t *testing.T, config kubeapi.Config) *harness {
	t.Helper()
	h := &harness{t: t, ca: issue(t, nil, time.Hour, "client-ca")}
	config.Speed, config.Version, config.ClientCAs = cmp.Or(config.Speed, 1000), version, x509.NewCertPool()
	config.ClientCAs.AddCert(h.ca.certificate)
	var err error
	h.Cluster, err = kubeapi.New(config)
	require.NoError(t, err)
	h.server = httptest.NewUnstartedServer(h.Cluster)
	h.server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12}
	h.server.StartTLS()
	t.Cleanup(h.server.Close)
	t.Cleanup(h.Close)
	h.admin = h.client(h.adminConfig())
	return h
}

// config is anonymous if pair is nil.
func (h *harness) config(pair *keyPair) *rest.Config {
	config := &rest.Config{Host: h.server.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.server.Certificate().Raw})
	if pair != nil {
		key, err := x509.MarshalPKCS8PrivateKey(pair.key)
		require.NoError(h.t, err)
		config.CertData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.certificate.Raw})
		config.KeyData = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	}
	return config
}

func (h *harness) configFor(name string, groups ...string) *rest.Config {
	return h.config(issue(h.t, h.ca, time.Hour, name, groups...))
}

func (h *harness) adminConfig() *rest.Config { return h.configFor("system:admin", "system:masters") }

func (h *harness) client(config *rest.Config) *kubernetes.Clientset {
	return kubernetes.NewForConfigOrDie(config)
}

func (h *harness) register(kubelet kubeapi.Kubelet) {
	h.t.Helper()
	kubelet.Version = cmp.Or(kubelet.Version, version)
	require.NoError(h.t, h.RegisterNode(kubelet))
}

func (h *harness) node(name string) *corev1.Node {
	h.t.Helper()
	node, err := h.admin.CoreV1().Nodes().Get(h.t.Context(), name, metav1.GetOptions{})
	require.NoError(h.t, err)
	return node
}

func (h *harness) eventually(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		require.True(h.t, time.Now().Before(deadline), "waiting for: %s", what)
	}
}

func (h *harness) helmCharts() dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: "helm.cattle.io", Version: "v1", Resource: "helmcharts"}
	return dynamic.NewForConfigOrDie(h.adminConfig()).Resource(resource).Namespace(system)
}

func (h *harness) applyChart(name string, spec charts.Spec) *unstructured.Unstructured {
	h.t.Helper()
	chart, err := h.helmCharts().Apply(h.t.Context(), name, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "metadata": map[string]any{"name": name}, "spec": spec,
	}}, metav1.ApplyOptions{FieldManager: "test"})
	require.NoError(h.t, err)
	return chart
}

func (h *harness) pods(selector string) []corev1.Pod {
	h.t.Helper()
	pods, err := h.admin.CoreV1().Pods("").List(h.t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(h.t, err)
	return pods.Items
}

// awaitLog waits until a selected pod has logged some text.
func (h *harness) awaitLog(selector, text string) {
	h.t.Helper()
	require.EventuallyWithT(h.t, func(t *assert.CollectT) {
		pods := h.pods(selector)
		require.Len(t, pods, 1)
		log, err := h.admin.CoreV1().Pods(pods[0].Namespace).GetLogs(pods[0].Name, &corev1.PodLogOptions{}).DoRaw(h.t.Context())
		require.NoError(t, err)
		assert.Contains(t, string(log), text)
	}, time.Minute, 2*time.Millisecond)
}

func (h *harness) installed(chart string) bool {
	job, err := h.admin.BatchV1().Jobs(system).Get(h.t.Context(), "helm-install-"+chart, metav1.GetOptions{})
	return err == nil && job.Status.Succeeded == 1
}

func (h *harness) awaitInstalled(chart string) {
	h.t.Helper()
	h.eventually(chart+" to be installed", func() bool { return h.installed(chart) })
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func tainted(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

func condition(node *corev1.Node, wanted corev1.NodeConditionType) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == wanted {
			return c.Status
		}
	}
	return ""
}

func errorOf[T any](_ T, err error) error { return err }
