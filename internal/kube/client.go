// Package kube talks to a cluster's Kubernetes API, through a tunnel to one of its servers.
package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
)

const (
	// ClientLifetime is how long a client's certificate lasts.
	ClientLifetime = 24 * time.Hour

	manager        = "k3yard"
	managedByLabel = "app.kubernetes.io/managed-by"
	// systemNamespace holds the HelmCharts and their jobs.
	systemNamespace = "kube-system"
)

var (
	applyOptions = metav1.ApplyOptions{FieldManager: manager, Force: true}
	managed      = map[string]string{managedByLabel: manager}
)

// Dialer connects to an address as seen from a server.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Client is k3yard's own access to one cluster.
type Client struct {
	typed     kubernetes.Interface
	dynamic   dynamic.Interface
	transport *http.Transport
}

// NewClient mints an administrator's certificate, so that k3yard depends on no
// credential that could expire or be removed inside the cluster.
func NewClient(secrets *pki.Secrets, dial Dialer) (*Client, error) {
	pair, err := secrets.ClientCA.IssueClient(manager, []string{"system:masters"}, time.Now().Add(ClientLifetime))
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, fmt.Errorf("load the client certificate: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secrets.ServerCA.Cert)

	c := &Client{transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{certificate}},
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		IdleConnTimeout:     time.Minute,
	}}
	config := &rest.Config{
		Host:           fmt.Sprintf("https://127.0.0.1:%d", cluster.APIPort),
		ContentConfig:  rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		QPS:            -1,
		WarningHandler: rest.NoWarnings{},
	}
	httpClient := &http.Client{Transport: c.transport}
	if c.typed, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient)
	return c, err
}

// Close drops idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }
