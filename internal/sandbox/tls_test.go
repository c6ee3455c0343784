package sandbox_test

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox"
)

func TestOnePortServesPlainAndTLSUnderAnAuthorityThatLasts(t *testing.T) {
	dir, trusted := t.TempDir(), x509.NewCertPool()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
	for start := range 2 {
		server := httptest.NewUnstartedServer(nil)
		box, err := sandbox.New(sandbox.Config{StateDir: dir, BaseURL: "http://" + server.Listener.Addr().String()})
		require.NoError(t, err)
		server.Config.Handler, server.Listener = box, box.AlsoTLS(server.Listener)
		server.Start()
		if start == 0 {
			require.True(t, trusted.AppendCertsFromPEM([]byte(box.CA())))
		}
		// A client that says nothing holds up neither the others nor the end.
		silent, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		require.NoError(t, err)

		for _, base := range []string{server.URL, box.SecureURL()} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+sandbox.MirrorPath+"/k3s/channels", http.NoBody)
			require.NoError(t, err)
			reply, err := client.Do(request)
			require.NoError(t, err)
			assert.Equal(t, http.StatusOK, reply.StatusCode)
			require.NoError(t, reply.Body.Close())
		}
		require.NoError(t, box.Close())
		server.Close()
		require.NoError(t, silent.Close())
	}
}
