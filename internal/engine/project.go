package engine

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/release"
	"github.com/k3yard/k3yard/internal/remote"
)

// pricesFor is how long the prices of what is running go without being read again.
const pricesFor = 6 * time.Hour

// Project is an open account. One goroutine lists it for all of its clusters,
// and only while it has any.
type Project struct {
	link      atomic.Pointer[link]
	catalogue atomic.Pointer[cluster.Catalogue]
	users     atomic.Int32
	// listed tells the clusters that the listing may have changed.
	listed events.Broker
	poke   chan struct{}
	stop   context.CancelFunc
}

// link is all that is replaced when an account's credentials are.
type link struct {
	account  *cloud.Account
	token    string
	provider cloud.Provider
	releases map[cluster.Distribution]*release.Source
	route    remote.Route
}

func (e *Engine) open(project *Project, name string) error {
	account, accountErr := e.store.Account(name)
	credentials, credentialsErr := e.store.Credentials(name)
	if err := errors.Join(accountErr, credentialsErr); err != nil {
		return err
	}
	l := &link{account: account, token: credentials.Token}
	client, err := account.HTTPClient()
	if err != nil {
		return err
	}
	l.releases = map[cluster.Distribution]*release.Source{}
	for _, d := range []cluster.Distribution{cluster.K3s, cluster.RKE2} {
		l.releases[d] = release.NewSource(d, account.Mirror, client)
	}
	if l.route, err = account.Route(); err != nil {
		return err
	}
	if l.provider, err = e.connect(*account, *credentials); err != nil {
		return err
	}
	if old := project.link.Swap(l); old != nil {
		old.close()
	}
	events.Signal(project.poke)
	return nil
}

func (l *link) close() {
	l.provider.Close()
	for _, source := range l.releases {
		source.Close()
	}
}

func (p *Project) close() {
	p.stop()
	p.link.Load().close()
}

// Account is the project's settings.
func (p *Project) Account() *cloud.Account { return p.link.Load().account }

// Provider is the project's cloud.
func (p *Project) Provider() cloud.Provider { return p.link.Load().provider }

// Releases is where the project's machines get a distribution. For one that has no channels of its own, it is k3s's.
func (p *Project) Releases(d cluster.Distribution) *release.Source {
	sources := p.link.Load().releases
	return cmp.Or(sources[d], sources[cluster.K3s])
}

// Catalogue is what the project can order now.
func (p *Project) Catalogue(ctx context.Context) (*cluster.Catalogue, error) {
	catalogue, err := p.Provider().Catalogue(ctx)
	if err == nil {
		p.catalogue.Store(catalogue)
	}
	return catalogue, err
}

// Recount lists the project afresh.
func (p *Project) Recount(ctx context.Context) (cloud.Listing, error) {
	defer events.Signal(p.poke)
	return p.Provider().Recount(ctx)
}

// expect has a kind listed soon, since something besides k3yard is changing it.
func (p *Project) expect(kind cloud.Kind) {
	p.Provider().Expect(kind)
	events.Signal(p.poke)
}

// use wakes the caller after each listing, until it lets go.
func (p *Project) use() (listed <-chan struct{}, letGo func()) {
	listed, cancel := p.listed.Subscribe(events.AllClusters)
	p.users.Add(1)
	events.Signal(p.poke)
	return listed, func() {
		cancel()
		p.users.Add(-1)
	}
}

func (p *Project) watch(ctx context.Context) {
	var pricedAt time.Time
	for {
		var due <-chan time.Time
		if p.users.Load() > 0 {
			// A failure is in the listing, where each cluster finds it.
			next, err := p.Provider().Refresh(ctx)
			if err == nil && p.Provider().Listing().Known && time.Since(pricedAt) > pricesFor {
				if _, err := p.Catalogue(ctx); err == nil {
					pricedAt = time.Now()
				}
			}
			p.listed.Publish(events.AllClusters)
			due = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-p.poke:
		case <-due:
		}
	}
}

// LastCatalogue is the catalogue as it was last read, or nil.
func (p *Project) LastCatalogue() *cluster.Catalogue { return p.catalogue.Load() }
