//go:build soak

package hygiene

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

var soakCycles = flag.Int("cycles", 200, "how many clusters the soak creates and deletes")

const (
	// projects each get one cluster in a round.
	projects     = 10
	warmUpRounds = 4
	// lingering outlasts the minute for which the timers of closed connections hold them, and in which dead kubeconfigs are tidied.
	lingering = 70 * time.Second

	// What is left over for noise.
	spareHandles  = 5
	spareHeap     = 1 << 20
	spareResident = 10 << 20
	// steadyTableBytes bounds a table that must not grow.
	steadyTableBytes = 16 << 10
	// freeBytes allows for the pages that a round needs, and for the file's doubling.
	freeBytes = 8 << 20
)

// growingTables says how many records a cycle may add to a table, and how many the table keeps.
var growingTables = map[string]struct{ eachCycle, kept int }{
	"audit":            {4, 200_000},
	"usage":            {1, 24 * 1001},
	"endedKubeconfigs": {1, 2000},
	"farewells":        {1, 50},
}

// vitals are read when no cluster exists.
type vitals struct{ goroutines, files, heap, resident, database float64 }

func TestSoak(t *testing.T) {
	rounds := *soakCycles / projects
	require.Greater(t, rounds, warmUpRounds, "too few cycles to compare")
	w := start(t, time.Duration(rounds)*2*time.Minute)
	browser := w.claim("a long enough password")
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	require.NoError(t, w.k3yard.Call(w.ctx, http.MethodPost, "/webhooks", map[string]string{"name": "all", "url": receiver.URL}, http.StatusCreated, nil))
	accounts := make([]scenario.Account, projects)
	for i := range accounts {
		accounts[i] = w.hetznerAccount(fmt.Sprint("project-", i), w.box.NewToken())
		require.NoError(t, w.k3yard.AddAccount(w.ctx, accounts[i]))
	}

	var early vitals
	for round := range rounds {
		var cycles errgroup.Group
		for i, account := range accounts {
			cycles.Go(func() error { return w.cycle(browser, account.Name, fmt.Sprintf("soak-%d-%d", round, i)) })
		}
		require.NoError(t, cycles.Wait())
		if round+1 == warmUpRounds {
			early = w.vitalsAtRest()
		}
	}
	late := w.vitalsAtRest()

	flat := func(what string, spare float64, of func(vitals) float64) {
		t.Logf("%s: %.0f after the warm-up, %.0f at the end", what, of(early), of(late))
		assert.LessOrEqual(t, of(late), of(early)+spare, what)
	}
	flat("goroutines", spareHandles, func(v vitals) float64 { return v.goroutines })
	flat("open files", spareHandles, func(v vitals) float64 { return v.files })
	flat("bytes of live heap", spareHeap, func(v vitals) float64 { return v.heap })
	flat("resident bytes", spareResident, func(v vitals) float64 { return v.resident })
	for _, account := range accounts {
		assert.Empty(t, must(scenario.NewProject(account, scenario.Place{}).Inventory(w.ctx))(w), account.Name)
	}
	require.NoError(t, w.k3yard.Stop())
	t.Logf("bytes of the database: %.0f", late.database)
	stored := w.checkTables(rounds * projects)
	assert.LessOrEqual(t, int(late.database), freeBytes+4*stored, "the database's file")
}

// cycle creates a cluster while a tab watches it, uses it through the gateway, and deletes it.
func (w *world) cycle(browser *scenario.Client, account, name string) error {
	if _, err := w.k3yard.PutCluster(w.ctx, name, fmt.Sprintf("name: %s\naccount: %s\n%s%s", name, account, oneServer, oneWorker)); err != nil {
		return err
	}
	tab, err := openStream(w.ctx, browser, "/events/clusters/"+name)
	if err != nil {
		return err
	}
	defer tab.Body.Close()
	if tab.StatusCode != http.StatusOK {
		return fmt.Errorf("the stream of %s answers %s", name, tab.Status)
	}
	go func(events io.Reader) { _, _ = io.Copy(io.Discard, events) }(tab.Body)
	if _, err := w.k3yard.WaitPhase(w.ctx, name, "Ready"); err != nil {
		return err
	}
	kubeconfig, err := w.k3yard.PersonalKubeconfig(w.ctx, name)
	if err != nil {
		return err
	}
	if nodes, err := askGateway(w.ctx, kubeconfig.Text, "/api/v1/nodes"); err != nil {
		return err
	} else if nodes.Status != http.StatusOK {
		return fmt.Errorf("the gateway of %s answers %d: %s", name, nodes.Status, nodes.Body)
	}
	if err := w.k3yard.DeleteCluster(w.ctx, name); err != nil {
		return err
	}
	return w.k3yard.WaitGone(w.ctx, name)
}

// vitalsAtRest scrapes until the scrapes' own garbage has caused two collections. The collector's next goal then tells the live heap.
func (w *world) vitalsAtRest() vitals {
	time.Sleep(lingering)
	const collections = "go_gc_duration_seconds_count"
	first := w.scrape()
	last := first
	for last[collections] < first[collections]+2 {
		last = w.scrape()
	}
	v := vitals{
		goroutines: last["go_goroutines"], files: last["process_open_fds"], resident: last["process_resident_memory_bytes"],
		heap: last["go_memstats_next_gc_bytes"] / (1 + last["go_gc_gogc_percent"]/100), database: last["k3yard_database_bytes"],
	}
	require.Positive(w.t, min(v.goroutines, v.files, v.resident, v.heap, v.database), "a metric is missing: %+v", v)
	return v
}

func (w *world) scrape() map[string]float64 {
	reply := must(w.k3yard.Send(w.ctx, http.MethodGet, "/metrics", nil, nil))(w)
	require.Equal(w.t, http.StatusOK, reply.Status)
	samples := map[string]float64{}
	for line := range strings.Lines(string(reply.Body)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			samples[fields[0]] = must(strconv.ParseFloat(fields[1], 64))(w)
		}
	}
	return samples
}

// checkTables returns the bytes that all tables hold.
func (w *world) checkTables(cycles int) (stored int) {
	db := must(bolt.Open(w.database(), 0o600, &bolt.Options{ReadOnly: true}))(w)
	defer db.Close()
	require.NoError(w.t, db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, table *bolt.Bucket) error {
			stats := table.Stats()
			size := stats.LeafInuse + stats.InlineBucketInuse
			stored += size
			if growth, grows := growingTables[string(name)]; grows {
				w.t.Logf("table %s: %d records, %d bytes", name, stats.KeyN, size)
				assert.LessOrEqual(w.t, stats.KeyN, min(growth.eachCycle*cycles+2*projects, growth.kept), "records of %s", name)
			} else {
				assert.LessOrEqual(w.t, stats.KeyN, 2*projects, "records of %s", name)
				assert.LessOrEqual(w.t, size, steadyTableBytes, "bytes of %s", name)
			}
			return nil
		})
	}))
	return stored
}
