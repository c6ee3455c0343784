package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/importer"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Turn another tool's cluster file into a spec",
		Args:  cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name the tool and its file: k3yard import hetzner-k3s FILE")
		},
	}
	cmd.AddCommand(importHetznerK3sCommand())
	return cmd
}

func importHetznerK3sCommand() *cobra.Command {
	var opts importer.Options
	cmd := &cobra.Command{
		Use:   "hetzner-k3s FILE",
		Short: "Print the spec of a new cluster like the one in a hetzner-k3s file",
		Long: "Print the spec of a new cluster like the one in a hetzner-k3s file, from v0 to v2.6. It does not take over the running cluster.\n\n" +
			"Warnings go to standard error. - reads standard input.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := importFile(args[0], cmd.InOrStdin(), opts)
			if problems, ok := errors.AsType[cluster.Problems](err); ok {
				fmt.Fprintln(cmd.ErrOrStderr(), problems)
				return errReported
			} else if err != nil {
				return err
			}
			for _, warning := range result.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
			}
			_, err = cmd.OutOrStdout().Write(result.YAML)
			return err
		},
	}
	cmd.Flags().StringVar(&opts.Account, "account", "", "the cloud account that the spec names")
	return cmd
}

func importFile(file string, input io.Reader, opts importer.Options) (importer.Result, error) {
	if file != "-" {
		opened, err := os.Open(filepath.Clean(file))
		if err != nil {
			return importer.Result{}, err
		}
		defer opened.Close()
		input = opened
	}
	data, err := io.ReadAll(io.LimitReader(input, importer.MaxBytes+1))
	if err != nil {
		return importer.Result{}, err
	}
	return importer.HetznerK3s(data, opts)
}
