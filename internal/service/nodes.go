package service

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/kube"
	"github.com/k3yard/k3yard/internal/store"
)

const (
	// DefaultNodeLogLines is how much of a node's log is read unless more is asked for.
	DefaultNodeLogLines = 200
	// MaxNodeLogLines is the most that can be asked for.
	MaxNodeLogLines = 2000

	// A page about a broken node has to load all the same, so these waits are short.
	kubeClientWait = 500 * time.Millisecond
	kubeAnswerWait = 4 * time.Second
	nodeLogWait    = 8 * time.Second
	// windowsLogWait allows for a script's way through the cloud.
	windowsLogWait = 2 * time.Minute
)

// NodeInfo is a node's record, with its cluster's.
type NodeInfo struct {
	Cluster ClusterInfo
	*cluster.Node
}

// NodeReading is what Kubernetes says of a node, or else why it says nothing.
type NodeReading struct {
	Detail  *cluster.NodeDetail
	Trouble string
}

func nodeOf(c *cluster.Cluster, name string) (*cluster.Node, error) {
	if n := c.Node(name); n != nil {
		return n, nil
	}
	return nil, missing(store.ErrNotFound, "node", name)
}

// Node finds one node. It asks neither Kubernetes nor the machine.
func (s *Service) Node(ctx context.Context, actor Actor, name, nodeName string) (NodeInfo, error) {
	c, err := s.Cluster(ctx, actor, name)
	if err != nil {
		return NodeInfo{}, err
	}
	n, err := nodeOf(c.Cluster, nodeName)
	return NodeInfo{Cluster: c, Node: n}, err
}

// ReadNode asks Kubernetes about a node and its pods, all of which a viewer's kubeconfig can read too.
func (s *Service) ReadNode(ctx context.Context, actor Actor, name, nodeName string) (NodeReading, error) {
	c, err := s.cluster(actor, name)
	if err != nil {
		return NodeReading{}, err
	}
	n, err := nodeOf(c, nodeName)
	if err != nil {
		return NodeReading{}, err
	}
	return s.readNode(ctx, c, n), nil
}

func (s *Service) readNode(ctx context.Context, c *cluster.Cluster, n *cluster.Node) NodeReading {
	if !n.HasRun() {
		return NodeReading{Trouble: c.Spec.Distribution().Reword("k3s has not been started on this machine yet.")}
	}
	var detail cluster.NodeDetail
	err := s.askKube(ctx, c, func(ctx context.Context, client *kube.Client) (err error) {
		detail, err = client.DescribeNode(ctx, n.Name)
		return err
	})
	if err != nil {
		return NodeReading{Trouble: err.Error()}
	}
	return NodeReading{Detail: &detail}
}

// askKube turns every failure into a refusal.
func (s *Service) askKube(ctx context.Context, c *cluster.Cluster, ask func(context.Context, *kube.Client) error) error {
	if c.Spec.Blind() {
		return errBlind
	}
	ctx, cancel := context.WithTimeout(ctx, kubeAnswerWait)
	defer cancel()
	soon, cancelSoon := context.WithTimeout(ctx, kubeClientWait)
	defer cancelSoon()
	client, err := s.engine.Kube(soon, c)
	if err == nil {
		err = ask(ctx, client)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kube.ErrNoNode):
		return refuse(Conflict, "The node is not registered in Kubernetes.")
	case ctx.Err() != nil:
		return refuse(Unavailable, "Kubernetes did not answer within %s.", cluster.FormatDuration(kubeAnswerWait))
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // Its URL is the tunnel's, and means nothing to the reader.
	}
	return refuse(Unavailable, "Kubernetes did not answer: %v.", err)
}

// NodeLog reads the end of k3s's log on a node. That can hold what viewers and other members must not see.
func (s *Service) NodeLog(ctx context.Context, actor Actor, name, nodeName string, lines int) (string, error) {
	c, err := s.changeable(actor, name, "cluster.read-node-log")
	if err != nil {
		return "", err
	}
	n, err := nodeOf(c, nodeName)
	switch {
	case err != nil:
		return "", err
	case lines < 1 || lines > MaxNodeLogLines:
		return "", problem("lines", "Ask for 1 to %d lines.", MaxNodeLogLines)
	case n.Reach() == "" || n.Phase == cluster.NodeMissing:
		return "", refuse(Conflict, "The node has no machine, so there is no log to read.")
	}
	wait := nodeLogWait
	if n.OnWindows() {
		wait = windowsLogWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	text, err := s.engine.NodeLog(ctx, c, nodeName, lines)
	switch {
	case err == nil:
		return text, nil
	case ctx.Err() != nil:
		return "", refuse(Unavailable, "The machine did not answer within %s.", cluster.FormatDuration(wait))
	}
	return "", refuse(Unavailable, "The machine did not answer: %v.", err)
}
