package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Clusters lists the caller's clusters.
func (c *Client) Clusters(ctx context.Context) ([]Whole[Cluster], error) {
	return list[Whole[Cluster]](ctx, c, "/clusters", url.Values{})
}

// WholeCluster reads a cluster with every field that k3yard has.
func (c *Client) WholeCluster(ctx context.Context, name string) (Whole[Cluster], error) {
	return call[Whole[Cluster]](ctx, c, Request{Method: http.MethodGet, Path: ClusterPath(name)})
}

// Cluster reads a cluster.
func (c *Client) Cluster(ctx context.Context, name string) (Cluster, error) {
	whole, err := c.WholeCluster(ctx, name)
	return whole.Known, err
}

// Pause has k3yard only observe a cluster.
func (c *Client) Pause(ctx context.Context, name string) error {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: ClusterPath(name, "pause")}, nil)
}

// Resume ends a pause, and tries blocked steps again.
func (c *Client) Resume(ctx context.Context, name string) error {
	return c.Do(ctx, Request{Method: http.MethodPost, Path: ClusterPath(name, "retry")}, nil)
}

// Log reads the lines that follow the one with this Seq.
func (c *Client) Log(ctx context.Context, name string, after uint64) ([]cluster.LogLine, error) {
	return list[cluster.LogLine](ctx, c, ClusterPath(name, "log"), url.Values{"after": {strconv.FormatUint(after, 10)}})
}

// KubeconfigRequest asks for a kubeconfig. The zero value is a personal one with the usual life.
type KubeconfigRequest struct {
	Type string `json:"type,omitempty"`
	TTL  string `json:"ttl,omitempty"`
}

// IssueKubeconfig makes a new credential.
func (c *Client) IssueKubeconfig(ctx context.Context, name string, request KubeconfigRequest) (Kubeconfig, error) {
	return call[Kubeconfig](ctx, c, Request{Method: http.MethodPost, Path: ClusterPath(name, "kubeconfigs"), Body: request})
}

// RevokeKubeconfig ends a personal kubeconfig.
func (c *Client) RevokeKubeconfig(ctx context.Context, name, id string) error {
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: ClusterPath(name, "kubeconfigs", id)}, nil)
}
