package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

func validateCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a cluster spec offline, and print it with its defaults",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := validate(file, cmd.InOrStdin())
			if problems, ok := errors.AsType[cluster.Problems](err); ok {
				fmt.Fprintln(cmd.ErrOrStderr(), problems)
				return errReported
			} else if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "the spec, as YAML or JSON; - reads standard input")
	_ = cmd.MarkFlagRequired("file")
	return cmd
}

func validate(file string, input io.Reader) ([]byte, error) {
	if file != "-" {
		opened, err := os.Open(filepath.Clean(file))
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		input = opened
	}
	data, err := io.ReadAll(io.LimitReader(input, cluster.MaxSpecBytes+1))
	if err != nil {
		return nil, err
	}
	doc, err := cluster.Parse(data)
	if err != nil {
		return nil, err
	}
	spec, problems := service.CheckOffline(&doc)
	if len(problems) > 0 {
		return nil, problems
	}
	return spec.YAML()
}
