package idp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// ErrRefused says that the provider answered, and no longer stands behind a grant.
var ErrRefused = errors.New("the provider refused the grant")

// web follows no redirect, which could carry the client's secret elsewhere.
var web = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client asks one provider. Its errors hold no token, code or secret.
type Client struct {
	provider    *oidc.Provider
	config      oauth2.Config
	groupsClaim string
	offered     []string
}

// Private reports whether what is sent to the address is safe from listeners.
func Private(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || ip.IsLoopback())
}

// Discover reads the provider's description of itself.
func Discover(ctx context.Context, settings *Settings) (*Client, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, web), settings.Issuer)
	if err != nil {
		return nil, err
	}
	var about struct {
		Keys        string   `json:"jwks_uri"`
		Scopes      []string `json:"scopes_supported"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
	if err := provider.Claims(&about); err != nil {
		return nil, err
	}
	endpoint, userInfo := provider.Endpoint(), provider.UserInfoEndpoint()
	if !Private(endpoint.AuthURL) || !Private(endpoint.TokenURL) || !Private(about.Keys) || userInfo != "" && !Private(userInfo) {
		return nil, errors.New("one of its endpoints is missing, or does not use HTTPS")
	}
	// Left to guess, the library repeats a refused request in the other style, and that hides the reason.
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if len(about.AuthMethods) > 0 && !slices.Contains(about.AuthMethods, "client_secret_basic") {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &Client{provider: provider, groupsClaim: settings.GroupsClaim, offered: about.Scopes, config: oauth2.Config{
		ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, Endpoint: endpoint,
		RedirectURL: settings.RedirectURL(), Scopes: settings.Scopes,
	}}, nil
}

// UsualScopes are the scopes that k3yard needs, and those it can use that the provider offers.
func (c *Client) UsualScopes() []string {
	scopes := []string{oidc.ScopeOpenID, "email"}
	for _, scope := range []string{"profile", "groups", oidc.ScopeOfflineAccess} {
		if slices.Contains(c.offered, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// Challenge holds the secrets of one sign-in.
type Challenge struct{ State, Nonce, Verifier string }

// NewChallenge returns fresh secrets.
func NewChallenge() Challenge {
	return Challenge{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

// SignInURL is the provider's page to send the browser to.
func (c *Client) SignInURL(challenge Challenge) string {
	options := []oauth2.AuthCodeOption{oidc.Nonce(challenge.Nonce), oauth2.S256ChallengeOption(challenge.Verifier)}
	if slices.Contains(c.config.Scopes, oidc.ScopeOfflineAccess) {
		// The standard has a provider ignore that scope unless consent is asked for.
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	return c.config.AuthCodeURL(challenge.State, options...)
}

// Exchange trades the code that the browser brought for the provider's word.
func (c *Client) Exchange(ctx context.Context, code string, challenge Challenge) (Word, error) {
	ctx = oidc.ClientContext(ctx, web)
	token, err := c.config.Exchange(ctx, code, oauth2.VerifierOption(challenge.Verifier))
	if err != nil {
		return Word{}, tokenError(err)
	}
	id, err := c.idToken(ctx, token)
	switch {
	case err != nil:
		return Word{}, err
	case id == nil || id.Subject == "":
		return Word{}, errors.New("the provider sent no ID token that names someone")
	case id.Nonce != challenge.Nonce:
		return Word{}, errors.New("the ID token has the nonce of another sign-in")
	}
	return c.word(ctx, token, id, id.Subject)
}

// Refresh asks again about a subject. A provider may spend the refresh token
// and then fail, so one that is returned with an error must be kept too.
func (c *Client) Refresh(ctx context.Context, subject, refreshToken string) (Word, error) {
	ctx = oidc.ClientContext(ctx, web)
	token, err := c.config.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	if err != nil {
		return Word{}, tokenError(err)
	}
	id, err := c.idToken(ctx, token)
	if err != nil {
		return Word{Grant: Grant{RefreshToken: token.RefreshToken}}, err
	}
	return c.word(ctx, token, id, subject)
}

// idToken is nil if the answer has none.
func (c *Client) idToken(ctx context.Context, token *oauth2.Token) (*oidc.IDToken, error) {
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return nil, nil
	}
	return c.provider.Verifier(&oidc.Config{ClientID: c.config.ClientID}).Verify(ctx, raw)
}

// tokenError leaves out the answer's text, which may repeat what was sent.
func tokenError(err error) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	status := answer.Response.StatusCode
	// Some providers call a refresh token that they have dropped an invalid request.
	if status < http.StatusInternalServerError && slices.Contains([]string{"invalid_grant", "access_denied", "invalid_request"}, answer.ErrorCode) {
		return fmt.Errorf("%w (%s)", ErrRefused, answer.ErrorCode)
	}
	return fmt.Errorf("the provider answered %d %.40q", status, answer.ErrorCode)
}
