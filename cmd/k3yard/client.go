package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/client/console"
)

const (
	clientGroup       = "client"
	completionTimeout = 3 * time.Second
)

// addClientCommands adds the commands that work on clusters through the API.
func addClientCommands(root *cobra.Command) {
	root.AddGroup(&cobra.Group{ID: clientGroup, Title: "Clusters, through K3YARD_URL with K3YARD_TOKEN:"})
	for _, cmd := range []*cobra.Command{
		applyCommand(), getCommand(), kubeconfigCommand(), deleteCommand(), upgradeCommand(), snapshotCommand(),
		logsCommand(), waitCommand(), pauseCommand(), resumeCommand(), nodeCommand(), exportCommand(), detachCommand(),
	} {
		cmd.GroupID = clientGroup
		root.AddCommand(cmd)
	}
}

// clientCommand describes a command whose first argument, if it takes any, is a cluster's name.
type clientCommand struct {
	use, short  string
	least, most int
	// second completes the second argument.
	second func(ctx context.Context, api *client.Client, name string) ([]string, error)
	run    func(ctx context.Context, c *console.Console, args []string) error
}

func (d clientCommand) build() *cobra.Command {
	cmd := &cobra.Command{Use: d.use, Short: d.short}
	conn := addConnectionFlags(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		// An empty argument is a script's unset variable.
		if len(args) < d.least || len(args) > d.most || slices.Contains(args, "") {
			return errors.New("usage: " + cmd.UseLine())
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		api, err := conn.connect(cmd)
		if err != nil {
			return err
		}
		err = d.run(cmd.Context(), console.New(api, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()), args)
		if err != nil && cmd.Context().Err() != nil {
			return console.ErrInterrupted
		}
		return err
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		choices, err := d.complete(cmd, conn, args)
		if err != nil {
			cobra.CompDebugln(console.Printable(err.Error()), true)
		}
		return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, begun) }), cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func (d clientCommand) complete(cmd *cobra.Command, conn *connection, args []string) ([]string, error) {
	if len(args) >= d.most {
		return nil, nil
	}
	// Completion runs none of the command's hooks.
	if err := flagsFromEnvironment(cmd.Flags()); err != nil {
		return nil, err
	}
	api, err := client.New(conn.options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(cmd.Root().Context(), completionTimeout)
	defer cancel()
	if len(args) == 0 {
		return console.ClusterChoices(ctx, api)
	}
	return d.second(ctx, api, args[0])
}

// commandGroup fails for an unknown subcommand, where cobra would print its help and succeed.
func commandGroup(use, short string, below ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
		return errReported
	}
	cmd.AddCommand(below...)
	return cmd
}
