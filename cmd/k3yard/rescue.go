package main

import (
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/rescue"
	"github.com/k3yard/k3yard/internal/store"
)

func rescueCommand() *cobra.Command {
	var o rescue.Options
	var ttl string
	cmd := &cobra.Command{
		Use:   "rescue NAME",
		Short: "Make SSH access and a kubeconfig while the dashboard is down",
		Long: "Write a private folder with SSH access to a cluster's machines, and an admin kubeconfig.\n\n" +
			"This reads the data folder or a backup, with the sealing key, and changes neither.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.TTL, err = cluster.ParseDuration(ttl); err != nil {
				return fmt.Errorf("--ttl: %w", err)
			}
			o.Program = "k3yard"
			if path, err := os.Executable(); err == nil {
				o.Program = path
			}
			return rescue.Run(cmd.Context(), args[0], o, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.DataDir, "data-dir", "data", "folder that holds all of k3yard's data")
	flags.StringVar(&o.Backup, "backup", "", "backup file to read in place of the data folder")
	flags.StringVar(&o.KeyFile, "key-file", "", "file with the key that seals secrets (default "+store.DefaultKeyFile+" in the data folder)")
	flags.StringVar(&o.Out, "out", "", "new or empty folder to write (default NAME-rescue)")
	flags.StringVar(&ttl, "ttl", cluster.FormatDuration(rescue.DefaultTTL), "how long the kubeconfig lasts, up to 24h")
	flags.BoolVar(&o.Tunnel, "tunnel", false, "keep a forward to the Kubernetes API open, through any server that answers")
	flags.IntVar(&o.TunnelPort, "tunnel-port", rescue.DefaultTunnelPort, "loopback port of the forward")
	return cmd
}

// rescueProxyCommand is what a written ssh_config runs. It has no flags, which variables could set.
func rescueProxyCommand() *cobra.Command {
	return &cobra.Command{
		Use:    rescue.ProxyCommandName + " PROXY HOST PORT [CA-FILE]",
		Short:  "Join standard input and output to a machine behind a CONNECT proxy",
		Hidden: true,
		Args:   cobra.RangeArgs(3, 4),
		RunE: func(cmd *cobra.Command, args []string) error {
			caFile := append(args, "")[3]
			return rescue.ThroughProxy(cmd.Context(), args[0], caFile, net.JoinHostPort(args[1], args[2]), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
