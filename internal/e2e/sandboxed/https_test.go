package sandboxed

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHTTPSFromFilesThatAreRenewed(t *testing.T) {
	w := newFrontWorld(t)
	first, second, plain, public := w.issue(), w.issue(), w.address(), publicURLAt(w.listen)
	w.serve("K3YARD_PUBLIC_URL="+public, "K3YARD_TLS_CERT="+w.write("cert", first.Cert), "K3YARD_TLS_KEY="+w.write("key", first.Key), "K3YARD_HTTP_LISTEN="+plain)
	admin := w.visit(public, "127.0.0.1", w.listen, w.ca.Cert)
	serial := admin.awaitCertificate(w.k3yard, "")
	assert.Equal(t, ending{}, w.health())
	assert.True(t, admin.claim().Secure)
	assert.Contains(t, w.k3yard.output(), public+"/setup?token=")

	moved := w.visit("http://"+publicName, "127.0.0.1", plain, nil).send("/clusters?team=web", nil)
	assert.Equal(t, http.StatusPermanentRedirect, moved.Status)
	assert.Equal(t, public+"/clusters?team=web", moved.Header.Get("Location"))

	w.write("cert", second.Cert)
	w.k3yard.awaitOutput("the last good pair stays")
	assert.Equal(t, serial, admin.awaitCertificate(w.k3yard, ""))
	w.write("key", second.Key)
	admin.awaitCertificate(w.k3yard, serial)

	w.stop()
	assert.Equal(t, 1, w.health().status)
	assert.Contains(t, command(t, "", w.env, "recover", "admin@example.com").stdout, " "+public+"/")
	assert.Contains(t, command(t, "", w.env, "recover", "admin@example.com", "--url", "http://localhost:1").stdout, " http://localhost:1/")
}

func TestHTTPSFlagsAreCheckedBeforeAnythingIsOpened(t *testing.T) {
	w := newFrontWorld(t)
	data, cert := filepath.Join(w.dir, "data"), w.write("cert", w.issue().Cert)
	for want, flags := range map[string][]string{
		"--tls-cert needs --tls-key": {"--tls-cert", cert},
		"--tls-key is not the key":   {"--tls-cert", cert, "--tls-key", w.write("key", w.issue().Key)},
		"--gateway-url: give":        {"--gateway-url", "http://" + publicName},
	} {
		refused := command(t, "", nil, append([]string{"serve", "--listen", w.listen, "--gateway-listen", w.gateway, "--data-dir", data}, flags...)...)
		require.Equal(t, 1, refused.status)
		assert.Contains(t, refused.stderr, want)
		assert.NoDirExists(t, data)
	}
}
