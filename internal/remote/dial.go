package remote

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// Route is the way to an account's machines.
type Route struct {
	// Proxy is an HTTP CONNECT proxy, or nil to connect directly.
	Proxy *url.URL
	// TLS is used for a proxy with an https URL.
	TLS *tls.Config

	// bastions is nil outside a pool.
	bastions *turns
}

// Dial connects to an address of one of the account's machines or load balancers.
func (r Route) Dial(ctx context.Context, address string) (net.Conn, error) {
	if r.Proxy == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	conn, err := r.dialProxy(ctx)
	if err != nil {
		return nil, fmt.Errorf("reach the proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	tunnel, err := r.connect(conn, address)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return tunnel, nil
}

func (r Route) dialProxy(ctx context.Context) (net.Conn, error) {
	port := r.Proxy.Port()
	if port == "" {
		port = r.Proxy.Scheme
	}
	address := net.JoinHostPort(r.Proxy.Hostname(), port)
	if r.Proxy.Scheme == "https" {
		return (&tls.Dialer{Config: r.TLS}).DialContext(ctx, "tcp", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (r Route) connect(conn net.Conn, address string) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if err := request.Write(conn); err != nil {
		return nil, fmt.Errorf("ask the proxy for %s: %w", address, err)
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, fmt.Errorf("ask the proxy for %s: %w", address, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the proxy answered %s for %s", response.Status, address)
	}
	return &bufferedConn{Conn: conn, reader: reader}, nil
}

// bufferedConn keeps what arrived with the proxy's answer: an SSH server speaks first.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
