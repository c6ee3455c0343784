package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/static"
)

var withNames = strings.NewReplacer(":name", "shop", ":node", "any")

func TestEveryPostNeedsTheTokenAndTheSameOrigin(t *testing.T) {
	s := signedInSite(t)
	require.Greater(t, len(s.router.Routes()), 20)
	for _, route := range s.router.Routes() {
		if route.Method == http.MethodGet || route.Method == http.MethodHead {
			continue
		}
		path := withNames.Replace(route.Path)
		for name, refused := range map[string]reply{
			"no token":        s.send(route.Method, path, nil),
			"another's token": s.send(route.Method, path, url.Values{"csrf": {csrfToken("another session")}}),
			"another site":    s.post(path, url.Values{}, "Sec-Fetch-Site", "same-site"),
			"another origin":  s.post(path, url.Values{}, "Origin", "http://127.0.0.1:1"),
		} {
			assert.Equal(t, http.StatusForbidden, refused.status, "%s with %s", path, name)
			assert.Contains(t, refused.body, errForged.message, "%s with %s", path, name)
		}
	}
}

func TestATokenMadeWithoutACookieIsRefused(t *testing.T) {
	refused := newSite(t).send(http.MethodPost, "/sign-in", url.Values{"csrf": {csrfToken("")}})
	assert.Equal(t, http.StatusForbidden, refused.status)
}

func TestEveryOtherRouteAsksToSignIn(t *testing.T) {
	s := newSite(t)
	open := map[string]bool{"/": true, "/healthz": true, "/readyz": true, metricsPath: true, "/static/*": true, "/setup": true, "/sign-in": true, "/invitation": true, "/reset": true,
		"/sign-in/sso": true, "/sign-in/sso/callback": true, "/review/enter": true}
	for _, route := range s.router.Routes() {
		if !open[route.Path] {
			answer := s.send(route.Method, withNames.Replace(route.Path), nil)
			assert.Regexp(t, `^/sign-in`, answer.header.Get("Location"), "%s %s", route.Method, route.Path)
		}
	}
	fragment := s.get("/events/clusters", "HX-Request", "true", "HX-Request-Type", "partial", "HX-Current-URL", s.url+"/clusters?q=a")
	assert.Equal(t, http.StatusUnauthorized, fragment.status)
	assert.Equal(t, "/sign-in?next=%2Fclusters%3Fq%3Da", fragment.header.Get("HX-Redirect"))
	assert.Equal(t, http.StatusOK, s.get("/healthz").status)
	assert.Equal(t, http.StatusTeapot, s.send(http.MethodPut, "/api/v1/clusters/shop", nil).status)
}

func TestSigningInLeadsOnlyToAPageOfTheDashboard(t *testing.T) {
	s := signedInSite(t)
	for _, next := range []string{"", "https://example.com", "//example.com", `/\example.com`, "/\t/example.com", "/.//example.com", "javascript:1"} {
		assert.Equal(t, home, s.get("/sign-in?next="+url.QueryEscape(next)).header.Get("Location"), next)
	}
	s.post("/sign-out", url.Values{})
	s.get("/sign-in")
	for next, want := range map[string]string{"/accounts?a=b": "/accounts?a=b", "//example.com": home} {
		assert.Equal(t, want, s.post("/sign-in", url.Values{"email": {email}, "password": {password}, "next": {next}}).header.Get("Location"))
	}
}

func TestTheSessionCookieIsGuardedAndEndsOnTheServer(t *testing.T) {
	s := signedInSite(t)
	s.post("/sign-out", url.Values{})
	s.get("/sign-in")
	signIn := func(headers ...string) *http.Cookie {
		cookie, err := http.ParseSetCookie(s.post("/sign-in", url.Values{"email": {email}, "password": {password}}, headers...).header.Get("Set-Cookie"))
		require.NoError(t, err)
		return cookie
	}
	assert.True(t, signIn("Origin", "https://k3yard.example.com", "Sec-Fetch-Site", "same-origin").Secure)
	cookie := signIn()
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)

	s.get("/clusters")
	s.post("/sign-out", url.Values{})
	assert.Equal(t, http.StatusSeeOther, s.get("/clusters", "Cookie", cookie.Name+"="+cookie.Value).status)
}

func TestAForwardingHeaderDoesNotEscapeTheLimitOnAttempts(t *testing.T) {
	s := signedInSite(t)
	s.post("/sign-out", url.Values{})
	s.get("/sign-in")
	var last reply
	for i := range 8 {
		address := fmt.Sprint("192.0.2.", i)
		last = s.post("/sign-in", url.Values{"email": {email}, "password": {"wrong"}}, "X-Forwarded-For", address, "X-Real-IP", address)
	}
	assert.Equal(t, http.StatusTooManyRequests, last.status)
	assert.NotContains(t, s.logged.String(), "192.0.2.")
}

func TestAFaultIsLoggedWithoutTheQueryAndShownWithoutItsText(t *testing.T) {
	s := newSite(t)
	require.NoError(t, s.db.Close())
	page := s.get("/setup?token=" + s.service.SetupToken())
	assert.Equal(t, http.StatusInternalServerError, page.status)
	assert.NotContains(t, page.body, "database")
	assert.Contains(t, s.logged.String(), "database")
	assert.NotContains(t, s.logged.String(), s.service.SetupToken())
}

func TestARefusedTokenIsNotSentBack(t *testing.T) {
	s := signedInSite(t)
	for _, path := range []string{"/accounts/new", "/accounts/sandbox/token"} {
		page := s.post(path, url.Values{"name": {`<b>"`}, "token": {"nearly-a-secret"}})
		assert.Equal(t, http.StatusUnprocessableEntity, page.status)
		assert.Contains(t, page.body, "field-token-problems")
		assert.NotContains(t, page.body, "nearly-a-secret")
		assert.NotContains(t, page.body, "<b>")
	}
}

func TestAnOversizedFormIsRefused(t *testing.T) {
	s := signedInSite(t)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.post("/accounts/new", url.Values{"ca": {strings.Repeat("a", maxFormBytes)}}).status)
	assert.Contains(t, s.post("/clusters/new", url.Values{"yaml": {strings.Repeat("#", 1<<20+1)}}).body, "larger than 1 MiB")
}

func TestPagesAreNeverCachedAndTheirFilesAlways(t *testing.T) {
	s := signedInSite(t)
	size := 0
	for path, caching := range map[string]string{"/clusters/new": "no-store", static.Styles.URL: "immutable", static.Script.URL: "immutable"} {
		answer := s.get(path, "Accept-Encoding", "gzip")
		assert.Equal(t, "gzip", answer.header.Get("Content-Encoding"), path)
		assert.Contains(t, answer.header.Get("Cache-Control"), caching, path)
		assert.Contains(t, answer.header.Get("Content-Security-Policy"), "default-src 'none'", path)
		size += len(answer.body)
	}
	t.Logf("the largest first page takes %d bytes", size)
	assert.Less(t, size, 100_000)

	stale := s.get("/static/app.000000000000.js")
	assert.Equal(t, http.StatusNotFound, stale.status)
	assert.Equal(t, "no-store", stale.header.Get("Cache-Control"))
	assert.Contains(t, stale.body, "<h1>Not found</h1>")
}
