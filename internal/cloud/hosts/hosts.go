// Package hosts is the provider that lends machines which people already have.
// It reaches them over SSH, and keeps who holds each one in the store.
package hosts

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// Store is where the hosts, and the clusters that may want them, are kept.
type Store interface {
	Hosts(account string) ([]*inventory.Host, error)
	Host(account, name string) (*inventory.Host, error)
	HostSecret(account, name string) (*remote.Secret, error)
	UpdateHost(account, name string, secret *remote.Secret, change func(*inventory.Host) error) (*inventory.Host, error)
	Clusters() ([]*cluster.Cluster, error)
}

// Provider is one account's hosts. It holds no connection between calls.
type Provider struct {
	store   Store
	account string
	route   remote.Route
	*shared
}

// shared is common to all providers of an account, so that a call which outlasts
// the reopening of its account still shows in the listing.
type shared struct {
	// records is held while the store is read in order to write it or the listing. It is never held across SSH.
	records sync.Mutex
	listing atomic.Pointer[cloud.Listing]
	doors   doors
}

// Connector opens accounts whose hosts are in db. Its providers are of type *Provider.
func Connector(db Store) cloud.Connector {
	var accounts sync.Map
	return func(account cloud.Account, _ cloud.Credentials) (cloud.Provider, error) {
		route, err := account.Route()
		if err != nil {
			return nil, err
		}
		state, _ := accounts.LoadOrStore(account.Name, &shared{})
		p := &Provider{store: db, account: account.Name, route: route, shared: state.(*shared)}
		if _, err := p.Recount(context.Background()); err != nil {
			return nil, err
		}
		return p, nil
	}
}

// Verify has nothing to ask: each host has credentials of its own, which its checks try.
func (p *Provider) Verify(context.Context) error { return nil }

// PowerOn is left to a person.
func (p *Provider) PowerOn(_ context.Context, machine cloud.Resource) error {
	return &cloud.StuckError{Message: "k3yard has no power over " + machine.Host + ", and cannot switch it on.", Advice: powerAdvice}
}

// Reset is left to a person.
func (p *Provider) Reset(_ context.Context, machine cloud.Resource) error {
	return &cloud.StuckError{Message: "k3yard has no power over " + machine.Host + ", and cannot reset it.", Advice: powerAdvice}
}

const powerAdvice = "Start it at its console or its power switch, or take the host out of the cluster."

// Close has nothing to end.
func (p *Provider) Close() {}
