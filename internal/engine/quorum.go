package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
)

// clientThrough reaches the API of one server.
func (a access) clientThrough(server cluster.Node) (*kube.Client, error) {
	return kube.NewClient(a.distribution.Name, a.secrets, func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := a.connect(ctx, server)
		if err != nil {
			return nil, err
		}
		return conn.Dial(ctx, address)
	})
}

func (a access) throughServer(server cluster.Node, use func(*kube.Client) error) error {
	client, err := a.clientThrough(server)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

// votes is how etcd stands at this moment, apart from one server.
type votes struct {
	// others counts the other voting members, and answering those of them whose API is ready.
	others, answering int
	// witness is one of those.
	witness cluster.Node
}

func (r *runner) countVotes(ctx context.Context, c *cluster.Cluster, apart cluster.Node) (votes, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*knockTimeout)
	defer cancel()
	ready := r.readyServers(ctx, slices.DeleteFunc(c.RunningServers(), func(n cluster.Node) bool { return n.Name == apart.Name || n.Gone }))
	if len(ready) == 0 {
		return votes{}, errors.New("no other server's API is ready")
	}
	count := votes{witness: ready[0]}
	err := r.throughServer(count.witness, func(client *kube.Client) error {
		members, err := client.Members(ctx)
		for _, member := range members {
			if member.Learner || member.Node == apart.Name {
				continue
			}
			if count.others++; slices.ContainsFunc(ready, func(n cluster.Node) bool { return n.Name == member.Node }) {
				count.answering++
			}
		}
		return err
	})
	return count, err
}

func (a access) readyServers(ctx context.Context, servers []cluster.Node) []cluster.Node {
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	failures := make([]error, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() {
			failures[i] = a.throughServer(server, func(client *kube.Client) error { return client.Ready(ctx) })
		})
	}
	asking.Wait()
	var ready []cluster.Node
	for i, server := range servers {
		if failures[i] == nil {
			ready = append(ready, server)
		}
	}
	return ready
}

// requireSpare fails unless the other members are a quorum while a server is away. A lone server has none to lose.
func (r *runner) requireSpare(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	if n.Role == cluster.RoleWorker || len(c.RunningServers()) == 1 {
		return nil
	}
	vote, err := r.countVotes(ctx, c, n)
	if err == nil && vote.answering <= (vote.others+1)/2 {
		return fmt.Errorf("etcd cannot spare it, since only %d of the other %d members answer", vote.answering, vote.others)
	}
	return err
}
