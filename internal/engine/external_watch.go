package engine

import (
	"cmp"
	"context"
	"net"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
)

// workersAsWays bounds the workers through which an endpoint is tried that k3yard cannot reach itself.
const workersAsWays = 2

// kubeconfigRevision is empty while there is nothing to watch an external control plane with, or for.
func kubeconfigRevision(c *cluster.Cluster) string {
	if !c.Spec.External() || c.Spec.Blind() || c.Deletion != nil && c.Deletion.Leaving != "" {
		return ""
	}
	e := c.Spec.ControlPlane.External
	return e.Endpoint + e.CA + c.Secrets[e.KubeconfigSecret]
}

// runExternal is run for a control plane that someone else runs. Each watch ends when the kubeconfig changes.
func (w *kubeWatcher) runExternal(ctx context.Context) {
	for ctx.Err() == nil {
		c := w.runner.latest.Load()
		watchCtx, stop := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			if kubeconfigRevision(c) != "" {
				w.keepWatching(watchCtx, c)
			}
		}()
		for ctx.Err() == nil && kubeconfigRevision(w.runner.latest.Load()) == kubeconfigRevision(c) {
			select {
			case <-ctx.Done():
			case <-w.poke:
			}
		}
		stop()
		<-ended
		w.set(cluster.KubeState{}, nil)
	}
}

func (w *kubeWatcher) keepWatching(ctx context.Context, c *cluster.Cluster) {
	for failures := 0; ctx.Err() == nil; failures++ {
		answered, err := w.watchExternal(ctx, c)
		if answered || ctx.Err() != nil {
			failures, err = 0, nil // One broken connection is no news.
		}
		w.set(cluster.KubeState{Err: err}, nil)
		sleep(ctx, reconnectPause(failures))
	}
}

func (w *kubeWatcher) watchExternal(ctx context.Context, c *cluster.Cluster) (answered bool, err error) {
	values, err := w.runner.secretValues(c)
	if err != nil {
		return false, err
	}
	e := c.Spec.ControlPlane.External
	credentials, err := e.ReadKubeconfig(values[e.KubeconfigSecret])
	if err != nil {
		return false, err
	}
	own := w.runner.apart() // The cluster's loop closes its connections to idle workers.
	defer own.ssh.Close()
	client, err := kube.NewExternalClient(e, credentials, own.dialExternal)
	if err != nil {
		return false, err
	}
	defer client.Close()
	err = client.WatchMembers(ctx, c.ID, func(state cluster.KubeState) {
		answered = true
		w.set(state, client)
	})
	return answered, err
}

// dialExternal goes through a worker if the endpoint is out of k3yard's own reach, as one in a private network is.
func (a access) dialExternal(ctx context.Context, address string) (net.Conn, error) {
	ways := []kube.Dialer{a.project.link.Load().route.Dial}
	for _, leaving := range []bool{false, true} {
		for _, n := range a.latest.Load().Nodes {
			if n.Reached(cluster.Installed) && !n.Gone && n.Leaving() == leaving && len(ways) <= workersAsWays {
				ways = append(ways, a.dialFrom(n))
			}
		}
	}
	var first error
	for _, dial := range ways {
		soon, cancel := context.WithTimeout(ctx, knockTimeout)
		conn, err := dial(soon, address)
		if cancel(); err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// dialFrom connects as the node would.
func (a access) dialFrom(n cluster.Node) kube.Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := a.connect(ctx, n)
		if err != nil {
			return nil, err
		}
		return conn.Dial(ctx, address)
	}
}
