package scenario

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Change is one line of a dry run.
type Change struct {
	Action      string   `json:"action"`
	Resource    string   `json:"resource"`
	Name        string   `json:"name"`
	Destructive bool     `json:"destructive"`
	Volumes     []string `json:"volumes"`
}

// Preview is the answer to a dry run.
type Preview struct {
	Changes []Change `json:"changes"`
	Cost    struct {
		Monthly       string `json:"monthly"`
		MonthlyBefore string `json:"monthlyBefore"`
		MonthlyChange string `json:"monthlyChange"`
	} `json:"cost"`
	Warnings    []string `json:"warnings"`
	Route       []string `json:"route"`
	Confirm     string   `json:"confirm"`
	LoseVolumes []string `json:"loseVolumes"`
}

// Names lists the resources of one kind that meet one action, such as the servers to destroy.
func (p Preview) Names(action, resource string) []string {
	var names []string
	for _, change := range p.Changes {
		if change.Action == action && change.Resource == resource {
			names = append(names, change.Name)
		}
	}
	return names
}

// PreviewCluster makes a dry run.
func (c *Client) PreviewCluster(ctx context.Context, name, spec string) (Preview, error) {
	var preview Preview
	err := c.Call(ctx, http.MethodPut, "/clusters/"+name+"?dryRun=true", YAML(spec), http.StatusOK, &preview)
	return preview, err
}

// ConfirmEdit applies a spec with consent to exactly what its dry run showed.
func (c *Client) ConfirmEdit(ctx context.Context, name, spec string, shown Preview) (Cluster, error) {
	var cluster Cluster
	consent := url.Values{"confirm": {shown.Confirm}, "loseVolumes": {strings.Join(shown.LoseVolumes, ",")}}
	err := c.Call(ctx, http.MethodPut, "/clusters/"+name+"?"+consent.Encode(), YAML(spec), http.StatusAccepted, &cluster)
	return cluster, err
}

// UpgradeRequest is the body of POST /clusters/{name}/upgrade.
type UpgradeRequest struct {
	Version     string `json:"version"`
	Concurrency int    `json:"concurrency,omitempty"`
}

// Upgrade starts an upgrade.
func (c *Client) Upgrade(ctx context.Context, name string, request UpgradeRequest) (Cluster, error) {
	var cluster Cluster
	err := c.Call(ctx, http.MethodPost, "/clusters/"+name+"/upgrade", request, http.StatusAccepted, &cluster)
	return cluster, err
}

// Settled is a WaitFor check for a cluster that is Ready with its present spec.
func Settled(cluster Cluster) error {
	if cluster.Status.ObservedGeneration != cluster.Generation {
		return fmt.Errorf("generation %d has not been taken in", cluster.Generation)
	}
	return InPhase("Ready")(cluster)
}
