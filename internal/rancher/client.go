// Package rancher is a client of the few calls of Rancher's API that set a server up and import a cluster.
// It always verifies TLS, follows no redirect, and sends nothing to another address than the one that it was given.
package rancher

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	requestTimeout = 30 * time.Second
	maxReplyBytes  = 16 << 20
	maxQuoted      = 200
	serverURLPath  = "/v3/settings/server-url"
)

// What repeating a call does not change.
var (
	ErrSignIn    = errors.New("the credentials are refused")
	ErrForbidden = errors.New("the user lacks the right")
	ErrUntrusted = errors.New("its certificate is not trusted")
	ErrRedirect  = errors.New("it answers with a redirect, which k3yard does not follow")
	ErrNameTaken = errors.New("another cluster there has that name")
	ErrNotFound  = errors.New("it is not there")
)

// Server says where a Rancher is, and how to recognise it.
type Server struct {
	// URL is an https address without a path.
	URL string
	// Roots are nil for the system's.
	Roots *x509.CertPool
	// Dial is nil to look the name up, or to go through the environment's proxy.
	Dial func(context.Context) (net.Conn, error)
}

// Client calls one Rancher as one user.
type Client struct {
	base, token string
	// session says that the token came from SignIn.
	session bool
	http    *http.Client
}

// WithToken makes a client for an API token.
func WithToken(server Server, token string) (*Client, error) {
	if !strings.HasPrefix(server.URL, "https://") {
		return nil, errors.New("the address does not begin with https")
	}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%w: a token is one word, such as token-abcde:secret", ErrSignIn)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: server.Roots}}
	if server.Dial != nil {
		transport.Proxy, transport.DialContext = nil, func(ctx context.Context, _, _ string) (net.Conn, error) { return server.Dial(ctx) }
	}
	return &Client{base: server.URL, token: token, http: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// SignIn makes a client for a local user. Close signs it out.
func SignIn(ctx context.Context, server Server, user, password string) (*Client, error) {
	c, err := WithToken(server, "")
	if err != nil {
		return nil, err
	}
	login := struct {
		Type        string `json:"type"`
		Username    string `json:"username"`
		Password    string `json:"password"`
		Description string `json:"description"`
	}{"localProvider", user, password, "k3yard"}
	var session struct{ Token string }
	if err = c.call(ctx, http.MethodPost, "/v1-public/login", login, &session); err == nil && session.Token == "" {
		err = errors.New("the answer holds no token")
	}
	if err != nil {
		c.Close(ctx)
		return nil, fmt.Errorf("sign in: %w", err)
	}
	c.token, c.session = session.Token, true
	return c, nil
}

// Close ends a session even if ctx has ended. One that cannot be ended expires by itself.
func (c *Client) Close(ctx context.Context) {
	if c.session {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = c.call(ctx, http.MethodPost, "/v1/logout", struct{}{}, nil)
	}
	c.http.CloseIdleConnections()
}

type setting struct {
	Value string `json:"value"`
}

// ServerURL is where Rancher tells agents to connect. It is empty until someone has set it.
func (c *Client) ServerURL(ctx context.Context) (string, error) {
	var current setting
	if err := c.call(ctx, http.MethodGet, serverURLPath, nil, &current); err != nil {
		return "", fmt.Errorf("read the server URL: %w", err)
	}
	return strings.TrimSuffix(current.Value, "/"), nil
}

// SetServerURL makes the client's own address the server URL.
func (c *Client) SetServerURL(ctx context.Context) error {
	if current, err := c.ServerURL(ctx); err != nil || current == c.base {
		return err
	}
	if err := c.call(ctx, http.MethodPut, serverURLPath, setting{c.base}, nil); err != nil {
		return fmt.Errorf("set the server URL: %w", err)
	}
	return nil
}

// call takes nil for a request or a reply that has no body.
func (c *Client) call(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	reply, err := c.send(ctx, method, path, body)
	if err == nil && out != nil && json.Unmarshal(reply, out) != nil {
		return errors.New("the answer is not that of Rancher's API")
	}
	return err
}

// send keeps the path out of its errors, since a manifest's is a secret.
func (c *Client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil || !strings.HasPrefix(path, "/") {
		return nil, errors.New("the answer holds a link that cannot be read")
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("%w: %w", ErrUntrusted, untrusted.Err)
	} else if withPath, ok := errors.AsType[*url.Error](err); ok {
		return nil, withPath.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(reply) > maxReplyBytes:
		return nil, fmt.Errorf("the answer has more than %d bytes", maxReplyBytes)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, c.refusal(response.StatusCode, reply)
	}
	return reply, nil
}

// refusal believes only Rancher that something is absent: an ingress without a route answers 404 too.
func (c *Client) refusal(status int, reply []byte) error {
	var said struct{ Type, Code, Message string }
	ofRancher := json.Unmarshal(reply, &said) == nil && said.Type == "error"
	switch {
	case status < http.StatusBadRequest:
		return ErrRedirect
	case status == http.StatusUnauthorized:
		return ErrSignIn
	case !ofRancher:
		return fmt.Errorf("the answer is %d %s", status, http.StatusText(status))
	case status == http.StatusForbidden:
		return ErrForbidden
	case status == http.StatusNotFound:
		return ErrNotFound
	case said.Code == "NotUnique":
		return ErrNameTaken
	}
	return fmt.Errorf("the answer is %d %s", status, c.quote(said.Code+" "+said.Message))
}

// quote makes Rancher's words fit for a log.
func (c *Client) quote(text string) string {
	if _, secret, _ := strings.Cut(c.token, ":"); secret != "" {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return fmt.Sprintf("%.*s", maxQuoted, strings.Join(words, " "))
}
