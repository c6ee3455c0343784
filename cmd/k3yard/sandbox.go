package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/k3yard/k3yard/internal/front"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/sandbox"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/storage"
	"github.com/k3yard/k3yard/internal/store"
)

func sandboxCommand() *cobra.Command {
	var (
		address string
		config  sandbox.Config
	)
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run the simulated clouds alone",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := front.Listen(cmd.Context(), address)
			if err != nil {
				return err
			}
			defer listener.Close()
			box, base, err := newSandbox(listener, config)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The sandbox is running. Each 64-character token is its own project on Hetzner.\n\n"+
				"  endpoint  %[1]s/v1\n  proxy     %[1]s\n  mirror    %[1]s/mirror\n  hosts     %[1]s/_sandbox/hosts\n"+
				"  Azure     POST %[1]s/_sandbox/accounts/azure/NAME\n  GCE       POST %[1]s/_sandbox/accounts/gce/NAME\n"+
				"  S3        %[1]s, bucket %[2]s, access key %[3]s, secret key %[4]s\n", base, s3.Bucket, s3.AccessKey, s3.SecretKey)
			return serveSandbox(cmd.Context(), listener, box)
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:9090", "address of its API, proxy and mirror")
	cmd.Flags().Float64Var(&config.Speed, "speed", 1, "divides every simulated delay")
	cmd.Flags().StringVar(&config.StateDir, "state-dir", "", "folder that keeps its state across restarts (default none)")
	return cmd
}

func newSandbox(listener net.Listener, config sandbox.Config) (*sandbox.Sandbox, string, error) {
	if !(config.Speed > 0) {
		return nil, "", errors.New("the sandbox's speed must be more than 0")
	}
	config.BaseURL = front.LocalURL(listener.Addr().String())
	config.StandingHosts = true
	box, err := sandbox.New(config)
	return box, config.BaseURL, err
}

// serveSandbox closes the sandbox as the shutdown begins, which ends the replies that a fault holds back.
func serveSandbox(ctx context.Context, listener net.Listener, box *sandbox.Sandbox) error {
	closeBox := sync.OnceValue(box.Close)
	defer context.AfterFunc(ctx, func() { _ = closeBox() })()
	return errors.Join(front.ServeUntil(ctx, box.AlsoTLS(listener), box, slog.Default()), closeBox())
}

// startOwnSandbox runs the sandbox inside the dashboard's process. It takes the
// port that it had before if it can, because kubeconfigs and machines name it.
func startOwnSandbox(ctx context.Context, db *store.Store, dir string, speed float64) (stop func(), err error) {
	var listener net.Listener
	if account, err := db.Account(service.SandboxAccount); err == nil && account.Simulated {
		listener, _ = front.Listen(ctx, strings.TrimPrefix(account.Proxy, "http://"))
	}
	if listener == nil {
		if listener, err = front.Listen(ctx, "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	box, base, err := newSandbox(listener, sandbox.Config{Speed: speed, StateDir: dir})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	// It must outlive the engine, which may still have an order on its way.
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = serveSandbox(serving, listener, box)
	}()
	stop = func() { cancel(); <-stopped }
	bucket := service.NewStorage{Endpoint: base, Region: s3.Region, Bucket: s3.Bucket, Keys: storage.Keys{AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}}
	err = errors.Join(service.EnsureSandbox(db, base), service.EnsureSandboxStorage(db, bucket), service.EnsureSandboxHosts(db, base, standingHosts(box)))
	for _, cloud := range box.StandIns() {
		err = errors.Join(err, ensureStandIn(db, box, cloud.Site.Name))
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func ensureStandIn(db *store.Store, box *sandbox.Sandbox, site string) error {
	a, _, err := box.Account(site, service.SandboxAccount)
	if err != nil {
		return err
	}
	return service.EnsureSandboxCloud(db, service.NewAccount{
		Provider: a.Provider, Token: a.Token, Tenant: a.Tenant, Subscription: a.Subscription, ClientID: a.ClientID, Project: a.Project, Regions: a.Regions,
		Endpoint: a.Endpoint, LoginEndpoint: a.LoginEndpoint, PricesEndpoint: a.PricesEndpoint, CA: a.CA, Proxy: a.Proxy, Mirror: a.Mirror,
	})
}

// standingHosts leaves the host keys out, so that a newcomer confirms the fingerprints.
func standingHosts(box *sandbox.Sandbox) []inventory.Entry {
	var entries []inventory.Entry
	for _, h := range box.StandingHosts() {
		entry := inventory.Entry{
			Name: h.Name, Address: h.Address.String(), Port: strconv.Itoa(int(h.Port)), User: h.User, BastionOnly: h.Name == sandbox.StandingBastion,
			Credentials: inventory.Credentials{PrivateKey: h.PrivateKey, Certificate: h.Certificate, Password: h.Password},
		}
		if h.Hidden {
			entry.Bastion = sandbox.StandingBastion
		}
		entries = append(entries, entry)
	}
	return entries
}
