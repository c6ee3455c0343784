package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/cloud/providers"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/front"
	"github.com/k3yard/k3yard/internal/logging"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/web"
	"github.com/k3yard/k3yard/web/api"
	"github.com/k3yard/k3yard/web/gateway"
)

type serveOptions struct {
	dataDir, keyFile string
	bootstrapToken   string
	metricsToken     string
	log              logOptions

	front front.Options

	sandbox      bool
	sandboxSpeed float64
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the dashboard",
		Long: "Run the dashboard.\n\nK3YARD_BOOTSTRAP_TOKEN (32 characters or more) becomes an admin's API token when the data folder is first created.\n" +
			"K3YARD_METRICS_TOKEN (32 characters or more) is a bearer token that reads /metrics and nothing else.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.bootstrapToken = strings.TrimSpace(os.Getenv("K3YARD_BOOTSTRAP_TOKEN"))
			o.metricsToken = strings.TrimSpace(os.Getenv("K3YARD_METRICS_TOKEN"))
			if err := o.check(); err != nil {
				return err
			}
			limitHeapSlack()
			return o.log.run(cmd.ErrOrStderr(), func(log *slog.Logger) error {
				return untilStopped(cmd.Context(), log, func() error { return serve(cmd.Context(), o, cmd.OutOrStdout(), log) })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.dataDir, "data-dir", "data", "folder that holds all of k3yard's data")
	flags.StringVar(&o.keyFile, "key-file", "", "file with the key that seals secrets (default "+store.DefaultKeyFile+" in the data folder)")
	flags.BoolVar(&o.sandbox, "sandbox", false, "add a simulated account for each provider")
	flags.Float64Var(&o.sandboxSpeed, "sandbox-speed", 5, "divides every delay of those accounts")
	addFrontFlags(flags, &o.front)
	o.log.addFlags(flags)
	return cmd
}

// check finds what is wrong with the options before anything is opened.
func (o *serveOptions) check() error {
	return errors.Join(
		about("K3YARD_BOOTSTRAP_TOKEN", service.CheckBootstrapToken(o.bootstrapToken)),
		o.front.Check(),
		about("--gateway-url", service.CheckGatewayURL(o.front.GatewayURL)),
		about("K3YARD_METRICS_TOKEN", service.CheckMetricsToken(o.metricsToken)),
		o.log.check(),
	)
}

// about names the flag or variable that an error, if there is one, is about.
func about(setting string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", setting, err)
}

func serve(ctx context.Context, o serveOptions, out io.Writer, log *slog.Logger) error {
	db, err := store.Open(o.dataDir, o.keyFile)
	if err != nil {
		return err
	}
	defer db.Close()
	doors, err := front.Open(ctx, o.front, o.dataDir, log)
	if err != nil {
		return err
	}
	defer doors.Close()
	if o.sandbox {
		stop, err := startOwnSandbox(ctx, db, filepath.Join(o.dataDir, "sandbox"), o.sandboxSpeed)
		if err != nil {
			return err
		}
		defer stop()
	}

	broker := &events.Broker{}
	connect := providers.Connector(db)
	eng := engine.New(db, broker, connect, log)
	defer eng.Close()
	context.AfterFunc(ctx, eng.Stop)
	svc := service.New(db, eng, broker, connect, log)
	svc.SetMetricsToken(o.metricsToken)
	if err := svc.Bootstrap(o.bootstrapToken); err != nil {
		return err
	}
	if err := announce(ctx, doors, svc, out); err != nil {
		return err
	}

	dashboard := web.New(svc, web.Options{
		API: api.New(svc, log),
		Log: log,
	})
	kubeGateway := gateway.New(svc, log)
	// This comes late, since each write above would wait behind the first pass of every cluster.
	if err := eng.Resume(); err != nil {
		return err
	}

	ctx, stopChores := context.WithCancel(ctx)
	var chores sync.WaitGroup
	defer chores.Wait()
	defer stopChores()
	chores.Go(func() { svc.Run(ctx) })

	context.AfterFunc(ctx, dashboard.EndStreams)
	context.AfterFunc(ctx, kubeGateway.EndStreams)
	return doors.Serve(ctx, front.Handlers{
		Dashboard:     logging.Requests(log, "dashboard", dashboard),
		Gateway:       logging.Requests(log, "gateway", kubeGateway),
		SecureGateway: kubeGateway.Secure,
	})
}
