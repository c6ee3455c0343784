package sandboxed

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Only Linux has these loopback addresses without being told. nginx connects from 127.0.0.1.
const adminAddress, guesserAddress, scriptAddress = "127.0.0.2", "127.0.0.3", "127.0.0.4"

// startNginx runs the server block of the manual, and returns its address.
func (w *frontWorld) startNginx() string {
	manual, err := os.ReadFile("../../../docs/https.md")
	require.NoError(w.t, err)
	block := regexp.MustCompile("(?s)```nginx\n(server .*?)```").FindSubmatch(manual)
	require.NotNil(w.t, block)
	server, address, pair := string(block[1]), w.address(), w.issue()
	for printed, here := range map[string]string{
		"listen 443": "listen " + address, "k3yard.example.com": publicName, "127.0.0.1:8080": w.listen,
		"/etc/k3yard/fullchain.pem": w.write("nginx.crt", pair.Cert), "/etc/k3yard/key.pem": w.write("nginx.key", pair.Key),
	} {
		require.Equal(w.t, 1, strings.Count(server, printed), printed)
		server = strings.Replace(server, printed, here, 1)
	}
	config := fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid; events {}
		http { access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
		%s }`, server)
	nginx := w.run(nil, "nginx", "-p", w.dir, "-e", "stderr", "-c", w.write("nginx.conf", config))
	w.visit(publicURLAt(address), adminAddress, address, w.ca.Cert).awaitCertificate(nginx, "")
	return address
}

// auditedFrom lists the addresses that the trail has for an action.
func (v *visitor) auditedFrom(action string) (addresses []string) {
	var trail struct {
		Items []struct{ Action, From string }
	}
	require.NoError(v.w.t, v.api().Call(v.w.ctx, http.MethodGet, "/audit", nil, http.StatusOK, &trail))
	for _, entry := range trail.Items {
		if entry.Action == action {
			addresses = append(addresses, entry.From)
		}
	}
	return addresses
}

func TestHTTPSBehindNginxKnowsEachClientAndKeepsStreamsAlive(t *testing.T) {
	w := newFrontWorld(t)
	proxy := w.startNginx()
	public := publicURLAt(proxy)
	w.serve("K3YARD_PUBLIC_URL="+public, "K3YARD_TRUSTED_PROXIES=192.0.2.0/24, 127.0.0.1")
	assert.Equal(t, ending{}, w.health())
	admin := w.visit(public, adminAddress, proxy, w.ca.Cert)
	assert.True(t, admin.claim().Secure)

	events, err := admin.open("/events/clusters", nil)
	require.NoError(t, err)
	defer events.Body.Close()
	opened, alive, lines := time.Now(), make(chan time.Duration, 1), bufio.NewScanner(events.Body)
	go func() {
		defer close(alive)
		for lines.Scan() {
			if lines.Text() == "event: alive" {
				alive <- time.Since(opened)
				return
			}
		}
	}()

	guesser := w.visit(public, guesserAddress, proxy, w.ca.Cert)
	page := guesser.send("/sign-in", nil)
	assert.True(t, guesser.cookieOf(page).Secure, "with no Origin header to tell by")
	assert.Equal(t, "max-age=31536000", page.Header.Get("Strict-Transport-Security"))
	for i := 0; page.Status != http.StatusTooManyRequests; i++ {
		require.Less(t, i, 8, "the limit was escaped")
		guesser.header.Set("X-Forwarded-For", fmt.Sprint("198.51.100.", i))
		page = guesser.send("/sign-in", url.Values{"email": firstAdmin()["email"], "password": {"wrong"}})
	}
	again := w.visit(public, adminAddress, proxy, w.ca.Cert)
	again.send("/sign-in", nil)
	assert.Equal(t, http.StatusSeeOther, again.send("/sign-in", firstAdmin()).Status, "another client has its own limit")
	assert.Subset(t, admin.auditedFrom("session.sign-in"), []string{adminAddress, guesserAddress})
	assert.Subset(t, []string{adminAddress, guesserAddress}, admin.auditedFrom("session.sign-in"))

	for name, script := range map[string]*visitor{
		"through": w.visit(public, scriptAddress, proxy, w.ca.Cert), "past": w.visit("http://"+w.listen, scriptAddress, w.listen, nil),
	} {
		made, err := script.api().Send(w.ctx, http.MethodPost, "/api/v1/teams", http.Header{"X-Forwarded-For": {"198.51.100.1"}}, fmt.Appendf(nil, `{"name": %q}`, name))
		require.NoError(t, err)
		require.Equal(t, http.StatusCreated, made.Status)
	}
	assert.Equal(t, []string{scriptAddress, scriptAddress}, admin.auditedFrom("team.create"))

	var invitation struct{ URL, Path string }
	require.NoError(t, admin.api().Call(w.ctx, http.MethodPost, "/invitations", map[string]string{"email": "new@example.com"}, http.StatusCreated, &invitation))
	assert.Equal(t, public+invitation.Path, invitation.URL)
	large := admin.send("/clusters/new", url.Values{"padding": {strings.Repeat("x", 7<<20)}})
	assert.NotEmpty(t, large.Header.Get("Content-Security-Policy"), "nginx passed the editor's largest form on")

	silence, came := <-alive
	require.True(t, came, "so few bytes arrive only unbuffered")
	assert.Less(t, silence, 30*time.Second, "half of nginx's proxy_read_timeout")
}

func TestHTTPSBehindNginxWorksWithoutAnyFlag(t *testing.T) {
	w := newFrontWorld(t)
	proxy := w.startNginx()
	w.serve()
	admin := w.visit(publicURLAt(proxy), adminAddress, proxy, w.ca.Cert)
	admin.header.Set("Sec-Fetch-Site", "same-origin")
	assert.True(t, admin.claim().Secure)
	invited := admin.send("/people/invite", url.Values{"email": {"new@example.com"}})
	assert.Contains(t, string(invited.Body), publicURLAt(proxy)+"/invitation?token=")
	assert.Empty(t, invited.Header.Get("Strict-Transport-Security"))
	assert.Equal(t, []string{"127.0.0.1"}, admin.auditedFrom("session.sign-in"))
}
