package engine

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

const (
	// interfaceWait is how long a machine gets to show its private address.
	interfaceWait = 3 * time.Minute
	// raiseEvery gives the machine's own DHCP client its turn before k3yard steps in.
	raiseEvery = 5 * time.Second
)

// executor runs a command on a node's machine.
type executor func(context.Context, cluster.Node, node.Command) (string, error)

// awaitPrivateAddress waits for exactly the address that the cloud assigned. A
// node never falls back to its public one.
func awaitPrivateAddress(ctx context.Context, exec executor, name string, n cluster.Node) error {
	waitCtx, cancel := context.WithTimeout(ctx, interfaceWait)
	defer cancel()
	missing := errors.New("no private address")
	raisedAt := time.Now()
	err := poll(waitCtx, func() error {
		output, err := exec(waitCtx, n, node.ListInterfaces())
		if err != nil {
			return err
		}
		link, err := node.FindInterface(output, n.PrivateIP, n.PrivateMAC)
		if err != nil || link.HasAddress {
			return err
		}
		if link.Name != "" && time.Since(raisedAt) > raiseEvery {
			_, _ = exec(waitCtx, n, node.RaiseInterface(link.Name)) // The next look shows whether it helped.
			raisedAt = time.Now()
		}
		return missing
	})
	if errors.Is(err, missing) && ctx.Err() == nil {
		return &blockedError{message: fmt.Sprintf("%s was given the private address %s, but no interface there has it.", name, n.PrivateIP), advice: "Retry, or replace the machine."}
	}
	return err
}

func (r *runner) checkPath(ctx context.Context, c *cluster.Cluster, n cluster.Node, peer netip.Addr) error {
	if _, err := r.exec(ctx, n, node.CheckPath(peer, c.Spec.Can().MTU)); err != nil {
		return fmt.Errorf("send %s a full-size packet over the private network: %w", peer, err)
	}
	return nil
}

// checkLink is content with an answer from any other server, since one that is down says nothing about this node.
func (r *runner) checkLink(ctx context.Context, n cluster.Node) (err error) {
	c := r.latest.Load()
	if !c.Spec.Can().Network {
		return nil
	}
	for _, server := range c.RunningServers() {
		if server.Name == n.Name || server.Gone || server.Discarded {
			continue
		}
		if err = r.checkPath(ctx, c, n, server.PrivateIP); err == nil {
			break
		}
	}
	return err
}
