package sandboxed

import (
	"html"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

var (
	setupToken = regexp.MustCompile(`/setup\?token=(\S+)`)
	formToken  = regexp.MustCompile(`name="csrf" value="([^"]+)"`)
	rackLink   = regexp.MustCompile(`href="(/(?:accounts|clusters/shop|audit)[^"#]*)`)
)

// asAdmin claims the installation, and returns a client with that person's cookies.
func (w *world) asAdmin() *scenario.Client {
	w.t.Helper()
	person := &scenario.Client{URL: w.k3yard.URL, HTTP: &http.Client{Jar: must(cookiejar.New(nil))(w)}}
	token := setupToken.FindStringSubmatch(w.k3yard.Output())
	require.NotNil(w.t, token)
	proof := formToken.FindSubmatch(must(person.Send(w.ctx, http.MethodGet, token[0], nil, nil))(w).Body)
	require.NotNil(w.t, proof)
	form := url.Values{"csrf": {string(proof[1])}, "token": {token[1]}, "email": {"admin@example.com"}, "password": {"a long enough password"}}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	require.Equal(w.t, http.StatusOK, must(person.Send(w.ctx, http.MethodPost, "/setup", header, []byte(form.Encode())))(w).Status)
	return person
}

// everyPage joins the pages of the account, its hosts and the cluster, as far as their links lead.
func (r rack) everyPage() string {
	r.t.Helper()
	person, paths := r.asAdmin(), []string{"/accounts", "/clusters/shop", "/audit"}
	var pages strings.Builder
	for i := 0; i < len(paths); i++ {
		page := string(must(person.Send(r.ctx, http.MethodGet, paths[i], nil, nil))(r.world).Body)
		pages.WriteString(html.UnescapeString(page))
		for _, link := range rackLink.FindAllStringSubmatch(page, -1) {
			if path := html.UnescapeString(link[1]); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	for name := range r.untouched {
		require.Contains(r.t, pages.String(), r.simulated(name).Fingerprint, "no page tells of %s among %v", name, paths)
	}
	return pages.String()
}
