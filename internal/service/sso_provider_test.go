package service

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

const ssoClientID, ssoClientSecret = "k3yard", "the client's secret"

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // The size is valid.
	return key
})

type claimSet = map[string]any

// issuer is an identity provider that can misbehave, which a real one will not do on demand.
// Its codes and refresh tokens work once.
type issuer struct {
	URL string

	mu     sync.Mutex
	people map[string]claimSet // by subject
	// grants are by code or refresh token. A code's holds the query that asked for it.
	grants map[string]url.Values
	down   bool
}

func startIssuer(t *testing.T) *issuer {
	t.Helper()
	p := &issuer{people: map[string]claimSet{}, grants: map[string]url.Values{}}
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: signingKey().Public(), KeyID: "only", Algorithm: oidc.RS256}}}
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("POST /token", p.token)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p.URL = server.URL
	discovery.SetIssuer(p.URL)
	return p
}

func (p *issuer) alter(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// knows gives a person a verified address and groups. The claims override those of their ID tokens.
func (p *issuer) knows(subject string, groups string, overrides claimSet) {
	claims := claimSet{"email": subject + "@example.com", "email_verified": true, "groups": strings.Fields(groups)}
	maps.Copy(claims, overrides)
	p.alter(func() { p.people[subject] = claims })
}

// authorize stands for the person's visit to the provider.
func (p *issuer) authorize(t *testing.T, start SSOStart, subject string) SSOReturn {
	t.Helper()
	address, err := url.Parse(start.URL)
	require.NoError(t, err)
	query, code := address.Query(), rand.Text()
	require.Equal(t, "S256", query.Get("code_challenge_method"))
	query.Set("subject", subject)
	p.alter(func() { p.grants[code] = query })
	return SSOReturn{State: query.Get("state"), Code: code, Browser: start.Browser, From: here}
}

func (p *issuer) token(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	answer := func(status int, body claimSet) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
	key := r.PostFormValue("code") + r.PostFormValue("refresh_token")
	grant := p.grants[key]
	person := p.people[grant.Get("subject")]
	switch id, secret, _ := r.BasicAuth(); {
	case p.down:
		answer(http.StatusServiceUnavailable, claimSet{"error": "temporarily_unavailable"})
	case id != ssoClientID || secret != url.QueryEscape(ssoClientSecret):
		answer(http.StatusUnauthorized, claimSet{"error": "invalid_client"})
	case person == nil || grant.Has("state") && grant.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")):
		answer(http.StatusBadRequest, claimSet{"error": "invalid_grant"})
	default:
		claims := claimSet{"iss": p.URL, "aud": ssoClientID, "sub": grant.Get("subject"), "nonce": grant.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix()}
		maps.Copy(claims, person)
		text, _ := json.Marshal(claims)
		next := rand.Text()
		delete(p.grants, key)
		p.grants[next] = url.Values{"subject": grant["subject"]}
		answer(http.StatusOK, claimSet{
			"token_type": "Bearer", "access_token": rand.Text(), "refresh_token": next,
			"id_token": oidctest.SignIDToken(signingKey(), "only", oidc.RS256, string(text)),
		})
	}
}
