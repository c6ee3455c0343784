package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client/console"
	"github.com/k3yard/k3yard/internal/cluster"
)

func applyCommand() *cobra.Command {
	var o console.ApplyOptions
	cmd := clientCommand{
		use: "apply -f FILE", short: "Create or change a cluster, after showing the changes and the price",
		run: func(ctx context.Context, c *console.Console, _ []string) error { return c.Apply(ctx, o) },
	}.build()
	flags := cmd.Flags()
	flags.StringVarP(&o.File, "file", "f", "", "the spec, as YAML or JSON; - reads standard input")
	flags.BoolVar(&o.CreateOnly, "create-only", false, "fail if the name is taken")
	flags.BoolVar(&o.RequestApproval, "request-approval", false, "ask an admin if the spec is over a limit of the team")
	_ = cmd.MarkFlagRequired("file")
	addDryRunFlag(cmd, &o.DryRun)
	addYesFlag(cmd, &o.Consent)
	addLoseVolumesFlag(cmd, &o.Consent)
	addWaitFlags(cmd, &o.Waiting)
	return cmd
}

func getCommand() *cobra.Command {
	var format console.Format
	cmd := clientCommand{
		use: "get [NAME]", short: "List the clusters, or show one with its nodes", most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			if len(args) == 0 {
				return c.List(ctx, format)
			}
			return c.Get(ctx, args[0], format)
		},
	}.build()
	addOutputFlag(cmd, &format, console.Spec)
	return cmd
}

func kubeconfigCommand() *cobra.Command {
	var o console.KubeconfigOptions
	cmd := clientCommand{
		use: "kubeconfig NAME", short: "Print a new kubeconfig, or merge it into yours", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.Kubeconfig(ctx, args[0], o)
		},
	}.build()
	flags := cmd.Flags()
	flags.BoolVar(&o.Direct, "direct", false, "go to the cluster's own address, not through k3yard; for owners")
	flags.StringVar(&o.TTL, "ttl", "", "how long it lasts, such as 8h or 7d (default 30d, and 8h with --direct)")
	flags.BoolVar(&o.Merge, "merge", false, "add it to your kubeconfig, and leave the rest of that as it is")
	flags.StringVar(&o.File, "kubeconfig", "", "file to merge into (default $KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(&o.Context, "context", "", "name for the merged context (default k3yard-NAME)")
	return cmd
}

func deleteCommand() *cobra.Command {
	var o console.DeleteOptions
	cmd := clientCommand{
		use: "delete NAME", short: "Delete a cluster", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error { return c.Delete(ctx, args[0], o) },
	}.build()
	addChoiceFlag(cmd, &o.Volumes, "volumes", "", "what becomes of its volumes; needed if it has any", cluster.KeepVolumes, cluster.DeleteVolumes)
	addDryRunFlag(cmd, &o.DryRun)
	addYesFlag(cmd, &o.Consent)
	addWaitFlags(cmd, &o.Waiting)
	return cmd
}

func upgradeCommand() *cobra.Command {
	var o console.UpgradeOptions
	cmd := clientCommand{
		use: "upgrade NAME [VERSION]", short: "Upgrade a cluster to a channel or a release, or list the newer releases",
		least: 1, most: 2, second: console.UpgradeChoices,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			if len(args) == 1 {
				return c.ListUpgrades(ctx, args[0])
			}
			o.Wanted.Version = args[1]
			return c.Upgrade(ctx, args[0], o)
		},
	}.build()
	cmd.Flags().IntVar(&o.Wanted.Concurrency, "concurrency", 0, "how many workers may be out of service together (default as in the spec)")
	addDryRunFlag(cmd, &o.DryRun)
	addWaitFlags(cmd, &o.Waiting)
	return cmd
}

func logsCommand() *cobra.Command {
	var o console.LogOptions
	cmd := clientCommand{
		use: "logs NAME", short: "Show what k3yard has done to a cluster", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error { return c.Logs(ctx, args[0], o) },
	}.build()
	cmd.Flags().BoolVarP(&o.Follow, "follow", "f", false, "go on showing new lines")
	cmd.Flags().UintVar(&o.Tail, "tail", 0, "how many of the last lines to show (default all)")
	return cmd
}

func waitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := clientCommand{
		use: "wait NAME", short: "Show the progress until the work on a cluster has ended", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.Wait(ctx, args[0], timeout)
		},
	}.build()
	addTimeoutFlag(cmd, &timeout)
	return cmd
}

func pauseCommand() *cobra.Command {
	return clientCommand{
		use: "pause NAME", short: "Cancel the work on a cluster, and only observe it from then on", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error { return c.Pause(ctx, args[0]) },
	}.build()
}

func resumeCommand() *cobra.Command {
	var waiting console.Waiting
	cmd := clientCommand{
		use: "resume NAME", short: "End a pause, and try blocked steps again", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.Resume(ctx, args[0], waiting)
		},
	}.build()
	cmd.Aliases = []string{"retry"}
	addWaitFlags(cmd, &waiting)
	return cmd
}
