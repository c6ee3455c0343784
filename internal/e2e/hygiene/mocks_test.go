package hygiene

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// tattler is a server that refuses every request and quotes its credentials, in the shapes in which Hetzner,
// S3 and OAuth report errors. Only OpenID Connect's discovery succeeds.
func tattler(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		said := fmt.Sprint("refused ", r.Header.Get("Authorization"), " ", r.RequestURI, " ", string(body))
		inJSON, _ := json.Marshal(said)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasSuffix(r.URL.Path, "/.well-known/openid-configuration"):
			fmt.Fprintf(w, `{"issuer": "%[1]s", "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token", "jwks_uri": "%[1]s/keys"}`, "http://"+r.Host)
		case strings.HasSuffix(r.URL.Path, "/token"):
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %s}`, inJSON)
		case strings.HasPrefix(r.Header.Get("Authorization"), "AWS4"):
			w.Header().Set("Content-Type", "application/xml")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, "<Error><Code>InvalidRequest</Code><Message>%s</Message></Error>", html.EscapeString(said))
		default:
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": {"code": "invalid_input", "message": %s}}`, inJSON)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
