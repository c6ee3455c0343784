package scenario

import (
	"context"
	"net/http"
	"time"
)

// NodeState is a node with what is being done to it.
type NodeState struct {
	Node
	Cordoned, RebootRequired bool
	LocalVolumes             []string
	CertificatesExpire       time.Time
	Leaving                  *struct{ Cause, Stage string }
	Visit                    *struct{ Stage string }
}

// NodeDetails is the answer to GET /clusters/{name}/nodes/{node}.
type NodeDetails struct {
	NodeState
	Actions    []string
	Trouble    string
	Kubernetes *struct {
		Conditions             []NodeCondition
		Pods                   []NodePod
		Requested, Allocatable struct{ MilliCPU, MemoryBytes int64 }
		Labels                 map[string]string
	}
}

// NodeCondition is one condition of a Node.
type NodeCondition struct{ Type, Status string }

// NodePod is a pod on a node.
type NodePod struct{ Namespace, Name string }

// Consequences is what an action on a node would do.
type Consequences struct{ Effects, Warnings, Pods, Volumes []string }

func nodePath(name, node string) string { return "/clusters/" + name + "/nodes/" + node }

// NodeDetails reads one node.
func (c *Client) NodeDetails(ctx context.Context, name, node string) (details NodeDetails, err error) {
	err = c.Call(ctx, http.MethodGet, nodePath(name, node), nil, http.StatusOK, &details)
	return details, err
}

// NodeLog reads the end of k3s's log on a node.
func (c *Client) NodeLog(ctx context.Context, name, node string) (string, error) {
	var answer struct{ Log string }
	err := c.Call(ctx, http.MethodGet, nodePath(name, node)+"/log", nil, http.StatusOK, &answer)
	return answer.Log, err
}

// PreviewNodeAction asks what an action, such as drain, would do.
func (c *Client) PreviewNodeAction(ctx context.Context, name, node, action string) (consequences Consequences, err error) {
	err = c.Call(ctx, http.MethodPost, nodePath(name, node)+"/"+action+"?dryRun=true", nil, http.StatusOK, &consequences)
	return consequences, err
}

// AskOfNode asks for an action, and accepts the loss of those local volumes.
func (c *Client) AskOfNode(ctx context.Context, name, node, action string, volumes ...string) error {
	path := nodePath(name, node) + "/" + action
	if len(volumes) == 0 {
		return c.Call(ctx, http.MethodPost, path, nil, http.StatusAccepted, nil)
	}
	return c.Call(ctx, http.MethodPost, path, map[string][]string{"volumes": volumes}, http.StatusAccepted, nil)
}
