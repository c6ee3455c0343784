package engine

import (
	"context"
	"sync"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/store"
)

// ServerState is how one server answered just now.
type ServerState struct {
	Name string
	// Gone says that the cloud no longer has the machine.
	Gone      bool
	Reachable bool
	// HasData says that it holds the data of a member of etcd.
	HasData  bool
	Running  bool
	APIReady bool
}

// inquire lends a question its own connections, which the cluster's loop does not close under it.
func (e *Engine) inquire(c *cluster.Cluster, ask func(*runner)) error {
	r, err := e.runnerOf(c)
	if err != nil {
		return err
	}
	own := &runner{secrets: r.secrets, project: r.project, ssh: remote.NewPool(r.project.link.Load().route, r.secrets.LoginKey().Signer())}
	defer own.ssh.Close()
	ask(own)
	return nil
}

// NodeLog returns the end of k3s's log on a node, without the cluster's secrets.
func (e *Engine) NodeLog(ctx context.Context, c *cluster.Cluster, name string, lines int) (log string, err error) {
	n := c.Node(name)
	if n == nil {
		return "", store.ErrNotFound
	}
	if failure := e.inquire(c, func(r *runner) {
		log, err = r.exec(ctx, *n, node.LongLog(n.Role, lines))
		log = r.redact(log)
	}); failure != nil {
		return "", failure
	}
	return log, err
}

// Survey asks every server that has a machine, all at once. It is empty if the cluster is gone.
func (e *Engine) Survey(ctx context.Context, c *cluster.Cluster) (states []ServerState) {
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	_ = e.inquire(c, func(r *runner) {
		var servers []cluster.Node
		for _, n := range c.Servers() {
			if n.MachineID != "" {
				servers = append(servers, n)
			}
		}
		states = make([]ServerState, len(servers))
		var asking sync.WaitGroup
		for i, n := range servers {
			states[i].Name = n.Name
			asking.Go(func() { states[i].Gone, _ = r.machineGone(ctx, n) })
			asking.Go(func() { r.surveyServer(ctx, n, &states[i]) })
		}
		asking.Wait()
	})
	return states
}

func (r *runner) surveyServer(ctx context.Context, n cluster.Node, state *ServerState) {
	if n.Gone {
		return
	}
	_, err := r.exec(ctx, n, node.CheckEtcdData())
	if state.Reachable, state.HasData = err == nil || failedThere(err), err == nil; !state.Reachable {
		return
	}
	_, err = r.exec(ctx, n, node.CheckRunning(n.Role))
	state.Running = err == nil
	state.APIReady = state.Running && len(r.readyServers(ctx, []cluster.Node{n})) > 0
}
