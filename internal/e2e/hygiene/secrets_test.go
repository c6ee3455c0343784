package hygiene

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const patience = 8 * time.Minute

// planted is a world in which every secret is a marker.
type planted struct {
	*world
	*recorder
	admin   *scenario.Client
	tattler string
	markers []marker
}

func TestNoSecretShowsAnywhere(t *testing.T) {
	t.Parallel()
	metricsToken := rand.Text() + rand.Text()
	w := start(t, patience, append(confined(t), "K3YARD_LOG_LEVEL=debug", "K3YARD_METRICS_TOKEN="+metricsToken)...)
	p := &planted{world: w, recorder: w.record(), tattler: tattler(t)}
	p.plant("metrics token", "", metricsToken)
	p.plant("bootstrap token", "", w.k3yard.Token)

	p.plantInPeople()
	p.plantInWebhooks()
	p.plantInStorage()
	p.plantInClouds()
	p.plantInHosts()
	p.plantInClusters()
	p.plantInSingleSignOn()
	p.plantInBadRequests()

	pages := p.crawl(p.admin)
	t.Log("routes with nothing to show:", p.readAPI(p.describe()))
	for _, path := range []string{"/metrics", "/readyz", "/api/v1/clusters/shop/outputs?format=ansible"} {
		reply := must(w.k3yard.Send(w.ctx, http.MethodGet, path, nil, nil))(w)
		require.Equal(t, http.StatusOK, reply.Status, path)
	}
	p.recordDataFolder()
	p.add(&output{source: "log", body: []byte(w.k3yard.Output())})

	outputs := p.all()
	p.search(outputs)
	for source, says := range map[string]string{
		"GET /clusters/shop": "shop", "GET /events/clusters/shop": "data: ", "GET /audit.csv": "cluster.create", "GET /costs/export": "shop", "GET /metrics": "shop",
		"GET /api/v1/clusters/broken/log": "[secret]", webhookEvent: "broken", "log": "DEBUG", "file k3yard.db": "shop", "backup": "shop",
	} {
		assert.True(t, holds(outputs, source, says), "the search did not get to see %q in %s", says, source)
	}
	t.Logf("%d secrets, %d outputs: %d pages crawled, %d streams, %d API answers, %d webhook events", len(p.markers), len(outputs),
		len(pages), count(outputs, "GET /events/"), count(outputs, "GET /api/"), count(outputs, webhookEvent))
}

func holds(outputs []output, source, text string) bool {
	for _, o := range outputs {
		if strings.HasPrefix(o.source, source) && bytes.Contains(o.body, []byte(text)) {
			return true
		}
	}
	return false
}

func (p *planted) plant(name, givenBy string, secrets ...string) {
	p.t.Helper()
	for _, secret := range secrets {
		require.GreaterOrEqual(p.t, len(secret), 16, "%s is too short to search for", name)
	}
	p.markers = append(p.markers, newMarker(name, givenBy, secrets...))
}

// fresh makes a secret that k3yard never has to give out.
func (p *planted) fresh(name string) string {
	secret := rand.Text()
	p.plant(name, "", secret)
	return secret
}

// search wants a secret that k3yard hands out in exactly one answer, which also shows that it can be found.
func (p *planted) search(outputs []output) {
	given := make([]int, len(p.markers))
	for _, o := range outputs {
		text := fmt.Appendf(nil, "%v\n%s", o.header, o.body)
		for i, m := range p.markers {
			if around, found := m.find(text); found && m.givenBy != "" && strings.HasPrefix(o.source, m.givenBy) {
				given[i]++
			} else if found {
				p.t.Errorf("%s shows in %s: %s", m.name, o.source, around)
			}
		}
	}
	for i, m := range p.markers {
		if m.givenBy != "" {
			assert.Equal(p.t, 1, given[i], "answers of %s with %s", m.givenBy, m.name)
		}
	}
}

// recordDataFolder adds each file but the sealing key, and a backup without its encryption.
func (p *planted) recordDataFolder() {
	keyFile := filepath.Join(p.dataDir, "sealing.key")
	key := strings.TrimSpace(string(must(os.ReadFile(keyFile))(p.world)))
	p.plant("sealing key", "", key)
	backup := must(p.k3yard.Send(p.ctx, http.MethodGet, "/api/v1/backups/download", nil, nil))(p.world)
	decrypted := must(age.Decrypt(bytes.NewReader(backup.Body), must(age.NewScryptIdentity(key))(p.world)))(p.world)
	for name, content := range p.unpack(decrypted) {
		p.add(&output{source: "backup's " + name, body: []byte(content)})
	}
	require.NoError(p.t, p.k3yard.Stop())
	require.NoError(p.t, filepath.WalkDir(p.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && path != keyFile {
			p.add(&output{source: "file " + entry.Name(), body: must(os.ReadFile(path))(p.world)})
		}
		return err
	}))
}

// unpack returns the files of a gzipped tar archive, by name.
func (w *world) unpack(packed io.Reader) map[string]string {
	files := map[string]string{}
	archive := tar.NewReader(must(gzip.NewReader(packed))(w))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(w.t, err)
		files[filepath.Base(header.Name)] = string(must(io.ReadAll(archive))(w))
	}
}
