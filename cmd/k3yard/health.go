package main

import (
	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/front"
)

// healthCommand is for a container's health check, where there is no curl.
func healthCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with status 0 if the dashboard answers",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return front.CheckHealth(cmd.Context(), address) },
	}
	cmd.Flags().StringVar(&address, "listen", defaultListen, "address of the dashboard, with or without TLS")
	return cmd
}
