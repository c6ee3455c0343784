package main

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/backup"
	"github.com/k3yard/k3yard/internal/store"
)

type restoreOptions struct {
	dataDir, keyFile string
	s3               backup.S3Access
}

func restoreCommand() *cobra.Command {
	var o restoreOptions
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup of k3yard into a new data folder",
		Long: "Restore a backup of k3yard itself into a folder that holds no data. FILE is a path, s3://bucket/key, or - for standard input.\n\n" +
			"It takes the sealing key that the backup was made with. The restored k3yard starts paused, until an admin has reviewed it.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.restore(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.dataDir, "data-dir", "data", "folder to restore into")
	flags.StringVar(&o.keyFile, "key-file", "", "file with the sealing key (default "+store.DefaultKeyFile+" in the data folder)")
	flags.StringVar(&o.s3.Endpoint, "s3-endpoint", "", "address of the S3 service, without the bucket")
	flags.StringVar(&o.s3.Region, "s3-region", "", "region of the bucket (default: asked of the service)")
	flags.StringVar(&o.s3.AccessKey, "s3-access-key", "", "access key for the bucket")
	flags.StringVar(&o.s3.SecretKey, "s3-secret-key", "", "secret key; prefer K3YARD_S3_SECRET_KEY, since other users can see a command line")
	flags.StringVar(&o.s3.CAFile, "s3-ca-file", "", "PEM certificates to trust for the S3 service, besides the system's")
	return cmd
}

func (o restoreOptions) restore(ctx context.Context, from string, source io.Reader, out io.Writer) error {
	if from != "-" {
		opened, err := backup.OpenSource(ctx, from, o.s3)
		if err != nil {
			return err
		}
		defer opened.Close()
		source = opened
	}
	manifest, err := backup.Restore(ctx, source, o.keyFile, o.dataDir)
	if err != nil {
		return err
	}
	serve := "k3yard serve --data-dir " + pastable(o.dataDir)
	if o.keyFile != "" {
		serve += " --key-file " + pastable(o.keyFile)
	}
	_, err = fmt.Fprintf(out, `Restored the backup of %s into %s.

Make sure that the old k3yard is stopped for good. Then start this one, with your usual flags:

  %s

It starts paused: it changes no cluster, and sign-ins and API tokens are suspended.
It prints a link at which an admin reviews what has changed since the backup, and resumes each cluster.
`, manifest.TakenAt.Format("2 Jan 2006, 15:04:05 MST"), o.dataDir, serve)
	return err
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// pastable quotes a path that a shell would take apart.
func pastable(path string) string {
	if plainPath.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
