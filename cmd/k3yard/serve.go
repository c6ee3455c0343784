package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/cloud/providers"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/web"
	"github.com/k3yard/k3yard/web/api"
	"github.com/k3yard/k3yard/web/gateway"
)

const defaultListen = "127.0.0.1:8080"

type serveOptions struct {
	listen, gatewayListen string
	gatewayURL            string
	dataDir, keyFile      string
	sandbox               bool
	sandboxSpeed          float64
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the dashboard",
		Long:  "Run the dashboard.\n\nK3YARD_BOOTSTRAP_TOKEN (32 characters or more) becomes an admin's API token when the data folder is first created.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return serve(cmd.Context(), o, cmd.OutOrStdout(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", defaultListen, "address of the dashboard and the API")
	flags.StringVar(&o.gatewayListen, "gateway-listen", "127.0.0.1:8443", "address of the Kubernetes gateway, which personal kubeconfigs use")
	flags.StringVar(&o.gatewayURL, "gateway-url", "", "where people reach the gateway, such as https://k3yard.example.com:8443 (default: its listener's address)")
	flags.StringVar(&o.dataDir, "data-dir", "data", "folder that holds all of k3yard's data")
	flags.StringVar(&o.keyFile, "key-file", "", "file with the key that seals secrets (default "+store.DefaultKeyFile+" in the data folder)")
	flags.BoolVar(&o.sandbox, "sandbox", false, "add a simulated account for each provider")
	flags.Float64Var(&o.sandboxSpeed, "sandbox-speed", 5, "divides every delay of those accounts")
	return cmd
}

func serve(ctx context.Context, o serveOptions, out io.Writer, log *slog.Logger) error {
	bootstrapToken := strings.TrimSpace(os.Getenv("K3YARD_BOOTSTRAP_TOKEN"))
	if err := service.CheckBootstrapToken(bootstrapToken); err != nil {
		return fmt.Errorf("K3YARD_BOOTSTRAP_TOKEN: %w", err)
	}
	db, err := store.Open(o.dataDir, o.keyFile)
	if err != nil {
		return err
	}
	defer db.Close()
	listener, err := listen(ctx, o.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	gatewayListener, err := listen(ctx, o.gatewayListen)
	if err != nil {
		return fmt.Errorf("--gateway-listen: %w", err)
	}
	defer gatewayListener.Close()
	if o.sandbox {
		stop, err := startOwnSandbox(ctx, db, filepath.Join(o.dataDir, "sandbox"), o.sandboxSpeed)
		if err != nil {
			return err
		}
		defer stop()
	}

	broker := &events.Broker{}
	connect := providers.Connector(db)
	eng, err := engine.Start(db, broker, connect, log)
	if err != nil {
		return err
	}
	defer eng.Close()
	svc := service.New(db, eng, broker, connect, log)
	if err := svc.Bootstrap(bootstrapToken); err != nil {
		return err
	}
	if err := svc.SetGatewayURL(gatewayURL(o.gatewayURL, gatewayListener)); err != nil {
		return fmt.Errorf("--gateway-url: %w", err)
	}
	if err := greet(ctx, out, svc, localURL(listener.Addr().String())); err != nil {
		return err
	}
	ctx, stopChores := context.WithCancel(ctx)
	var chores sync.WaitGroup
	chores.Go(func() { svc.Run(ctx) })
	defer chores.Wait()
	defer stopChores()

	dashboard := web.New(svc, web.Options{API: api.New(svc, log), Log: log})
	kubeGateway := gateway.New(svc, log)
	servers, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, dashboard.EndStreams)
	context.AfterFunc(ctx, kubeGateway.EndStreams)
	servers.Go(func() error { return serveUntil(ctx, listener, dashboard) })
	servers.Go(func() error { return serveUntil(ctx, kubeGateway.Secure(gatewayListener), kubeGateway) })
	return servers.Wait()
}

func greet(ctx context.Context, out io.Writer, svc *service.Service, url string) error {
	unclaimed, err := svc.NeedsSetup(ctx)
	fmt.Fprintf(out, "k3yard is running at %s\n", url)
	if unclaimed && err == nil {
		fmt.Fprintf(out, "\nCreate the first admin with this link. It works once, and until k3yard restarts:\n\n  %s/setup?token=%s\n\n", url, svc.SetupToken())
	}
	return err
}
