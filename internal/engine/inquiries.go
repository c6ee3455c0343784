package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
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
func (e *Engine) inquire(c *cluster.Cluster, ask func(access)) error {
	r, err := e.runnerOf(c)
	if err != nil {
		return err
	}
	own := r.apart()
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
	if failure := e.inquire(c, func(a access) {
		log, err = a.ask(ctx, *n, a.distribution.LongLog(n.Role, lines), node.WindowsLog(lines))
		log = a.redact(log)
	}); failure != nil {
		return "", failure
	}
	return log, err
}

// Survey asks every server that has a machine, all at once. It calls no cloud, and takes
// Gone from the record and the last listing. It is empty if the cluster is gone.
func (e *Engine) Survey(ctx context.Context, c *cluster.Cluster) []ServerState {
	return e.survey(ctx, c, func(a access, n cluster.Node) bool {
		listing := a.project.Provider().Listing()
		_, listed := listing.Resources.Find(cloud.Ref{Kind: cloud.Machine, ID: n.MachineID})
		return listing.Known && !listed
	})
}

// SurveyToRestore is Survey, but asks the cloud by id about a server that does not answer:
// a listing can skip a machine, and one that is Gone is given up without being named.
func (e *Engine) SurveyToRestore(ctx context.Context, c *cluster.Cluster) []ServerState {
	return e.survey(ctx, c, func(a access, n cluster.Node) bool {
		ctx, cancel := context.WithTimeout(ctx, knockTimeout)
		defer cancel()
		gone, _ := a.machineGone(ctx, n)
		return gone
	})
}

// survey puts the question whether a machine is gone only for a server that SSH cannot reach.
func (e *Engine) survey(ctx context.Context, c *cluster.Cluster, gone func(access, cluster.Node) bool) (states []ServerState) {
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	_ = e.inquire(c, func(a access) {
		servers := slices.DeleteFunc(c.Servers(), func(n cluster.Node) bool { return n.MachineID == "" })
		states = make([]ServerState, len(servers))
		var asking sync.WaitGroup
		for i, n := range servers {
			asking.Go(func() {
				state := &states[i]
				a.surveyServer(ctx, n, state)
				state.Name, state.Gone = n.Name, n.Gone || !state.Reachable && gone(a, n)
			})
		}
		asking.Wait()
	})
	return states
}

func (a access) surveyServer(ctx context.Context, n cluster.Node, state *ServerState) {
	if n.Gone {
		return
	}
	_, err := a.exec(ctx, n, a.distribution.CheckEtcdData())
	if state.Reachable, state.HasData = err == nil || failedThere(err), err == nil; !state.Reachable {
		return
	}
	_, err = a.exec(ctx, n, a.distribution.CheckRunning(n.Role))
	state.Running = err == nil
	state.APIReady = state.Running && len(a.readyServers(ctx, []cluster.Node{n})) > 0
}
