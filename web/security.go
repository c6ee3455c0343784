package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/k3yard/k3yard/views"
)

const (
	sessionCookie = "k3yard_session"
	// visitorCookie ties the sign-in and set-up forms to a browser that has no session yet.
	visitorCookie = "k3yard_visitor"
	// ssoCookie ties a sign-in at the identity provider to the browser that began it.
	ssoCookie = "k3yard_sso"

	home = "/clusters"

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

var errForged = failure{http.StatusForbidden, "This form is out of date, or came from another site. Reload the page and try again."}

func setSecurityHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// csrfToken proves knowledge of a cookie. It differs in every page, so that
// the size of compressed pages gives nothing away.
func csrfToken(secret string) string { return signNonce(secret, rand.Text()) }

func signNonce(secret, nonce string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(nonce))
	return nonce + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// admitForm reads the body of a request that changes something, and refuses
// it unless it comes from one of the dashboard's pages in this browser.
func (s *Server) admitForm(c echo.Context, secret string, maxBytes int64) error {
	r := c.Request()
	if r.Method == http.MethodGet {
		return nil
	}
	if !s.sameOrigin(r) {
		return s.refuseForm(r)
	}
	r.Body = http.MaxBytesReader(c.Response(), r.Body, maxBytes)
	// An upload may hold secrets, so all of it stays in memory.
	if err := cmp.Or(r.ParseForm(), r.ParseMultipartForm(maxBytes)); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return failure{http.StatusRequestEntityTooLarge, "That is more text than this form takes."}
		}
		return failure{http.StatusBadRequest, "The form could not be read."}
	}
	token := r.PostForm.Get(views.CSRFField)
	nonce, _, _ := strings.Cut(token, ".")
	if secret == "" || !hmac.Equal([]byte(token), []byte(signNonce(secret, nonce))) {
		return s.refuseForm(r)
	}
	return nil
}

func cookieValue(c echo.Context, name string) string {
	cookie, err := c.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie stores a secret in the browser, or removes it if the value is empty.
func (s *Server) setCookie(c echo.Context, name, value string, expires time.Time) {
	c.SetCookie(s.newCookie(c, name, value, expires))
}

func (s *Server) newCookie(c echo.Context, name, value string, expires time.Time) *http.Cookie {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", Expires: expires, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: s.overHTTPS(c.Request()),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// peer is the client's address: the TCP peer's, unless internal/front has taken a trusted proxy's word for it.
func peer(c echo.Context) string {
	host, _, err := net.SplitHostPort(c.Request().RemoteAddr)
	if err != nil {
		return c.Request().RemoteAddr
	}
	return host
}

// localTarget returns next if it is a page of the dashboard, and else the first page.
func localTarget(next string) string {
	_, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.Contains(next, "//") || strings.Contains(next, `\`) {
		return home
	}
	return next
}
