package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
)

func rotateKeyCommand() *cobra.Command {
	var dataDir, keyFile, newKeyFile string
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Seal the data folder's secrets with a new key",
		Long: "Seal the data folder's secrets with a new key. The old key is kept in a file, since older backups need it.\n\n" +
			"This opens the data folder, so stop k3yard serve first. Clusters keep running meanwhile. It is safe to interrupt.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			done, err := service.RotateKey(dataDir, keyFile, newKeyFile)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Sealed %s with a new key.\n\n  new key  %s\n  old key  %s\n\n", cluster.Count(done.Resealed, "secret"), done.KeyFile, done.OldKeyFile)
			if newKeyFile != "" {
				fmt.Fprintln(out, "From now on, start k3yard with --key-file naming the new key.")
			}
			_, err = fmt.Fprintln(out, "Keep a copy of the new key away from this machine, and take a backup.\nOlder backups open only with the old key, so keep that for as long as you keep them.")
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&dataDir, "data-dir", "data", "folder that holds all of k3yard's data")
	flags.StringVar(&keyFile, "key-file", "", "file with the key that seals secrets (default "+store.DefaultKeyFile+" in the data folder)")
	flags.StringVar(&newKeyFile, "new-key-file", "", "leave the old key's file alone, and use the key in this one, which is made if it does not exist")
	return cmd
}
