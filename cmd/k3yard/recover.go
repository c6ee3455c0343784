package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/front"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
)

type recoverOptions struct{ dataDir, keyFile, url, publicURL string }

func recoverCommand() *cobra.Command {
	var o recoverOptions
	cmd := &cobra.Command{
		Use:   "recover EMAIL",
		Short: "Print a link that lets a locked-out admin back in",
		Long: "Print a one-time link that sets an admin's password, enables them and signs them in.\n\n" +
			"This opens the data folder, so stop k3yard serve first. Clusters keep running meanwhile.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return recoverAdmin(o, args[0], cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.dataDir, "data-dir", "data", "folder that holds all of k3yard's data")
	flags.StringVar(&o.keyFile, "key-file", "", "file with the key that seals secrets (default "+store.DefaultKeyFile+" in the data folder)")
	flags.StringVar(&o.url, "url", "", "where a browser reaches the dashboard (default: --public-url, or "+front.LocalURL(defaultListen)+")")
	flags.StringVar(&o.publicURL, "public-url", "", "the dashboard's public URL, as for k3yard serve")
	return cmd
}

func recoverAdmin(o recoverOptions, email string, out io.Writer) error {
	public, err := front.ParsePublicURL(o.publicURL)
	if err != nil {
		return about("--public-url", err)
	}
	address := cmp.Or(strings.TrimRight(o.url, "/"), public.String(), front.LocalURL(defaultListen))
	if !store.Exists(o.dataDir) {
		return fmt.Errorf("%s holds no data of k3yard's: name the folder with --data-dir", o.dataDir)
	}
	db, err := store.Open(o.dataDir, o.keyFile)
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("%w %s: stop it, run this again, and then start it", store.ErrLocked, o.dataDir)
	} else if err != nil {
		return err
	}
	defer db.Close()
	link, err := service.Recover(db, email)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Start k3yard again, and open this link to set the password of %s. It works once, and until %s:\n\n  %s%s\n\n",
		link.Email, link.Expires.Format("15:04 MST"), address, link.Path())
	return err
}
