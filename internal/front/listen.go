package front

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const shutdownGrace = 5 * time.Second

// Listen opens a TCP address.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("cannot %w: on Linux, a port below 1024 needs the capability CAP_NET_BIND_SERVICE", err)
	case err != nil:
		return nil, fmt.Errorf("cannot %w", err)
	}
	return listener, nil
}

// LocalURL is how a browser on the same machine reaches a listener that speaks plain HTTP.
func LocalURL(address string) string { return "http://" + localAddress(address) }

func localAddress(address string) string {
	if host, port, err := net.SplitHostPort(address); err == nil && everywhere(host) {
		return "127.0.0.1:" + port
	}
	return address
}

// ServeUntil serves until the context ends, and then lets requests finish for a moment.
func ServeUntil(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: log.New(serverLog{logger}, "", 0),
	}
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

// serverLog gives levels to the lines of net/http.
type serverLog struct{ log *slog.Logger }

func (s serverLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelWarn
	switch {
	case strings.HasPrefix(text, "http: TLS handshake error"): // Any port scan causes these.
		level = slog.LevelDebug
	case strings.Contains(text, "panic serving"):
		level = slog.LevelError
	}
	s.log.Log(context.Background(), level, "a connection failed", "error", text)
	return len(line), nil
}
