package sandboxed

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// holdingProxy can leave the connections to hosts unanswered.
type holdingProxy struct {
	hold atomic.Bool
	held atomic.Int32
}

func (p *holdingProxy) use(w *world, account *scenario.HostsAccount) {
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect && p.hold.Load() {
			p.held.Add(1)
			<-r.Context().Done()
			return
		}
		w.box.ServeHTTP(rw, r)
	}))
	w.t.Cleanup(func() { w.k3yard.Kill(); server.Close() })
	account.Proxy = server.URL
}

// killWhenEachHas kills k3yard as soon as a host has a file, once for each pair of the two.
func (r rack) killWhenEachHas(hosts []string, files ...string) {
	r.t.Helper()
	struck := map[string]bool{}
	require.NoError(r.t, scenario.Wait(r.ctx, pollEvery/50, func() error {
		known := len(struck)
		for _, host := range hosts {
			for _, file := range files {
				if _, err := r.box.Machines().ReadFile(host, file); err == nil {
					struck[host+file] = true
				}
			}
		}
		if len(struck) > known {
			r.restart()
		}
		if len(struck) < len(hosts)*len(files) {
			return errNotYet
		}
		return nil
	}))
}

// gateUninstall makes a host's uninstaller wait for /tmp/go, once it has stopped k3s.
func (r rack) gateUninstall(host string) {
	r.shell(host, `echo 'touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 5; done' >>/usr/local/bin/k3s-killall.sh`)
}

func (r rack) killInUninstall(host string) {
	r.t.Helper()
	r.eventually("the uninstaller", func() bool { _, err := r.box.Machines().ReadFile(host, "/tmp/waiting"); return err == nil })
	r.restart()
	r.shell(host, "touch /tmp/go")
}

func TestKillsWhileHostsAreClaimedInstalledAndReleasedLoseNone(t *testing.T) {
	var proxy holdingProxy
	r := startRack(t, proxy.use)
	hosts := []string{"a", "b", "c", "d"}
	r.stock(plainHosts(hosts...)...)

	proxy.hold.Store(true)
	r.put(onHosts("a, b, c", "d"))
	r.eventually("a claim to be under way", func() bool { return proxy.held.Load() > 0 })
	r.k3yard.Kill()
	r.assertUntouched(hosts...)
	proxy.hold.Store(false)
	r.restart()
	r.killWhenEachHas(hosts, "/var/lib/k3yard/owner", "/var/lib/k3yard/k3s-install.sh", k3sConfigFile)
	r.assertOn(r.awaitPhase("Ready"), hosts...)
	assert.Equal(t, 1, r.box.Machines().ClustersFounded())

	r.gateUninstall("d")
	r.confirmEdit(onHosts("a, b, c", ""))
	r.killInUninstall("d")
	r.assertOn(r.awaitEdited(), "a", "b", "c")
	r.assertReleased("d")

	r.gateUninstall("b")
	r.beginDelete("?volumes=delete")
	r.killInUninstall("b")
	r.awaitGone()
	r.assertReleased(hosts...)
}
