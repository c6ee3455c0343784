package front

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClientIsTheRightmostAddressThatIsNotTrusted(t *testing.T) {
	trusted, err := parseProxies([]string{"10.0.0.9/24", " ::ffff:172.16.0.0/112 fe80::1", ""})
	require.NoError(t, err)
	for name, c := range map[string]struct {
		peer      string
		forwarded []string
		want      string
		dropped   bool
	}{
		"a stranger's word":       {peer: "192.0.2.1:9", forwarded: []string{"198.51.100.1"}, want: "192.0.2.1", dropped: true},
		"no header":               {peer: "10.0.0.1:9", want: "10.0.0.1"},
		"the client's own entry":  {peer: "10.0.0.1:9", forwarded: []string{"198.51.100.1, 192.0.2.1"}, want: "192.0.2.1"},
		"a client as a proxy":     {peer: "10.0.0.1:9", forwarded: []string{"198.51.100.1, 10.0.0.2, 192.0.2.1"}, want: "192.0.2.1"},
		"two proxies, two lines":  {peer: "10.0.0.1:9", forwarded: []string{"198.51.100.1", "192.0.2.1,172.16.3.4"}, want: "192.0.2.1"},
		"only proxies":            {peer: "10.0.0.1:9", forwarded: []string{"10.0.0.3, 10.0.0.2"}, want: "10.0.0.3"},
		"an entry that is none":   {peer: "10.0.0.1:9", forwarded: []string{"198.51.100.1, unknown, 10.0.0.2"}, want: "10.0.0.2"},
		"a port":                  {peer: "[::ffff:10.0.0.1]:9", forwarded: []string{"192.0.2.1:4711"}, want: "192.0.2.1"},
		"IPv6":                    {peer: "[fe80::1%eth0]:9", forwarded: []string{"[2001:db8::7]:4711"}, want: "2001:db8::7"},
		"text hidden in the zone": {peer: "10.0.0.1:9", forwarded: []string{"2001:db8::7%=cmd"}, want: "2001:db8::7"},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		request.RemoteAddr, request.Header = c.peer, http.Header{forwardedFor: c.forwarded, "X-Forwarded-Proto": {"https"}}
		var seen *http.Request
		trusted.identifyClients(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen = r })).ServeHTTP(httptest.NewRecorder(), request)
		host, _, err := net.SplitHostPort(seen.RemoteAddr)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, host, name)
		assert.Equal(t, c.dropped, len(seen.Header) == 0, name)
	}
}
