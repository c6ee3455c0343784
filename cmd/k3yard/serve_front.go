package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/service"
)

const defaultListen = "127.0.0.1:8080"

// frontOptions say how people reach k3yard.
type frontOptions struct{ listen, gatewayListen, gatewayURL string }

func (o *frontOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", defaultListen, "address of the dashboard and the API")
	flags.StringVar(&o.gatewayListen, "gateway-listen", "127.0.0.1:8443", "address of the Kubernetes gateway, which personal kubeconfigs use")
	flags.StringVar(&o.gatewayURL, "gateway-url", "", "where people reach the gateway, such as https://k3yard.example.com:8443 (default: its listener's address)")
}

type listeners struct {
	options            frontOptions
	dashboard, gateway net.Listener
}

type handlers struct {
	dashboard, gateway http.Handler
	secureGateway      func(net.Listener) net.Listener
}

func openFront(ctx context.Context, o frontOptions) (*listeners, error) {
	dashboard, err := listen(ctx, o.listen)
	if err != nil {
		return nil, err
	}
	gateway, err := listen(ctx, o.gatewayListen)
	if err != nil {
		return nil, errors.Join(about("--gateway-listen", err), dashboard.Close())
	}
	return &listeners{options: o, dashboard: dashboard, gateway: gateway}, nil
}

func (l *listeners) close() {
	_ = l.dashboard.Close()
	_ = l.gateway.Close()
}

// announce tells the service and the person who started k3yard where it is reached.
func (l *listeners) announce(ctx context.Context, svc *service.Service, out io.Writer) error {
	if err := svc.SetGatewayURL(gatewayURL(l.options.gatewayURL, l.gateway)); err != nil {
		return about("--gateway-url", err)
	}
	url := localURL(l.dashboard.Addr().String())
	unclaimed, err := svc.NeedsSetup(ctx)
	fmt.Fprintf(out, "k3yard is running at %s\n", url)
	if unclaimed && err == nil {
		fmt.Fprintf(out, "\nCreate the first admin with this link. It works once, and until k3yard restarts:\n\n  %s/setup?token=%s\n\n", url, svc.SetupToken())
	}
	return err
}

func (l *listeners) serve(ctx context.Context, h handlers) error {
	servers, ctx := errgroup.WithContext(ctx)
	servers.Go(func() error { return serveUntil(ctx, l.dashboard, h.dashboard) })
	servers.Go(func() error { return serveUntil(ctx, h.secureGateway(l.gateway), h.gateway) })
	return servers.Wait()
}
