package gce

import (
	"context"
	"net/http"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"
	"golang.org/x/sync/singleflight"
	"google.golang.org/api/compute/v1"
)

// login adds an access token to each request. It gets another once that has expired or been refused.
type login struct {
	client *http.Client
	config jwt.Config

	mu     sync.Mutex
	tokens *sharedTokens
}

// sharedTokens has all who need a token wait for one request. The source alone takes
// no context, and would have each of them wait in turn for a service that is silent.
type sharedTokens struct {
	source oauth2.TokenSource
	asking singleflight.Group
}

func (t *sharedTokens) get(ctx context.Context) (*oauth2.Token, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-t.asking.DoChan("", func() (any, error) { return t.source.Token() }):
		token, _ := answer.Val.(*oauth2.Token)
		return token, answer.Err
	}
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func signedIn(client *http.Client, key Key, tokenURL string) *http.Client {
	l := &login{client: client, config: jwt.Config{
		Email: key.Email, PrivateKey: []byte(key.private), PrivateKeyID: key.id, Scopes: []string{compute.ComputeScope}, TokenURL: tokenURL,
	}}
	l.forget()
	return &http.Client{
		Transport: l, Timeout: client.Timeout,
		// The token would go along to wherever a redirect leads.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (l *login) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tokens = &sharedTokens{source: l.config.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, l.client))}
}

func (l *login) RoundTrip(request *http.Request) (*http.Response, error) {
	l.mu.Lock()
	tokens := l.tokens
	l.mu.Unlock()
	transport := oauth2.Transport{Source: tokenFunc(func() (*oauth2.Token, error) { return tokens.get(request.Context()) }), Base: l.client.Transport}
	response, err := transport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		l.forget()
	}
	return response, err
}
