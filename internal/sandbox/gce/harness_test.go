package gce

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const (
	post, remove = http.MethodPost, http.MethodDelete
	instances    = gcetest.Instances
	fast         = 10_000
)

// rack is a backend that only notes which machines are on.
type rack struct{ on sync.Map }

func (r *rack) PowerOn(m compute.Machine) error    { r.on.Store(m.ID, m); return nil }
func (r *rack) PowerOff(id int64) error            { r.on.Delete(id); return nil }
func (r *rack) Destroy(id int64) error             { return r.PowerOff(id) }
func (*rack) SetLinks(int64, []compute.Link) error { return nil }
func (*rack) Dial(context.Context, int64, netip.Addr, netip.AddrPort) (net.Conn, error) {
	return nil, net.ErrClosed
}

func (r *rack) machine(name string) (found compute.Machine) {
	for _, m := range r.on.Range {
		if m := m.(compute.Machine); m.Name == name {
			found = m
		}
	}
	return found
}

type bench struct {
	*gcetest.Console
	t       *testing.T
	config  standin.Config
	cloud   atomic.Pointer[Cloud]
	rack    *rack
	account standin.Account
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { b.cloud.Load().ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	b.config = standin.Config{BaseURL: server.URL, StateDir: t.TempDir()}
	b.restart()
	t.Cleanup(func() { assert.NoError(t, b.cloud.Load().Close()) })
	b.account, b.Console = b.open("shop-test")
	return b
}

func (b *bench) open(project string) (standin.Account, *gcetest.Console) {
	account, err := b.cloud.Load().Account(project)
	require.NoError(b.t, err)
	return account, gcetest.Open(b.t, account.Endpoint, account.Secret, "")
}

func (b *bench) restart() {
	if old := b.cloud.Load(); old != nil {
		require.NoError(b.t, old.Close())
	}
	b.rack = &rack{}
	b.config.Speed, b.config.Backend = fast, b.rack
	cloud, err := New(b.config)
	require.NoError(b.t, err)
	require.NoError(b.t, cloud.Resume())
	b.cloud.Store(cloud)
}

// stall keeps operations from ending until the next restart.
func (b *bench) stall() {
	cloud := b.cloud.Load()
	cloud.View(func() { cloud.delays = delays{time.Hour * fast, time.Hour * fast, time.Hour * fast} })
}

func (b *bench) project() *standin.Project { return b.cloud.Load().Project(b.account.Project) }

func (b *bench) inject(faults standin.Faults) { require.NoError(b.t, b.project().Inject(faults)) }

// outcome is the problem that a change ends in, at once or later.
func (b *bench) outcome(method, path, body string) string {
	return b.Await(b.Call(method, path, body)).Problem()
}
