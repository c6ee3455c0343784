package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Account is the body of POST /accounts.
type Account struct {
	Name           string   `json:"name"`
	Provider       string   `json:"provider"`
	Token          string   `json:"token"`
	Tenant         string   `json:"tenant,omitempty"`
	Subscription   string   `json:"subscription,omitempty"`
	ClientID       string   `json:"clientID,omitempty"`
	Project        string   `json:"project,omitempty"`
	Regions        []string `json:"regions,omitempty"`
	Endpoint       string   `json:"endpoint,omitempty"`
	LoginEndpoint  string   `json:"loginEndpoint,omitempty"`
	PricesEndpoint string   `json:"pricesEndpoint,omitempty"`
	CA             string   `json:"ca,omitempty"`
	Proxy          string   `json:"proxy,omitempty"`
	Mirror         string   `json:"mirror,omitempty"`
}

// Cluster is the answer to GET /clusters/{name}.
type Cluster struct {
	ID         string          `json:"id"` // the value of its k3yard-cluster label
	Spec       json.RawMessage `json:"spec"`
	Generation int64           `json:"generation"`
	Status     Status          `json:"status"`
}

// Status is what k3yard has observed of a cluster.
type Status struct {
	Phase              string `json:"phase"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration"`
	Nodes              []Node `json:"nodes"`
}

// Node is one machine of a cluster.
type Node struct {
	Name       string `json:"name"`
	Pool       string `json:"pool"`
	Role       string `json:"role"`
	Phase      string `json:"phase"`
	Version    string `json:"version"`
	ServerType string `json:"serverType"`
	Location   string `json:"location"`
	PublicIP   string `json:"publicIP"`
	PrivateIP  string `json:"privateIP"`
	Host       string `json:"host"`
	Address    string `json:"address"`
}

func (s Status) String() string {
	text := s.Phase
	if s.Message != "" {
		text += " (" + s.Message + ")"
	}
	for _, node := range s.Nodes {
		text += fmt.Sprintf("; %s %s", node.Name, node.Phase)
	}
	return text
}

// Kubeconfig is the answer to POST /clusters/{name}/kubeconfigs.
type Kubeconfig struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
	Text    string    `json:"kubeconfig"`
}

// AddAccount stores a cloud account.
func (c *Client) AddAccount(ctx context.Context, account Account) error {
	return c.Call(ctx, http.MethodPost, "/accounts", account, http.StatusCreated, nil)
}

// PutCluster creates or changes a cluster. JSON is YAML too.
func (c *Client) PutCluster(ctx context.Context, name, spec string) (Cluster, error) {
	var cluster Cluster
	err := c.Call(ctx, http.MethodPut, "/clusters/"+name, YAML(spec), http.StatusAccepted, &cluster)
	return cluster, err
}

// Cluster reads one cluster.
func (c *Client) Cluster(ctx context.Context, name string) (Cluster, error) {
	var cluster Cluster
	err := c.Call(ctx, http.MethodGet, "/clusters/"+name, nil, http.StatusOK, &cluster)
	return cluster, err
}

// DirectKubeconfig downloads a kubeconfig for the cluster's own endpoint.
func (c *Client) DirectKubeconfig(ctx context.Context, name string) (Kubeconfig, error) {
	var kubeconfig Kubeconfig
	request := json.RawMessage(`{"type":"direct"}`)
	err := c.Call(ctx, http.MethodPost, "/clusters/"+name+"/kubeconfigs", request, http.StatusCreated, &kubeconfig)
	return kubeconfig, err
}

// DeleteCluster starts to delete a cluster together with its volumes.
func (c *Client) DeleteCluster(ctx context.Context, name string) error {
	return c.Call(ctx, http.MethodDelete, "/clusters/"+name+"?volumes=delete", nil, http.StatusAccepted, nil)
}

// WaitFor polls a cluster until check returns nil or a Hopeless error.
func (c *Client) WaitFor(ctx context.Context, name string, check func(Cluster) error) (Cluster, error) {
	var cluster Cluster
	err := Wait(ctx, pollInterval, func() error {
		current, err := c.Cluster(ctx, name)
		if err != nil && ctx.Err() == nil {
			return Hopeless(err)
		} else if err != nil {
			return err
		}
		cluster = current
		return check(cluster)
	})
	return cluster, err
}

// InPhase is a WaitFor check. It gives up on a cluster that is Blocked instead.
func InPhase(phase string) func(Cluster) error {
	return func(cluster Cluster) error {
		if cluster.Status.Phase == phase {
			return nil
		}
		err := fmt.Errorf("want %s, but the cluster is %s", phase, cluster.Status)
		if cluster.Status.Phase == "Blocked" {
			return Hopeless(err)
		}
		return err
	}
}

// WaitPhase waits until the cluster is in a phase.
func (c *Client) WaitPhase(ctx context.Context, name, phase string) (Cluster, error) {
	return c.WaitFor(ctx, name, InPhase(phase))
}

// WaitGone waits until the cluster answers 404.
func (c *Client) WaitGone(ctx context.Context, name string) error {
	_, err := c.WaitFor(ctx, name, func(cluster Cluster) error {
		return fmt.Errorf("the cluster is still %s", cluster.Status)
	})
	if StatusOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}
