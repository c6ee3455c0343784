package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/k3yard/k3yard/internal/backup"
	"github.com/k3yard/k3yard/internal/store"
)

type backupOptions struct {
	dataDir, keyFile string
	// typedDir says that --data-dir is from the command line. Its variable may be meant for serve, and yields to a token.
	typedDir bool
	conn     *connection
}

func backupCommand() *cobra.Command {
	var o backupOptions
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Back up k3yard itself",
		Long: "Back up k3yard itself, encrypted with its sealing key. Keep that key too: no backup opens without it.\n\n" +
			"FILE is a file, a folder, or - for standard output. Without it, the backup goes to the place in k3yard's settings.\n" +
			"This asks the running k3yard, with an admin's token. With --data-dir it reads the folder of a stopped one.",
		Args: func(cmd *cobra.Command, args []string) error {
			o.typedDir = cmd.Flags().Changed("data-dir") // Variables have not been read yet.
			return cobra.MaximumNArgs(1)(cmd, args)
		},
		RunE: o.run,
	}
	o.conn = addConnectionFlags(cmd)
	cmd.Flags().StringVar(&o.dataDir, "data-dir", "", "data folder of a stopped k3yard, to read in place of the API")
	cmd.Flags().StringVar(&o.keyFile, "key-file", "", "file with that folder's sealing key (default "+store.DefaultKeyFile+" in it)")
	return cmd
}

func (o *backupOptions) run(cmd *cobra.Command, args []string) error {
	fromFolder := o.typedDir || o.dataDir != "" && o.conn.options.Token == ""
	if len(args) == 0 {
		if fromFolder {
			return errors.New("name the file that the backup of a stopped k3yard goes to, or set K3YARD_TOKEN to ask a running one")
		}
		return o.toPlace(cmd)
	}
	if args[0] == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a backup is not text: name a file, or redirect the output")
	}
	fetch := o.fromAPI
	if fromFolder {
		fetch = o.fromFolder
	}
	fresh, err := fetch(cmd)
	if err != nil {
		return err
	}
	defer fresh.Close()
	path, err := fresh.Save(cmd.Context(), args[0], cmd.OutOrStdout())
	if err == nil {
		reportBackup(cmd, path, fresh.Key)
	}
	return err
}

func (o *backupOptions) toPlace(cmd *cobra.Command) error {
	api, err := o.conn.connect(cmd)
	if err != nil {
		return err
	}
	stored, err := backup.Request(cmd.Context(), api)
	if err != nil {
		return err
	}
	reportBackup(cmd, stored.Address, stored.Key)
	if stored.Problem != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: %s.\n", stored.Problem)
	}
	return nil
}

func (o *backupOptions) fromAPI(cmd *cobra.Command) (*backup.Stream, error) {
	api, err := o.conn.connect(cmd)
	if err != nil {
		return nil, err
	}
	return backup.Download(cmd.Context(), api)
}

func (o *backupOptions) fromFolder(cmd *cobra.Command) (*backup.Stream, error) {
	return backup.FromFolder(cmd.Context(), o.dataDir, o.keyFile)
}

// reportBackup leaves standard output to the path alone, for scripts. The path is empty if the backup itself went there.
func reportBackup(cmd *cobra.Command, path, key string) {
	if path != "" {
		fmt.Fprintln(cmd.OutOrStdout(), path)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Backed up. Keep the sealing key too, apart from the backup, which does not open without it. Its fingerprint is %s.\n", key)
}
