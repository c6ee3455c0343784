package hosts

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/inventory"
)

// refreshEvery can be long, since every change to a lease is made here and lists at once.
const refreshEvery = time.Minute

// Listing has a machine for each lease. It takes no lock, because the engine calls it inside a transaction.
func (p *Provider) Listing() cloud.Listing { return *p.listing.Load() }

// Refresh reads the store again.
func (p *Provider) Refresh(ctx context.Context) (time.Time, error) {
	_, err := p.Recount(ctx)
	return time.Now().Add(refreshEvery), err
}

// Recount reads the store again.
func (p *Provider) Recount(context.Context) (cloud.Listing, error) {
	p.records.Lock()
	defer p.records.Unlock()
	listing := p.relist()
	return listing, listing.Err
}

// relist needs the records' lock.
func (p *Provider) relist() cloud.Listing {
	all, err := p.store.Hosts(p.account)
	listing := cloud.Listing{Known: err == nil, Err: err}
	for _, h := range all {
		if h.Lease != nil {
			listing.Resources = append(listing.Resources, machine(h))
		}
	}
	p.listing.Store(&listing)
	return listing
}

// changeLease updates a host, given the account's hosts as they are, and lists again.
func (p *Provider) changeLease(name string, change func(h *inventory.Host, all []*inventory.Host) error) (*inventory.Host, error) {
	p.records.Lock()
	defer p.records.Unlock()
	h, err := p.update(name, change)
	return h, errors.Join(err, p.relist().Err)
}

// update needs the records' lock.
func (p *Provider) update(name string, change func(h *inventory.Host, all []*inventory.Host) error) (*inventory.Host, error) {
	all, err := p.store.Hosts(p.account)
	if err != nil {
		return nil, err
	}
	return p.store.UpdateHost(p.account, name, nil, func(h *inventory.Host) error { return change(h, all) })
}

func machine(h *inventory.Host) cloud.Resource {
	literal, _ := netip.ParseAddr(h.Address)
	return cloud.Resource{
		Kind: cloud.Machine, ID: h.Lease.ID, Name: h.Lease.Node, Owner: h.Lease.ClusterID, State: cloud.Available,
		Host: h.Name, Address: h.Address, PublicIP: literal, NodeIPv4: h.Lease.IPv4, NodeIPv6: h.Lease.IPv6, Arch: h.Report.Facts.Arch,
		BehindBastion: h.Bastion != "",
	}
}

// Exists is true of a lease that has not been given up.
func (p *Provider) Exists(_ context.Context, r cloud.Resource) (bool, error) {
	h, err := p.lentAs(r.ID)
	return h != nil, err
}

// lentAs reads the host that has a lease. It is nil if none has.
func (p *Provider) lentAs(machineID string) (*inventory.Host, error) {
	listing := p.Listing()
	lent, listed := listing.Resources.Find(cloud.Ref{Kind: cloud.Machine, ID: machineID})
	if !listed {
		return nil, listing.Err
	}
	h, err := p.store.Host(p.account, lent.Host)
	if err != nil || leaseID(h.Lease) != machineID {
		return nil, err
	}
	return h, nil
}

func leaseID(lease *inventory.Lease) string {
	if lease == nil {
		return ""
	}
	return lease.ID
}

// Expect implements cloud.Provider. Only k3yard changes the inventory.
func (p *Provider) Expect(cloud.Kind) {}
