package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

const shutdownGrace = 5 * time.Second

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot %w", err)
	}
	return listener, nil
}

// localURL is how a browser on the same machine reaches a listener.
func localURL(address string) string {
	if parsed, err := netip.ParseAddrPort(address); err == nil && parsed.Addr().IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", parsed.Port())
	}
	if host, port, err := net.SplitHostPort(address); err == nil && host == "" {
		return "http://127.0.0.1:" + port
	}
	return "http://" + address
}

// gatewayURL is the address in kubeconfigs: the one given, or else the listener's.
func gatewayURL(given string, listener net.Listener) string {
	return cmp.Or(given, "https"+strings.TrimPrefix(localURL(listener.Addr().String()), "http"))
}

// serveUntil serves until the context ends, and then lets requests finish for a moment.
func serveUntil(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
