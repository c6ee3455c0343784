package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client/console"
	"github.com/k3yard/k3yard/internal/cluster"
)

func nodeCommand() *cobra.Command {
	return commandGroup("node", "Act on one node of a cluster",
		nodeActionCommand(cluster.CordonNode, "Keep new pods off a node"),
		nodeActionCommand(cluster.UncordonNode, "Let new pods onto a node again"),
		nodeActionCommand(cluster.DrainNode, "Cordon a node and evict its pods"),
		nodeActionCommand(cluster.RebootNode, "Drain a node, reboot it and uncordon it"),
		nodeActionCommand(cluster.ReplaceNode, "Replace a node's machine"),
		nodeActionCommand(cluster.WithdrawNode, "Take back a drain, a reboot or a replacement"),
		nodeActionCommand(cluster.ForceNode, "Delete the pods that hold up a drain"),
		nodeActionCommand(cluster.ConfirmNodeVolumes, "Accept the loss of a leaving node's local volumes"),
		nodeActionCommand(cluster.ForgetNode, "Give up a host that cannot be released"),
		nodeLogsCommand(),
	)
}

func nodeActionCommand(action cluster.NodeAction, short string) *cobra.Command {
	var o console.ActionOptions
	cmd := clientCommand{
		use: string(action) + " NAME NODE", short: short, least: 2, most: 2, second: console.NodeChoices,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.ActOnNode(ctx, args[0], args[1], action, o)
		},
	}.build()
	addDryRunFlag(cmd, &o.DryRun)
	addYesFlag(cmd, &o.Consent)
	addLoseVolumesFlag(cmd, &o.Consent)
	addWaitFlags(cmd, &o.Waiting)
	return cmd
}

func nodeLogsCommand() *cobra.Command {
	var lines int
	cmd := clientCommand{
		use: "logs NAME NODE", short: "Show the end of k3s's or RKE2's log on a node", least: 2, most: 2, second: console.NodeChoices,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.NodeLog(ctx, args[0], args[1], lines)
		},
	}.build()
	cmd.Flags().IntVar(&lines, "tail", 200, "how many of the last lines to show, up to 2000")
	return cmd
}
