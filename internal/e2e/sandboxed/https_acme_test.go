package sandboxed

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startResolver knows the public name alone, and asks no other server.
func (w *frontWorld) startResolver() string {
	address := w.address()
	answer := dns.HandlerFunc(func(out dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		if q := query.Question[0]; q.Name == publicName+"." && q.Qtype == dns.TypeA {
			reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(127, 0, 0, 1)}}
		}
		_ = out.WriteMsg(reply)
	})
	for _, network := range []string{"udp", "tcp"} {
		started := make(chan error, 2)
		server := &dns.Server{Addr: address, Net: network, Handler: answer, NotifyStartedFunc: func() { started <- nil }}
		go func() { started <- server.ListenAndServe() }()
		require.NoError(w.t, <-started)
		w.t.Cleanup(func() { _ = server.Shutdown() })
	}
	return address
}

// pebble is an ACME authority that validates challenges at the ports of two loopback addresses.
type pebble struct {
	*daemon
	root []byte
}

func (w *frontWorld) startPebble(address, httpAt, tlsAt string, lifetime time.Duration) pebble {
	own, management := w.issue(), w.address()
	config := fmt.Appendf(nil, `{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "certificate": %q, "privateKey": %q,
		"httpPort": %s, "tlsPort": %s, "certificateValidityPeriod": %[7]d, "profiles": {"default": {"validityPeriod": %[7]d}}}}`,
		address, management, w.write("pebble.crt", own.Cert), w.write("pebble.key", own.Key), portOfAddress(httpAt), portOfAddress(tlsAt), int(lifetime.Seconds()))
	p := pebble{daemon: w.run([]string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"},
		"pebble", "-config", w.write("pebble.json", config), "-dnsserver", w.startResolver())}
	for _, at := range []string{address, management} {
		p.until(func() error {
			reply, err := w.visit("https://"+at, "127.0.0.1", at, w.ca.Cert).api().Send(w.ctx, http.MethodGet, "/roots/0", nil, nil)
			p.root = reply.Body
			return err
		})
	}
	return p
}

func (w *frontWorld) acmeVariables(authority string, more ...string) []string {
	return append(more, "K3YARD_PUBLIC_URL="+publicURLAt(w.listen), "K3YARD_ACME=true", "K3YARD_ACME_EMAIL=ops@example.com",
		"K3YARD_ACME_DIRECTORY=https://"+authority+"/dir", "K3YARD_ACME_CA="+w.write("ca", w.ca.Cert))
}

func TestHTTPSByACMEOnItsOwnPortIsReusedAfterARestart(t *testing.T) {
	w := newFrontWorld(t)
	address := w.address()
	variables := w.acmeVariables(address)
	w.serve(variables...)
	w.k3yard.awaitOutput(`level=ERROR.*part=acme.*connection refused`)
	assert.Contains(t, w.health().stderr, "has no certificate yet")
	w.stop()

	authority := w.startPebble(address, w.address(), w.listen, 90*24*time.Hour)
	w.serve(variables...)
	admin := w.visit(publicURLAt(w.listen), "127.0.0.1", w.listen, authority.root)
	serial := admin.awaitCertificate(w.k3yard, "")
	assert.Contains(t, w.k3yard.output(), "challenge=tls-alpn-01")
	assert.Equal(t, ending{}, w.health())
	assert.True(t, admin.claim().Secure)
	w.stop()
	assert.NotContains(t, w.k3yard.output(), "level=ERROR")
	assert.NotContains(t, w.k3yard.output(), "PRIVATE KEY")
	assert.DirExists(t, filepath.Join(w.dir, "data", "acme", "certificates"))
	assert.NoDirExists(t, filepath.Join(w.dir, ".local"), "certmagic's own default")

	_ = authority.End(syscall.SIGKILL)
	w.serve(variables...)
	assert.Equal(t, serial, admin.awaitCertificate(w.k3yard, ""))
}

func TestHTTPSByACMEOverPlainHTTPIsRenewed(t *testing.T) {
	w := newFrontWorld(t)
	address, plain := w.address(), w.address()
	// The other challenge finds no k3yard, and a certificate this short is due at once.
	authority := w.startPebble(address, plain, address, 30*time.Minute)
	variables := w.acmeVariables(address, "K3YARD_HTTP_LISTEN="+plain)
	w.serve(variables...)
	admin := w.visit(publicURLAt(w.listen), "127.0.0.1", w.listen, authority.root)
	serial := admin.awaitCertificate(w.k3yard, "")
	assert.Contains(t, w.k3yard.output(), "challenge=http-01")
	assert.Equal(t, http.StatusPermanentRedirect, w.visit("http://"+publicName, "127.0.0.1", plain, nil).send("/", nil).Status)

	w.stop()
	w.serve(variables...)
	admin.awaitCertificate(w.k3yard, serial)
}
