package sandbox_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

const speed = 200

func createServer(t *testing.T, endpoint string) *hcloud.Server {
	t.Helper()
	client := hcloud.NewClient(hcloud.WithEndpoint(endpoint), hcloud.WithToken(sandboxtest.NewToken()),
		hcloud.WithPollOpts(hcloud.PollOpts{BackoffFunc: hcloud.ConstantBackoff(10 * time.Millisecond)}))
	made, _, err := client.Server.Create(t.Context(), hcloud.ServerCreateOpts{
		Name: "node", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "ubuntu-24.04"},
	})
	require.NoError(t, err)
	require.NoError(t, client.Action.WaitFor(t.Context(), made.NextActions...))
	return made.Server
}

func awaitSSH(t *testing.T, proxyURL string, server *hcloud.Server) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(proxyURL, "http://"))
		require.NoError(c, err)
		defer func() { assert.NoError(c, conn.Close()) }()
		_, err = fmt.Fprintf(conn, "CONNECT %s:22 HTTP/1.1\r\nHost: %[1]s:22\r\n\r\n", server.PublicNet.IPv4.IP)
		require.NoError(c, err)
		lines := bufio.NewScanner(conn)
		for _, want := range []string{"HTTP/1.1 200", "", "SSH-2.0-"} {
			require.True(c, lines.Scan())
			require.Contains(c, lines.Text(), want)
		}
	}, time.Minute, 10*time.Millisecond)
}

func TestServerAnswersThroughTheProxyAndDownloadsFromTheMirror(t *testing.T) {
	box := sandboxtest.Start(t, speed)
	awaitSSH(t, box.URL, createServer(t, box.Endpoint()))

	result, err := box.Machines().Run(t.Context(), "node", "curl -fsS "+box.Mirror()+"/k3s/channels")
	require.NoError(t, err)
	assert.Contains(t, result.Stdout, "v1.37.2+k3s1")

	header := http.Header{"Authorization": {"Bearer " + box.NewToken()}}
	for path, want := range map[string]string{"/_sandbox/machines/": `"node"`, "/_sandbox/hetzner/resources": "[]"} {
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, http.NoBody), httptest.NewRecorder()
		r.Header = header
		box.ServeHTTP(w, r)
		assert.Contains(t, w.Body.String(), want)
	}
}

func TestMachinesComeBackAfterARestart(t *testing.T) {
	dir := t.TempDir()
	serve := func() (url string, stop func()) {
		server := httptest.NewUnstartedServer(nil)
		box, err := sandbox.New(sandbox.Config{Speed: speed, StateDir: dir, BaseURL: "http://" + server.Listener.Addr().String()})
		require.NoError(t, err)
		server.Config.Handler = box
		server.Start()
		return server.URL, func() {
			defer server.Close()
			require.NoError(t, box.Close())
		}
	}
	url, stop := serve()
	server := createServer(t, url+sandbox.APIPath)
	awaitSSH(t, url, server)
	stop()

	url, stop = serve()
	defer stop()
	awaitSSH(t, url, server)
}
