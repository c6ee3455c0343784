package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client/console"
)

func snapshotCommand() *cobra.Command {
	return commandGroup("snapshot", "Take, list and restore a cluster's etcd snapshots", takeSnapshotCommand(), listSnapshotsCommand(), restoreSnapshotCommand())
}

func takeSnapshotCommand() *cobra.Command {
	var waiting console.Waiting
	cmd := clientCommand{
		use: "take NAME", short: "Take a snapshot, and print its id", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.TakeSnapshot(ctx, args[0], waiting)
		},
	}.build()
	addWaitFlags(cmd, &waiting)
	return cmd
}

func listSnapshotsCommand() *cobra.Command {
	var format console.Format
	cmd := clientCommand{
		use: "list NAME", short: "List the snapshots, newest first", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.ListSnapshots(ctx, args[0], format)
		},
	}.build()
	addOutputFlag(cmd, &format)
	return cmd
}

func restoreSnapshotCommand() *cobra.Command {
	var o console.ActionOptions
	cmd := clientCommand{
		use: "restore NAME SNAPSHOT", short: "Take a cluster's Kubernetes objects back to a snapshot", least: 2, most: 2, second: console.SnapshotChoices,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.RestoreSnapshot(ctx, args[0], args[1], o)
		},
	}.build()
	cmd.Flags().StringSliceVar(&o.Consent.Named, "abandon", nil, "servers that do not answer and may be deleted, as `NODE,...`")
	addDryRunFlag(cmd, &o.DryRun)
	addYesFlag(cmd, &o.Consent)
	addWaitFlags(cmd, &o.Waiting)
	return cmd
}
