package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// PreviewNodeAction changes nothing.
func (c *Client) PreviewNodeAction(ctx context.Context, name, node string, action cluster.NodeAction) (cluster.Consequences, error) {
	return call[cluster.Consequences](ctx, c, Request{Method: http.MethodPost, Path: ClusterPath(name, "nodes", node, string(action)), Query: dryRun()})
}

// ActOnNode is refused with 409 if the action destroys a local volume that is not listed.
func (c *Client) ActOnNode(ctx context.Context, name, node string, action cluster.NodeAction, lostVolumes []string) error {
	body := struct {
		Volumes []string `json:"volumes,omitempty"`
	}{lostVolumes}
	return c.Do(ctx, Request{Method: http.MethodPost, Path: ClusterPath(name, "nodes", node, string(action)), Body: body}, nil)
}

// NodeLog reads the last lines of k3s's or RKE2's log on a node.
func (c *Client) NodeLog(ctx context.Context, name, node string, lines int) (string, error) {
	var answer struct {
		Log string `json:"log"`
	}
	err := c.Do(ctx, Request{Method: http.MethodGet, Path: ClusterPath(name, "nodes", node, "log"), Query: url.Values{"lines": {strconv.Itoa(lines)}}}, &answer)
	return answer.Log, err
}
