// Package curl is a simulated machine's curl. Its whole internet is the
// sandbox's own handler, which it calls in-process, and the machine's own ports.
package curl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// mirrored maps the public addresses of k3s to the sandbox's mirror.
var mirrored = map[string]string{
	"https://get.k3s.io":                              "/mirror/k3s/install.sh",
	"https://update.k3s.io/v1-release/channels":       "/mirror/k3s/channels",
	"https://github.com/k3s-io/k3s/releases/download": "/mirror/k3s/releases",
}

// Client is one machine's view of the web.
type Client struct {
	BaseURL string
	Web     http.Handler
	// Dial connects from the machine.
	Dial func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// Internet says why the machine has no way out of its own network, if it has none.
	Internet func() error
	// Forbidden reports whether every host answers this machine with 403.
	Forbidden func() bool
	// Duration returns the simulated time that a download takes.
	Duration func(body []byte) time.Duration
}

// failure has curl's exit status.
type failure struct {
	status    int
	message   string
	transient bool
}

func (f failure) Error() string { return fmt.Sprintf("(%d) %s", f.status, f.message) }

// Run is the curl program.
func (c Client) Run(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("f|fail s|silent S|show-error L|location o|output= w|write-out= m|max-time= connect-timeout= "+
		"retry= retry-delay= retry-max-time= retry-all-errors retry-connrefused speed-limit= speed-time= proto= tlsv1.2 4|ipv4", 1)
	if err != nil {
		return err
	}
	retries, retriesErr := flags.Int("retry", 0)
	delay, delayErr := shell.Interval(flags.Value("retry-delay", "1"))
	if err := errors.Join(retriesErr, delayErr); err != nil || len(flags.Operands) > 1 {
		return p.Fail(2, "curl: expected one URL and proper numerical parameters")
	}
	for attempt := 0; ; attempt++ {
		var failed failure
		if err := c.transfer(ctx, p, flags); !errors.As(err, &failed) {
			return err
		}
		if !flags.Has("s") || flags.Has("S") {
			p.Warnf("curl: %v", failed)
		}
		if attempt == retries || (!failed.transient && !flags.Has("retry-all-errors")) {
			return shell.Exit(failed.status)
		}
		if err := p.Speed.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

func (c Client) transfer(ctx context.Context, p *shell.Process, flags shell.Flags) error {
	address := flags.Operands[0]
	if flags.Value("proto", "") == "=https" && !strings.HasPrefix(address, "https:") {
		return failure{status: 1, message: `Protocol "http" not supported or disabled in libcurl`}
	}
	reply, address, err := c.follow(ctx, address, flags.Has("L"))
	if err != nil {
		return err
	}
	if reply.Code >= http.StatusBadRequest && flags.Has("f") {
		transient := slices.Contains([]int{408, 429, 500, 502, 503, 504}, reply.Code)
		return failure{22, fmt.Sprintf("The requested URL returned error: %d", reply.Code), transient}
	}
	if err := p.Speed.Sleep(ctx, c.Duration(reply.Body.Bytes())); err != nil {
		return err
	}
	if output := flags.Value("o", "-"); output == "-" {
		_, err = io.Copy(p.Stdout, reply.Body)
	} else {
		err = p.Write(output, reply.Body.Bytes())
	}
	if err != nil {
		return failure{status: 23, message: "Failure writing output to destination: " + err.Error()}
	}
	variables := strings.NewReplacer("%{url_effective}", address, "%{http_code}", fmt.Sprint(reply.Code), `\n`, "\n")
	return p.Printf("%s", variables.Replace(flags.Value("w", "")))
}

func (c Client) follow(ctx context.Context, address string, redirects bool) (*httptest.ResponseRecorder, string, error) {
	if to, local := c.localPort(address); local {
		reply, err := c.askLocally(ctx, to, address)
		return reply, address, err
	}
	for range 50 {
		request, err := c.resolve(ctx, address)
		if err != nil {
			return nil, "", err
		}
		reply := httptest.NewRecorder()
		if c.Forbidden() {
			http.Error(reply, "Forbidden", http.StatusForbidden)
		} else {
			c.Web.ServeHTTP(reply, request)
		}
		next, err := request.URL.Parse(reply.Header().Get("Location"))
		if err != nil || !redirects || reply.Code/100 != 3 {
			return reply, address, nil //nolint:nilerr // without a usable Location, this reply is the last
		}
		address = next.String()
	}
	return nil, "", failure{status: 47, message: "Maximum (50) redirects followed"}
}

func (c Client) resolve(ctx context.Context, address string) (*http.Request, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, failure{status: 3, message: "URL rejected: Malformed input to a URL function"}
	}
	base := strings.TrimSuffix(c.BaseURL, "/")
	for public, path := range mirrored {
		if rest, ok := strings.CutPrefix(address+"/", public+"/"); ok {
			address = strings.TrimRight(base+path+"/"+rest, "/")
		}
	}
	if c.Web == nil || c.Internet() != nil || !strings.HasPrefix(address+"/", base+"/") {
		return nil, failure{status: 6, message: "Could not resolve host: " + parsed.Hostname(), transient: true}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.RequestURI = request.URL.RequestURI()
	return request, nil
}
