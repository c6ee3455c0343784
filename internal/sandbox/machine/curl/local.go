package curl

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
)

// localPort recognises a plain HTTP address on the machine's own loopback.
func (c Client) localPort(address string) (netip.AddrPort, bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" || strings.HasPrefix(address+"/", strings.TrimSuffix(c.BaseURL, "/")+"/") {
		return netip.AddrPort{}, false
	}
	to, err := netip.ParseAddrPort(strings.Replace(parsed.Host, "localhost", network.Loopback.String(), 1))
	return to, err == nil && to.Addr() == network.Loopback
}

func (c Client) askLocally(ctx context.Context, to netip.AddrPort, address string) (*httptest.ResponseRecorder, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return c.Dial(ctx, to) },
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, failure{status: 7, message: fmt.Sprintf("Failed to connect to %s port %d: Couldn't connect to server", to.Addr(), to.Port())}
	}
	defer response.Body.Close()
	reply := httptest.NewRecorder()
	reply.WriteHeader(response.StatusCode)
	_, err = io.Copy(reply, response.Body)
	return reply, err
}
