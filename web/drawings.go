package web

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views"
)

// drawingLife bounds the age of what a drawing shows besides its records, such as clocks and prices.
const drawingLife = 200 * time.Millisecond

// csrfSlot stands in a shared drawing where each stream puts its own token. No user's text can hold it, since it is never sent.
var csrfSlot = rand.Text()

// drawings lets streams that show the same thing render it once. Each has first
// asked the service what its reader may see, so only the rendering is shared.
type drawings struct {
	mu     sync.Mutex
	recent map[drawingKey]*drawing
}

type drawingKey struct {
	// page is without its user and its token.
	page views.Page
	// subject names the view, and all in it that depends on the reader.
	subject string
}

type drawing struct {
	// records are compared by address: the service hands out the same one until it changes.
	records []*cluster.Cluster
	data    func() (string, error)
}

// get returns a recent drawing of the same records, or else renders one.
func (d *drawings) get(page views.Page, subject string, records []*cluster.Cluster, render func(views.Page) (string, error)) (string, error) {
	page.User, page.CSRF = "", csrfSlot
	key := drawingKey{page, subject}
	d.mu.Lock()
	found := d.recent[key]
	if found == nil || !slices.Equal(found.records, records) {
		found = &drawing{records: records, data: sync.OnceValues(func() (string, error) { return render(page) })}
		if d.recent == nil {
			d.recent = map[drawingKey]*drawing{}
		}
		d.recent[key] = found
		time.AfterFunc(drawingLife, func() { d.forget(key, found) })
	}
	d.mu.Unlock()
	return found.data()
}

func (d *drawings) forget(key drawingKey, old *drawing) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.recent[key] == old {
		delete(d.recent, key)
	}
}
