// Package kube talks to a cluster's Kubernetes API, through a tunnel to one of its servers.
package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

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
	idleRelays      = 16
)

var (
	applyOptions = metav1.ApplyOptions{FieldManager: manager, Force: true}
	apiHost      = fmt.Sprintf("127.0.0.1:%d", cluster.APIPort)
	managed      = map[string]string{managedByLabel: manager}
)

// Dialer connects to an address as seen from a server.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Client is k3yard's own access to one cluster.
type Client struct {
	distribution cluster.Distribution
	typed        groups
	dynamic      dynamic.Interface
	transport    *http.Transport
	relay        *http.Transport
	// readable is what viewers may read, as of the last look at the API's resources.
	readable atomic.Pointer[[]rbacv1.PolicyRule]
}

// NewClient mints an administrator's certificate, so that k3yard depends on no
// credential that could expire or be removed inside the cluster.
func NewClient(distribution cluster.Distribution, secrets *pki.Secrets, dial Dialer) (c *Client, err error) {
	c = &Client{distribution: distribution}
	if c.transport, err = newTransport(secrets, dial, manager, mastersGroup); err != nil {
		return nil, err
	}
	c.transport.ForceAttemptHTTP2 = true
	// The relay stays with HTTP/1.1, which alone can upgrade a connection.
	if c.relay, err = newTransport(secrets, dial, gatewayUser); err != nil {
		return nil, err
	}
	c.relay.DisableCompression, c.relay.MaxIdleConnsPerHost = true, idleRelays
	config, httpClient := configFor("https://"+apiHost), &http.Client{Transport: c.transport}
	if c.typed, err = newGroups(config, httpClient); err != nil {
		return nil, err
	}
	c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient)
	return c, err
}

func newTransport(secrets *pki.Secrets, dial Dialer, user string, groups ...string) (*http.Transport, error) {
	pair, err := secrets.ClientCA.IssueClient(user, groups, time.Now().Add(ClientLifetime))
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, fmt.Errorf("load the client certificate: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secrets.ServerCA.Cert)
	return &http.Transport{
		DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{certificate}},
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     time.Minute,
	}, nil
}

// Relay sends a request to the API as a user of that level, whoever the request says that it is from.
func (c *Client) Relay(request *http.Request, user string, level cluster.Level) (*http.Response, error) {
	out := request.Clone(request.Context())
	out.URL.Scheme, out.URL.Host, out.Host = "https", apiHost, apiHost
	dropIdentity(out.Header)
	out.Header.Set("Impersonate-User", user)
	out.Header["Impersonate-Group"] = groupsOf(level)
	return c.relay.RoundTrip(out)
}

// dropIdentity removes every header by which Kubernetes learns who is calling.
func dropIdentity(header http.Header) {
	for name := range header {
		if lower := strings.ToLower(name); lower == "authorization" || strings.HasPrefix(lower, "impersonate-") || strings.HasPrefix(lower, "x-remote-") {
			delete(header, name)
		}
	}
	const protocolHeader = "Sec-Websocket-Protocol"
	var kept []string
	for protocol := range strings.SplitSeq(strings.Join(header.Values(protocolHeader), ","), ",") {
		if protocol = strings.TrimSpace(protocol); protocol != "" && !strings.HasPrefix(protocol, "base64url.bearer.authorization.k8s.io.") {
			kept = append(kept, protocol)
		}
	}
	if header.Del(protocolHeader); len(kept) > 0 {
		header.Set(protocolHeader, strings.Join(kept, ", "))
	}
}

// Close drops idle connections.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
	c.relay.CloseIdleConnections()
}
