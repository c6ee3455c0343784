package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/k3yard/k3yard/internal/ledger"
)

// Edit is a spec for a cluster in a known state. It is refused with 412 in any other.
type Edit struct {
	Name string
	// Spec is the user's YAML or JSON, untouched.
	Spec []byte
	// Generation is zero for a cluster that must not exist yet.
	Generation int64
}

func atGeneration(generation int64) http.Header {
	if generation == 0 {
		return http.Header{"If-None-Match": {"*"}}
	}
	return http.Header{"If-Match": {strconv.Quote(strconv.FormatInt(generation, 10))}}
}

func (e Edit) request(method, path string, query url.Values) Request {
	header := atGeneration(e.Generation)
	header.Set("Content-Type", "application/yaml")
	return Request{Method: method, Path: path, Query: query, Header: header, Body: e.Spec}
}

// consent agrees to what this preview destroys, and to nothing else.
func (p Preview) consent() url.Values {
	if p.Confirm == "" {
		return nil
	}
	return url.Values{"confirm": {p.Confirm}, "loseVolumes": p.LoseVolumes}
}

// Preview changes nothing.
func (c *Client) Preview(ctx context.Context, edit Edit) (Preview, error) {
	return call[Preview](ctx, c, edit.request(http.MethodPut, ClusterPath(edit.Name), dryRun()))
}

// Apply is refused with 409 if the edit destroys anything but what the agreed preview does.
func (c *Client) Apply(ctx context.Context, edit Edit, agreed Preview) (Cluster, error) {
	return call[Cluster](ctx, c, edit.request(http.MethodPut, ClusterPath(edit.Name), agreed.consent()))
}

// RequestApproval asks an admin to apply an edit that is over a limit.
func (c *Client) RequestApproval(ctx context.Context, edit Edit, agreed Preview) (Approval, error) {
	return call[Approval](ctx, c, edit.request(http.MethodPost, ClusterPath(edit.Name, "approvals"), agreed.consent()))
}

// Approval reads one request.
func (c *Client) Approval(ctx context.Context, id string) (Approval, error) {
	return call[Approval](ctx, c, Request{Method: http.MethodGet, Path: joinPath("approvals", id)})
}

// PendingApprovals lists the requests that wait for an admin.
func (c *Client) PendingApprovals(ctx context.Context) ([]Approval, error) {
	return list[Approval](ctx, c, "/approvals", url.Values{"state": {string(ledger.Pending)}})
}

// Upgrades lists the releases that a cluster can be brought to, oldest first.
func (c *Client) Upgrades(ctx context.Context, name string) ([]Upgrade, error) {
	return list[Upgrade](ctx, c, ClusterPath(name, "upgrades"), url.Values{})
}

// UpgradeRequest names a channel or a release. A concurrency of zero keeps the spec's.
type UpgradeRequest struct {
	Version     string `json:"version"`
	Concurrency int    `json:"concurrency,omitempty"`
}

func (r UpgradeRequest) request(from Cluster, query url.Values) Request {
	return Request{Method: http.MethodPost, Path: ClusterPath(from.Spec.Name, "upgrade"), Query: query, Header: atGeneration(from.Generation), Body: r}
}

// PreviewUpgrade changes nothing.
func (c *Client) PreviewUpgrade(ctx context.Context, from Cluster, wanted UpgradeRequest) (Preview, error) {
	return call[Preview](ctx, c, wanted.request(from, dryRun()))
}

// Upgrade is refused with 412 if the cluster's spec has changed since it was read.
func (c *Client) Upgrade(ctx context.Context, from Cluster, wanted UpgradeRequest) (Cluster, error) {
	return call[Cluster](ctx, c, wanted.request(from, nil))
}
