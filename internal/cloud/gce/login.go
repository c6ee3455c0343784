package gce

import (
	"context"
	"net/http"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"
	"google.golang.org/api/compute/v1"
)

// login adds an access token to each request. It gets another once that has expired or been refused.
type login struct {
	client *http.Client
	config jwt.Config

	mu     sync.Mutex
	tokens oauth2.TokenSource
}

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
	l.tokens = l.config.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, l.client))
}

func (l *login) RoundTrip(request *http.Request) (*http.Response, error) {
	l.mu.Lock()
	transport := oauth2.Transport{Source: l.tokens, Base: l.client.Transport}
	l.mu.Unlock()
	response, err := transport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		l.forget()
	}
	return response, err
}
