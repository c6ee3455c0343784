package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/remote"
)

// prepareNAT sees that the machine forwards the nodes' traffic, now and after a reboot.
func (r *runner) prepareNAT(ctx context.Context, c *cluster.Cluster, n cluster.Node) error {
	name := c.ShortName(n.Name)
	if _, err := r.exec(ctx, n, node.AwaitCloudInit()); failedThere(err) {
		log, _ := r.exec(ctx, n, node.CloudInitLog())
		return &blockedError{message: "cloud-init failed on " + name + ".", advice: "Replace the machine.", log: log}
	} else if err != nil {
		return err
	}
	if err := awaitPrivateAddress(ctx, r.exec, name, n); err != nil {
		return err
	}
	_, err := r.exec(ctx, n, node.PrepareNAT())
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		return &blockedError{message: fmt.Sprintf("NAT could not be set up on %s: %s.", name, lastSentence(exit)), advice: "Retry, or replace the machine.", log: exit.Output}
	} else if err != nil {
		return err
	}
	_, err = r.updateNode(n.Name, func(_ *cluster.Cluster, n *cluster.Node) {
		n.Advance(cluster.Installed)
		n.Replaces = 0
	})
	return err
}

func lastSentence(exit *remote.ExitError) string { return strings.TrimSuffix(exit.LastLine(), ".") }

// prepare gives a machine its packages, or runs the user's commands there.
func (r *runner) prepare(ctx context.Context, c *cluster.Cluster, step plan.Step) (err error) {
	group, _ := c.Spec.GroupOf(&step.Node)
	switch step.Action {
	case plan.Provide:
		err = r.provide(ctx, step, plan.NeedsOf(&c.Spec, group))
	case plan.RunBefore:
		err = r.runCommands(ctx, step, "before", c.Spec.PreparationOf(group).Before)
	default:
		err = r.runCommands(ctx, step, "after", c.Spec.PreparationOf(group).After)
	}
	if err != nil {
		return err
	}
	_, err = r.updateNode(step.Node.Name, func(now *cluster.Cluster, n *cluster.Node) {
		switch step.Action {
		case plan.Provide:
			n.Provided = step.ID
		case plan.RunBefore:
			n.RanBefore = step.ID
		default:
			n.OwesAfter = now.Generation != c.Generation // An edit may have added one.
		}
	})
	return err
}

func (r *runner) provide(ctx context.Context, step plan.Step, needs cluster.HostNeeds) error {
	_, err := r.exec(ctx, step.Node, node.Provide(needs))
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		return &blockedError{
			message: fmt.Sprintf("%s could not be given its packages: %s.", step.Subject, lastSentence(exit)),
			advice:  "Check their names in setup.packages, and that the machine reaches its package sources. Then edit the spec, or retry.", log: exit.Output,
		}
	}
	return err
}

func (r *runner) runCommands(ctx context.Context, step plan.Step, stage string, scripts []string) error {
	for i, command := range node.Scripts(stage, scripts) {
		_, err := r.exec(ctx, step.Node, command)
		if exit, ok := errors.AsType[*remote.ExitError](err); ok {
			return &blockedError{
				message: fmt.Sprintf("Command %d of setup.%s failed on %s, with status %d.", i+1, stage, step.Subject, exit.Status),
				advice:  "Mend it in the spec, or retry. Those that have succeeded do not run again.", log: exit.Output,
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}
