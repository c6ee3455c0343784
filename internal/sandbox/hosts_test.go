package sandbox_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

func control[T any](t *testing.T, box http.Handler, method, path, body string) (answer T) {
	t.Helper()
	w := httptest.NewRecorder()
	box.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, "/_sandbox"+path, strings.NewReader(body)))
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answer))
	return answer
}

func proxyStatus(t *testing.T, proxyURL, address string) string {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(proxyURL, "http://"))
	require.NoError(t, err)
	defer func() { assert.NoError(t, conn.Close()) }()
	_, err = fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	require.NoError(t, err)
	line, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	return strings.Fields(line)[1]
}

func TestHostIsMadeOverHTTPAndReachedThroughTheProxy(t *testing.T) {
	box := sandboxtest.Start(t, speed)
	h := control[machine.HostStatus](t, box, http.MethodPost, "/hosts", `{"name": "a", "lan": "home", "family": "dual", "port": 2222}`)
	hidden := control[machine.HostStatus](t, box, http.MethodPost, "/hosts", `{"name": "b", "lan": "home", "hidden": true}`)
	for address, status := range map[string]string{
		h.IPv4.String() + ":2222": "200", "[" + h.IPv6.String() + "]:2222": "200", h.DNSName + ":2222": "200",
		h.DNSName + ":22": "502", hidden.DNSName + ":22": "504", "nobody" + machine.HostDomain + ":22": "502",
	} {
		assert.Equal(t, status, proxyStatus(t, box.URL, address), address)
	}
	assert.Equal(t, "a\n", control[machine.Result](t, box, http.MethodPost, "/machines/a/run", `{"script": "uname -n"}`).Stdout)

	assert.False(t, control[machine.HostStatus](t, box, http.MethodPost, "/hosts/a/power-off", "").Running)
	assert.Equal(t, "504", proxyStatus(t, box.URL, h.DNSName+":2222"))
	control[machine.HostStatus](t, box, http.MethodPost, "/hosts/a/power-on", "")
	assert.Equal(t, "200", proxyStatus(t, box.URL, h.DNSName+":2222"))
	control[[]machine.Fault](t, box, http.MethodPost, "/machines/faults", `{"kind": "dies", "match": "a"}`)
	assert.Equal(t, "504", proxyStatus(t, box.URL, h.DNSName+":2222"))
}

func TestStandingHostsAreMadeOnce(t *testing.T) {
	config := sandbox.Config{Speed: speed, StateDir: t.TempDir(), BaseURL: "http://sandbox.test", StandingHosts: true}
	list := func() []machine.HostStatus {
		box, err := sandbox.New(config)
		require.NoError(t, err)
		defer func() { assert.NoError(t, box.Close()) }()
		return control[[]machine.HostStatus](t, box, http.MethodGet, "/hosts", "")
	}
	first := list()
	assert.Len(t, first, 7)
	assert.Equal(t, first, list())
}
