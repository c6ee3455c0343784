package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client/console"
)

func exportCommand() *cobra.Command {
	var path string
	cmd := clientCommand{
		use: "export NAME", short: "Save a cluster's certificate authorities, tokens and SSH key", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.Export(ctx, args[0], path)
		},
	}.build()
	cmd.Flags().StringVar(&path, "out", "", "new file to write (default NAME-export.tar.gz)")
	return cmd
}

func detachCommand() *cobra.Command {
	var o console.DetachOptions
	cmd := clientCommand{
		use: "detach NAME", short: "Let an exported cluster run on without k3yard, for good", least: 1, most: 1,
		run: func(ctx context.Context, c *console.Console, args []string) error {
			return c.Detach(ctx, args[0], o)
		},
	}.build()
	addDryRunFlag(cmd, &o.DryRun)
	addYesFlag(cmd, &o.Consent)
	return cmd
}
