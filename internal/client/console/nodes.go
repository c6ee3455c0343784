package console

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// nodeLosses has a sentence, with a %s for the node, for each action that destroys something.
var nodeLosses = map[cluster.NodeAction]string{
	cluster.ReplaceNode:        "This gives up the machine of %s.",
	cluster.ForceNode:          "This deletes the pods that hold up the drain of %s, whatever their disruption budgets say.",
	cluster.ConfirmNodeVolumes: "This lets %s go with its local volumes.",
	cluster.ForgetNode:         "This gives up the host of %s, and leaves the cluster's tokens on it.",
}

func destroys(action cluster.NodeAction) bool { return nodeLosses[action] != "" }

// ActOnNode shows what an action does, and asks first if it destroys something.
func (c *Console) ActOnNode(ctx context.Context, name, node string, action cluster.NodeAction, o ActionOptions) error {
	current, err := c.api.Cluster(ctx, name)
	if err != nil {
		return err
	}
	foreseen, err := c.api.PreviewNodeAction(ctx, name, node, action)
	if err != nil {
		return err
	}
	effects := slices.Clone(foreseen.Effects)
	if len(foreseen.Pods) > 0 {
		effects = append(effects, "These pods leave the node: "+strings.Join(foreseen.Pods, ", ")+".")
	}
	if len(foreseen.Volumes) > 0 {
		effects = append(effects, "These local volumes are lost: "+strings.Join(foreseen.Volumes, ", ")+".")
	}
	if err := c.print(bullets(effects)); err != nil {
		return err
	}
	if c.warn(foreseen.Warnings); o.DryRun {
		c.sayf("This was a dry run.")
		return nil
	}
	var lost []string
	if destroys(action) {
		if err := c.confirm(ctx, o.Consent, fmt.Sprintf(nodeLosses[action], node)); err != nil {
			return err
		}
	}
	if action == cluster.ReplaceNode || action == cluster.ConfirmNodeVolumes {
		lost = foreseen.Volumes
	}
	if err := c.confirmVolumes(ctx, o.Consent, lost); err != nil {
		return err
	}
	if err := c.api.ActOnNode(ctx, name, node, action, lost); err != nil {
		return err
	}
	c.sayf("Accepted: %s %s.", action, node)
	return c.wait(ctx, o.Waiting, func(ctx context.Context) error { return c.untilSettled(ctx, current) })
}

// NodeLog shows the end of k3s's or RKE2's log on a node.
func (c *Console) NodeLog(ctx context.Context, name, node string, lines int) error {
	text, err := c.api.NodeLog(ctx, name, node, lines)
	if err != nil || text == "" {
		return err
	}
	return c.print(indent("", text))
}
