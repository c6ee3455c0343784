// Package client calls k3yard's JSON API. Its package console holds what the command line makes of the answers.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/pki"
)

const (
	apiPrefix = "/api/v1"
	// callTimeout leaves room for a preview that waits on a slow cloud.
	callTimeout    = 2 * time.Minute
	maxAnswerBytes = 64 << 20
)

// Options say which k3yard to call, and as whom.
type Options struct {
	URL   string
	Token string
	// CAFile holds PEM certificates that are trusted besides the system's.
	CAFile string
}

// Client calls one k3yard.
type Client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// New checks the options. It makes no call.
func New(options Options) (*Client, error) {
	base, err := parseBase(options.URL)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(options.Token)
	if token == "" {
		return nil, errors.New("set K3YARD_TOKEN to an API token, which you can make under Your profile in the dashboard")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("K3YARD_TOKEN holds a space or another character that no token has")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if options.CAFile != "" {
		roots, err := readRoots(options.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	// Following a redirect could hand the token to another host, or turn a change into a GET that succeeds.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: token, http: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

func parseBase(text string) (*url.URL, error) {
	// The text is not repeated, since it may hold a password or be the token by mistake.
	base, err := url.Parse(strings.TrimSpace(text))
	if err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("set K3YARD_URL to the dashboard's address, such as https://k3yard.example.com")
	}
	if base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("K3YARD_URL takes no user, password, query or fragment")
	}
	base.Path, base.RawPath = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), apiPrefix), ""
	return base, nil
}

func readRoots(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(filepath.Clean(file))
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	roots, found := pki.SystemRootsWith(pem)
	if !found {
		return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", file)
	}
	return roots, nil
}

// URL is the dashboard's address, without a slash at its end.
func (c *Client) URL() string { return c.base.String() }

// Exposed reports whether the token leaves this machine unencrypted.
func (c *Client) Exposed() bool {
	host := strings.ToLower(c.base.Hostname())
	address, _ := netip.ParseAddr(host)
	return c.base.Scheme == "http" && host != "localhost" && !address.IsLoopback()
}

// Request is one call.
type Request struct {
	Method string
	// Path is below /api/v1, with its parts escaped.
	Path   string
	Query  url.Values
	Header http.Header
	// Body is sent as JSON, or as it is if it is a []byte.
	Body any
}

// Do makes a call, and decodes the answer unless into is nil. It fails as Open does.
func (c *Client) Do(ctx context.Context, request Request, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := c.Open(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return c.unreachable(err)
	}
	// A sign-in page in front of k3yard answers 200 to anything.
	if (into == nil && len(data) > 0 && !json.Valid(data)) || (into != nil && json.Unmarshal(data, into) != nil) {
		return fmt.Errorf("the answer from %s is not one of k3yard's API: check K3YARD_URL", c.URL())
	}
	return nil
}

// Open makes a call whose answer the caller reads and closes. Any status but
// 2xx is a *Refusal, and no answer at all an *UnreachableError.
func (c *Client) Open(ctx context.Context, request Request) (*http.Response, error) {
	address := c.URL() + apiPrefix + request.Path
	if len(request.Query) > 0 {
		address += "?" + request.Query.Encode()
	}
	body, raw := request.Body.([]byte)
	if !raw && request.Body != nil {
		var err error
		if body, err = json.Marshal(request.Body); err != nil {
			return nil, err
		}
	}
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if len(body) > 0 {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(outgoing.Header, request.Header)
	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	outgoing.Header.Set("User-Agent", "k3yard")
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return response, nil
}
