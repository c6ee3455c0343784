// Package front is how people reach k3yard: its listeners, their certificates,
// and the proxies before them. Its errors name the flags of `k3yard serve`.
package front

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// Front holds the open listeners.
type Front struct {
	settings
	log *slog.Logger

	dashboard, gateway net.Listener
	// plain is nil without Options.HTTPListen.
	plain    net.Listener
	stateDir string
}

// Handlers answer on the listeners.
type Handlers struct {
	Dashboard, Gateway http.Handler
	// SecureGateway puts the gateway's own TLS on its listener.
	SecureGateway func(net.Listener) net.Listener
}

// Open checks the options and listens. The caller must Close the result.
func Open(ctx context.Context, o Options, dataDir string, log *slog.Logger) (*Front, error) {
	read, err := o.read()
	if err != nil {
		return nil, err
	}
	f := &Front{settings: read, log: log, stateDir: filepath.Join(dataDir, "acme")}
	if err := f.listen(ctx); err != nil {
		f.Close()
		return nil, err
	}
	f.warnOfDeadEnds()
	return f, nil
}

func (f *Front) listen(ctx context.Context) (err error) {
	if f.dashboard, err = Listen(ctx, f.Listen); err != nil {
		return about("--listen", err)
	}
	if f.gateway, err = Listen(ctx, f.GatewayListen); err != nil {
		return about("--gateway-listen", err)
	}
	if f.HTTPListen != "" {
		f.plain, err = Listen(ctx, f.HTTPListen)
	}
	return about("--http-listen", err)
}

// warnOfDeadEnds names the settings that work only if something else forwards connections.
func (f *Front) warnOfDeadEnds() {
	if f.public == (PublicURL{}) || f.public.loopback() {
		return
	}
	if f.ownTLS() && addressOf(f.dashboard).Addr().IsLoopback() {
		f.log.Warn("the dashboard listens on loopback only: set --listen, such as :443, unless a proxy forwards to it", "url", f.URL())
	}
	if f.Options.GatewayURL == "" && addressOf(f.gateway).Addr().IsLoopback() {
		f.log.Warn("the gateway listens on loopback only: set --gateway-listen, or --gateway-url if a proxy forwards to it", "url", f.GatewayURL())
	}
	if f.ACME.On && f.plain == nil && f.public.port != "" {
		f.log.Warn("a certificate authority checks a name on port 443 or 80 only: forward 443 to --listen, or set --http-listen", "url", f.URL())
	}
}

// Close stops listening.
func (f *Front) Close() {
	for _, listener := range []net.Listener{f.dashboard, f.gateway, f.plain} {
		if listener != nil {
			_ = listener.Close() // Serve may have closed it.
		}
	}
}

// PublicURL is the one given, as browsers write an origin, or empty.
func (f *Front) PublicURL() string { return f.public.String() }

// URL is where a browser finds the dashboard.
func (f *Front) URL() string {
	scheme := "http://"
	if f.ownTLS() {
		scheme = "https://"
	}
	return cmp.Or(f.PublicURL(), scheme+localAddress(f.dashboard.Addr().String()))
}

// GatewayURL is the address in kubeconfigs: the one given, or the gateway's port at the public name, or its listener's.
func (f *Front) GatewayURL() string {
	address := localAddress(f.gateway.Addr().String())
	if f.public.host != "" {
		address = net.JoinHostPort(f.public.host, strconv.Itoa(int(addressOf(f.gateway).Port())))
	}
	return cmp.Or(f.Options.GatewayURL, "https://"+address)
}

// Serve answers until the context ends or a listener fails.
func (f *Front) Serve(ctx context.Context, h Handlers) error {
	tasks, ctx := errgroup.WithContext(ctx)
	dashboard, plain := f.dashboard, redirectTo(f.public)
	switch {
	case f.ACME.On:
		managed := f.newManagedCertificate()
		dashboard, plain = tls.NewListener(dashboard, managed.tlsConfig()), managed.issuer.HTTPChallengeHandler(plain)
		tasks.Go(func() error { return managed.keep(ctx) })
	case f.files != nil:
		dashboard = tls.NewListener(dashboard, serverTLS(f.files.certificate))
		tasks.Go(func() error { f.files.watch(ctx, f.public.host, f.log); return nil })
	}
	tasks.Go(func() error { return ServeUntil(ctx, dashboard, f.proxies.identifyClients(h.Dashboard), f.log) })
	// A proxy passes the gateway's TLS through unread, so a forwarding header there is the client's own word.
	tasks.Go(func() error { return ServeUntil(ctx, h.SecureGateway(f.gateway), h.Gateway, f.log) })
	if f.plain != nil {
		tasks.Go(func() error { return ServeUntil(ctx, f.plain, plain, f.log) })
	}
	return tasks.Wait()
}

func serverTLS(certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}, GetCertificate: certificate}
}

func addressOf(listener net.Listener) netip.AddrPort {
	address, _ := netip.ParseAddrPort(listener.Addr().String()) // A TCP listener's always parses.
	return address
}
