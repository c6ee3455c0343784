package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/client"
	"github.com/k3yard/k3yard/internal/front"
)

// connection holds the flags of a command that calls a running k3yard.
type connection struct{ options client.Options }

// addConnectionFlags gives a command, and those below it, --url, --token and --ca-file.
func addConnectionFlags(cmd *cobra.Command) *connection {
	var c connection
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.options.URL, "url", front.LocalURL(defaultListen), "address of the dashboard")
	flags.StringVar(&c.options.Token, "token", "", "API token; prefer K3YARD_TOKEN, since other users can see a command line")
	flags.StringVar(&c.options.CAFile, "ca-file", "", "PEM certificates to trust besides the system's")
	return &c
}

func (c *connection) connect(cmd *cobra.Command) (*client.Client, error) {
	api, err := client.New(c.options)
	if err == nil && api.Exposed() {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: %s is plain HTTP, so the token crosses the network unencrypted.\n", api.URL())
	}
	return api, err
}
