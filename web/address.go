package web

import (
	"cmp"
	"net/http"
	"strings"
)

// strictTransport leaves out subdomains, which are not k3yard's to speak for.
const strictTransport = "max-age=31536000"

// publicHTTPS reports whether people reach the dashboard over TLS, whatever k3yard itself listens with.
func (s *Server) publicHTTPS() bool { return strings.HasPrefix(s.service.PublicURL(), "https://") }

// overHTTPS also holds behind a proxy without a public URL, where only the browser's own origin tells.
func (s *Server) overHTTPS(r *http.Request) bool {
	return s.publicHTTPS() || r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")
}

// address begins a link to the dashboard. Without a public URL it is the origin
// of a form, which has been checked, or else what the request says of itself.
func (s *Server) address(r *request) string {
	own := r.Request().Header.Get("Origin")
	if r.Request().Method == http.MethodGet || !strings.HasPrefix(own, "http") {
		own = r.Scheme() + "://" + r.Request().Host
	}
	return cmp.Or(s.service.PublicURL(), own)
}

// sameOrigin accepts the public URL even from a proxy that changes the Host header.
func (s *Server) sameOrigin(r *http.Request) bool {
	origin, public := r.Header.Get("Origin"), s.service.PublicURL()
	switch {
	case public != "" && origin == public:
		return true
	case s.publicHTTPS() && origin == strings.Replace(public, "https://", "http://", 1):
		return false // The check below compares hosts alone for a browser that sends no Sec-Fetch-Site.
	}
	return s.origins.Check(r) == nil
}

// refuseForm names the public URL to someone who is elsewhere, where the browser may have dropped the cookies.
func (s *Server) refuseForm(r *http.Request) error {
	if origin, public := r.Header.Get("Origin"), s.service.PublicURL(); public != "" && origin != "" && origin != public {
		return failure{http.StatusForbidden, "This form did not come from the dashboard's address. Open " + public + " and try again."}
	}
	return errForged
}
