package client

import (
	"context"
	"net/http"
	"net/url"
)

// Snapshots lists a cluster's snapshots, newest first.
func (c *Client) Snapshots(ctx context.Context, name string) ([]Whole[Snapshot], error) {
	return list[Whole[Snapshot]](ctx, c, ClusterPath(name, "snapshots"), url.Values{})
}

// TakeSnapshot asks for a snapshot, which is taken later.
func (c *Client) TakeSnapshot(ctx context.Context, name string) (Snapshot, error) {
	return call[Snapshot](ctx, c, Request{Method: http.MethodPost, Path: ClusterPath(name, "snapshots")})
}

type restoreRequest struct {
	Snapshot string   `json:"snapshot"`
	Abandon  []string `json:"abandon,omitempty"`
}

// PreviewRestore changes nothing.
func (c *Client) PreviewRestore(ctx context.Context, name, snapshot string) (RestorePlan, error) {
	return call[RestorePlan](ctx, c, Request{Method: http.MethodPost, Path: ClusterPath(name, "restore"), Query: dryRun(), Body: restoreRequest{Snapshot: snapshot}})
}

// Restore is refused with 409 if it would give up a server that the agreed plan does not.
func (c *Client) Restore(ctx context.Context, name, snapshot string, agreed RestorePlan) error {
	return c.Do(ctx, Request{
		Method: http.MethodPost, Path: ClusterPath(name, "restore"), Query: url.Values{"confirm": {"true"}},
		Body: restoreRequest{Snapshot: snapshot, Abandon: agreed.Abandon},
	}, nil)
}
