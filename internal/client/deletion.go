package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Deletion is what deleting a cluster would do.
type Deletion struct {
	Goes         []Resource `json:"goes"`
	Volumes      []Resource `json:"volumes"`
	LocalVolumes []Resource `json:"localVolumes"`
	Stays        []Resource `json:"stays"`
	// Unknown says that the lists may be short.
	Unknown  bool     `json:"unknown"`
	Warnings []string `json:"warnings"`
}

// Resource is something of a cluster's. One that is left has a reason, and a local volume a host.
type Resource struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
	Reason   string `json:"reason"`
	Host     string `json:"host"`
}

// PreviewDeletion changes nothing.
func (c *Client) PreviewDeletion(ctx context.Context, name string) (Deletion, error) {
	return call[Deletion](ctx, c, Request{Method: http.MethodGet, Path: ClusterPath(name, "deletion")})
}

// Delete is refused with 412 if the name is by now another cluster's. The choice may be empty if there are no volumes.
func (c *Client) Delete(ctx context.Context, doomed Cluster, volumes cluster.VolumeChoice) error {
	query := url.Values{"id": {doomed.ID}}
	if volumes != "" {
		query.Set("volumes", string(volumes))
	}
	return c.Do(ctx, Request{Method: http.MethodDelete, Path: ClusterPath(doomed.Spec.Name), Query: query}, nil)
}

// Leftovers lists what the recently deleted cluster with this id left.
func (c *Client) Leftovers(ctx context.Context, id string) ([]Resource, error) {
	type farewell struct {
		ID   string     `json:"id"`
		Left []Resource `json:"left"`
	}
	all, err := list[farewell](ctx, c, "/deleted-clusters", url.Values{})
	for _, f := range all {
		if f.ID == id {
			return f.Left, nil
		}
	}
	return nil, err
}
