package front

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const example = "https://k3yard.example.com"

func TestOptionsThatCannotWorkAreRefusedByName(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty.pem")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	on := ACMEOptions{On: true}
	for want, o := range map[string]Options{
		"leave out either it, or --tls-cert":   {PublicURL: example, ACME: on, CertFile: "c", KeyFile: "k"},
		"--tls-cert needs --tls-key":           {CertFile: "c"},
		"--tls-key needs --tls-cert":           {KeyFile: "k"},
		"name from --public-url":               {ACME: on},
		"--acme-email needs --acme":            {ACME: ACMEOptions{Email: "a@example.com"}},
		"--acme-directory needs --acme":        {ACME: ACMEOptions{Directory: "https://127.0.0.1/dir"}},
		"--acme-ca needs --acme":               {ACME: ACMEOptions{CAFile: "c"}},
		"must begin with https://":             {PublicURL: "http://k3yard.example.com", CertFile: "c", KeyFile: "k"},
		"it needs --acme or --tls-cert":        {PublicURL: example, HTTPListen: ":80"},
		"--http-listen needs --public-url":     {HTTPListen: ":80", CertFile: "c", KeyFile: "k"},
		"--listen :443 and --gateway-listen":   {Listen: ":443", GatewayListen: "127.0.0.1:443"},
		`--listen: "443" is not HOST:PORT`:     {Listen: "443"},
		"localhost is not a public DNS name":   {PublicURL: "https://localhost", ACME: on},
		"192.0.2.1 is not a public DNS name":   {PublicURL: "https://192.0.2.1", ACME: on},
		`"ops" is not an email address`:        {PublicURL: example, ACME: ACMEOptions{On: true, Email: "ops"}},
		"--acme-directory: give an https://":   {PublicURL: example, ACME: ACMEOptions{On: true, Directory: "http://127.0.0.1/dir"}},
		"holds no certificate":                 {PublicURL: example, ACME: ACMEOptions{On: true, CAFile: empty}},
		"--tls-key: open":                      {CertFile: empty, KeyFile: empty + ".missing"},
		"--public-url: leave out any path":     {PublicURL: example + "/k3yard"},
		`--trusted-proxies: "nginx" is not an`: {TrustedProxies: []string{"127.0.0.1", "nginx"}},
		"0.0.0.0/0 would let anyone choose":    {TrustedProxies: []string{"0.0.0.0/0"}},
	} {
		require.ErrorContains(t, o.Check(), want)
	}
	for _, o := range []Options{
		{Listen: "127.0.0.1:0", GatewayListen: "127.0.0.1:0"},
		{Listen: "192.0.2.1:443", GatewayListen: "192.0.2.2:443"},
		{PublicURL: example, ACME: on, HTTPListen: ":80"},
		{PublicURL: "https://k3yard.internal", ACME: ACMEOptions{On: true, Directory: "https://127.0.0.1/dir"}},
	} {
		assert.NoError(t, o.Check())
	}
}

func TestThePublicURLIsWrittenAsABrowserWritesAnOrigin(t *testing.T) {
	for given, want := range map[string]string{
		"": "", "  HTTPS://K3yard.Example.com:443/  ": example, "http://yard:80": "http://yard", "https://yard:080": "https://yard:80",
		"https://[2001:DB8:0::1]:8080": "https://[2001:db8::1]:8080", "https://[::1]": "https://[::1]", "https://Bücher.example": "https://xn--bcher-kva.example",
	} {
		public, err := ParsePublicURL(given)
		require.NoError(t, err, given)
		assert.Equal(t, want, public.String())
	}
	for _, given := range []string{
		"k3yard.example.com", "ftp://yard", "https://", "https://me:hunter2@yard", "https://yard?x", "https://yard/#x", "https://yard:0",
		"https://yard:65536", "https://*.example.com", "https://0.0.0.0", "https://[::]", "https://a,b", "https://a b",
	} {
		_, err := ParsePublicURL(given)
		require.Error(t, err, given)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheGatewayFollowsThePublicURLUnlessItHasItsOwn(t *testing.T) {
	open := func(o Options) (*Front, string) {
		o.Listen, o.GatewayListen = "127.0.0.1:0", "127.0.0.1:0"
		f, err := Open(t.Context(), o, t.TempDir(), slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		t.Cleanup(f.Close)
		return f, strconv.Itoa(int(addressOf(f.gateway).Port()))
	}
	f, port := open(Options{})
	assert.Equal(t, "https://127.0.0.1:"+port, f.GatewayURL())
	assert.Equal(t, "http://"+f.dashboard.Addr().String(), f.URL())
	f, port = open(Options{PublicURL: "http://[2001:db8::1]:8000"})
	assert.Equal(t, "https://[2001:db8::1]:"+port, f.GatewayURL())
	f, _ = open(Options{PublicURL: example, GatewayURL: "https://kube.example.com"})
	assert.Equal(t, "https://kube.example.com", f.GatewayURL())
}

func TestPlainHTTPLeadsToThePublicURLAlone(t *testing.T) {
	public, err := ParsePublicURL(example)
	require.NoError(t, err)
	for target, want := range map[string]string{
		"http://other.example/a%2Fb?c=d": "/a%2Fb?c=d", "//other.example/": "//other.example/", "http:@other.example": "/",
	} {
		answer := httptest.NewRecorder()
		redirectTo(public).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
		assert.Equal(t, http.StatusPermanentRedirect, answer.Code)
		assert.Equal(t, example+want, answer.Header().Get("Location"))
	}
}
