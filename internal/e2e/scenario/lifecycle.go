package scenario

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const lifecycleSpec = `apiVersion: k3yard/v1
name: %s
account: %s
controlPlane:
  count: 3
pools:
  - name: workers
    count: 1
`

// Lifecycle creates a cluster of three servers and a worker, uses it with
// kubectl, deletes it, and checks that the project is as it was.
type Lifecycle struct {
	API     *Client
	Account Account // the scenario adds it
	Name    string  // the cluster's
	Place   Place
	Kubectl string // the program
	// Image has an `echo` command. Without one, no pod is run.
	Image string
	// Created, if set, learns the cluster's id as soon as it has one.
	Created func(id string)
	// Inspect, if set, makes a level's own checks on the Ready cluster.
	Inspect func(Cluster, Kubectl)
}

// Run plays the scenario. After a failure the cluster is left to the caller.
func (l Lifecycle) Run(ctx context.Context, t *testing.T) {
	project := NewProject(l.Account, l.Place)
	before, err := project.Inventory(ctx)
	require.NoError(t, err)

	cluster := l.create(ctx, t)
	during, err := project.Inventory(ctx)
	require.NoError(t, err)
	require.Greater(t, len(during), len(before)+len(cluster.Status.Nodes), "the inventory should see the cluster")

	kubectl := l.use(ctx, t, cluster)
	if l.Inspect != nil {
		l.Inspect(cluster, kubectl)
	}

	require.NoError(t, l.API.DeleteCluster(ctx, l.Name))
	require.NoError(t, l.API.WaitGone(ctx, l.Name))
	after, err := project.Inventory(ctx)
	require.NoError(t, err)
	require.Equal(t, before, after, "the project should hold what it held before, and nothing else")
}

func (l Lifecycle) create(ctx context.Context, t *testing.T) Cluster {
	require.NoError(t, l.API.AddAccount(ctx, l.Account))
	// An interrupt must not hide the id of a cluster that was accepted.
	cluster, err := l.API.PutCluster(context.WithoutCancel(ctx), l.Name, fmt.Sprintf(lifecycleSpec, l.Name, l.Account.Name))
	require.NoError(t, err)
	require.NotEmpty(t, cluster.ID)
	if l.Created != nil {
		l.Created(cluster.ID)
	}

	cluster = l.awaitReady(ctx, t)
	var roles []string
	for _, node := range cluster.Status.Nodes {
		roles = append(roles, node.Role)
	}
	require.ElementsMatch(t, []string{"control-plane", "control-plane", "control-plane", "worker"}, roles)
	return cluster
}

// awaitReady logs each change of the status on the way.
func (l Lifecycle) awaitReady(ctx context.Context, t *testing.T) Cluster {
	start, last := time.Now(), ""
	cluster, err := l.API.WaitFor(ctx, l.Name, func(cluster Cluster) error {
		if status := cluster.Status.String(); status != last {
			last = status
			t.Logf("%4.0f s: %s", time.Since(start).Seconds(), status)
		}
		return InPhase("Ready")(cluster)
	})
	require.NoError(t, err)
	return cluster
}

// use does not retry: once k3yard says Ready, the cluster has to work.
func (l Lifecycle) use(ctx context.Context, t *testing.T, cluster Cluster) Kubectl {
	kubeconfig, err := l.API.DirectKubeconfig(ctx, l.Name)
	require.NoError(t, err)
	kubectl, err := NewKubectl(l.Place, l.Kubectl, t.TempDir(), kubeconfig.Text)
	require.NoError(t, err)

	var names []string
	for _, node := range cluster.Status.Nodes {
		names = append(names, node.Name)
	}
	ready, err := kubectl.ReadyNodes(ctx)
	require.NoError(t, err)
	require.ElementsMatch(t, names, ready, "kubectl should show every node Ready")

	if l.Image != "" {
		greeting := rand.Text()
		log, err := kubectl.RunPod(ctx, "greeter", l.Image, "echo", greeting)
		require.NoError(t, err)
		require.Equal(t, greeting+"\n", log)
	}
	return kubectl
}
