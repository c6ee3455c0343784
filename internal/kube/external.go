package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"

	"github.com/k3yard/k3yard/internal/cluster"
)

// The answers of an external control plane that repeating cannot change.
var (
	ErrTokenRefused = errors.New("the control plane refuses the token")
	ErrOtherCA      = errors.New("its certificate is not from the spec's CA")
	ErrOtherName    = errors.New("its certificate is not for the endpoint's name")
)

// pinnedTransport trusts only the spec's CA.
func pinnedTransport(e *cluster.External, dial Dialer) *http.Transport {
	return &http.Transport{
		DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: e.Roots()},
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     time.Minute,
	}
}

// A redirect would carry the credentials elsewhere.
func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// NewExternalClient is for the Nodes that k3yard has added to someone else's control plane. It has no charts, and relays nothing.
func NewExternalClient(e *cluster.External, credentials cluster.Credentials, dial Dialer) (c *Client, err error) {
	c = &Client{transport: pinnedTransport(e, dial), relay: &http.Transport{}}
	c.transport.ForceAttemptHTTP2 = true
	if credentials.Certificate != nil {
		c.transport.TLSClientConfig.Certificates = []tls.Certificate{*credentials.Certificate}
	}
	httpClient := &http.Client{Transport: c.transport, CheckRedirect: stayPut}
	if credentials.Token != "" {
		httpClient.Transport = transport.NewBearerAuthRoundTripper(credentials.Token, c.transport)
	}
	c.typed, err = newGroups(configFor(e.Endpoint), httpClient)
	return c, err
}

func membersOf(clusterID string) string { return cluster.MemberLabel + "=" + clusterID }

// WatchMembers is Watch for an external control plane, where it sees only the Nodes that carry the cluster's label.
func (c *Client) WatchMembers(ctx context.Context, clusterID string, report func(cluster.KubeState)) error {
	group, ctx := errgroup.WithContext(ctx)
	v := &view{}
	publish := func(take func()) {
		v.mu.Lock()
		defer v.mu.Unlock()
		if take(); v.nodes != nil && v.volumes != nil {
			report(cluster.KubeState{Known: true, Nodes: v.nodes, LocalVolumes: sortedVolumes(v.volumes)})
		}
	}
	core := c.typed.core
	group.Go(func() error {
		return follow(ctx, core.Nodes(), membersOf(clusterID), summariseNode, func(nodes []cluster.KubeNode) { publish(func() { v.nodes = nodes }) })
	})
	group.Go(func() error {
		return follow(ctx, core.PersistentVolumes(), "", localVolume, func(volumes [][]cluster.LocalVolume) { publish(func() { v.volumes = volumes }) })
	})
	group.Go(func() error { return c.probe(ctx) })
	return group.Wait()
}

// MemberNames lists the Nodes that carry the cluster's label.
func (c *Client) MemberNames(ctx context.Context, clusterID string) ([]string, error) {
	list, err := c.typed.core.Nodes().List(ctx, metav1.ListOptions{LabelSelector: membersOf(clusterID)})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, node := range list.Items {
		names = append(names, node.Name)
	}
	return names, nil
}

// HasStranger reports whether there is a Node of that name without the cluster's label.
func (c *Client) HasStranger(ctx context.Context, name, clusterID string) (bool, error) {
	node, err := c.typed.core.Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false, ignoreNotFound(err)
	}
	return node.Labels[cluster.MemberLabel] != clusterID, nil
}

// Minor is the 36 of an API server that runs Kubernetes 1.36.
func (c *Client) Minor(ctx context.Context) (minor int, err error) {
	var version struct{ GitVersion string }
	body, err := c.typed.discovery.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &version)
	}
	if err == nil {
		_, err = fmt.Sscanf(version.GitVersion, "v1.%d", &minor)
	}
	return minor, err
}

// TryToken asks the control plane what a joining worker would. The token is sent only once the CA has vouched for the server.
func TryToken(ctx context.Context, spec *cluster.Spec, token cluster.JoinToken, dial Dialer) error {
	path := "/version"
	if distribution := spec.Kubernetes.Distribution; distribution != cluster.Kubeadm {
		path = "/v1-" + string(distribution) + "/readyz"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+spec.JoinAddress()+path, nil)
	if err != nil {
		return err
	}
	if token.Bootstrap {
		request.Header.Set("Authorization", "Bearer "+token.Secret)
	} else {
		request.SetBasicAuth(cluster.JoinUser, token.Secret)
	}
	client := &http.Client{Transport: pinnedTransport(spec.ControlPlane.External, dial), CheckRedirect: stayPut}
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if _, other := errors.AsType[x509.UnknownAuthorityError](err); other {
		return ErrOtherCA
	} else if _, other := errors.AsType[x509.HostnameError](err); other {
		return ErrOtherName
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	// To Kubernetes, 403 means a token that it knows. k3s also says it to one that it does not.
	case status == http.StatusOK, status == http.StatusForbidden && spec.Kubernetes.Distribution == cluster.Kubeadm:
		return nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return ErrTokenRefused
	}
	return fmt.Errorf("%s answered %s", path, response.Status)
}
