package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

const leaseIDLength = 16

// CreateMachine lends a host that passes all of its checks now, and has a path to its peers. It changes nothing on the host.
func (p *Provider) CreateMachine(ctx context.Context, order cloud.MachineOrder) (cloud.Resource, error) {
	h, err := p.available(order)
	if err == nil && h.Lease == nil {
		h, err = p.claim(ctx, h, order)
	}
	if errors.Is(err, ErrEdited) {
		// The change may have been another cluster's claim.
		_, taken := p.available(order)
		err = cmp.Or(taken, err)
	}
	if err != nil {
		return cloud.Resource{}, err
	}
	return machine(h), nil
}

// available finds the order's host, which has either no lease or the order's own.
func (p *Provider) available(order cloud.MachineOrder) (*inventory.Host, error) {
	p.records.Lock()
	defer p.records.Unlock()
	all, err := p.store.Hosts(p.account)
	if err != nil {
		return nil, err
	}
	h := named(all, order.Host)
	if h == nil || h.BastionOnly {
		return nil, &cloud.StuckError{Message: "The account has no host " + order.Host + " that a cluster may use.", Advice: "Add it to the account, or edit the spec."}
	}
	return h, p.mayHold(h, order)
}

func (p *Provider) mayHold(h *inventory.Host, order cloud.MachineOrder) error {
	clusters, err := p.store.Clusters()
	if err != nil {
		return err
	}
	if holder := h.Holder(clusters); holder != "" && holder != order.Owner {
		return fmt.Errorf("%w: another cluster holds %s", cloud.ErrSoldOut, h.Name)
	}
	if h.Lease != nil && h.Lease.Node != order.Name {
		// A former node of this cluster, which is about to be released.
		return fmt.Errorf("%s is still held for the node %s", h.Name, h.Lease.Node)
	}
	return nil
}

func named(all []*inventory.Host, name string) *inventory.Host {
	if i := slices.IndexFunc(all, func(h *inventory.Host) bool { return h.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func (p *Provider) claim(ctx context.Context, h *inventory.Host, order cloud.MachineOrder) (*inventory.Host, error) {
	v, err := p.enter(ctx, h, remote.Connect)
	if err != nil {
		return nil, err
	}
	defer v.leave()
	v.examine(ctx, h)
	switch h, err = p.record(ctx, v); {
	case err != nil:
		return nil, err
	case len(h.Report.Failures()) > 0:
		return nil, stuck(h.Name, h.Report.Failures())
	case v.conn == nil || h.State() != inventory.StateFree:
		return nil, ErrEdited // Only a later check can have put another outcome there.
	}
	lease, err := newLease(h, order)
	if err != nil {
		return nil, err
	}
	if err := p.requirePaths(ctx, v.conn, h, lease, order); err != nil {
		return nil, err
	}
	return p.changeLease(h.Name, func(now *inventory.Host, all []*inventory.Host) error {
		if !sameRevision(h, now) || now.State() != inventory.StateFree {
			return ErrEdited
		}
		now.Lease = lease
		return addressClash(now.Name, lease, slices.DeleteFunc(all, func(other *inventory.Host) bool {
			return other.Lease == nil || other.Lease.ClusterID != order.Owner
		}))
	})
}

// newLease takes an address of each family that the cluster has.
func newLease(h *inventory.Host, order cloud.MachineOrder) (*inventory.Lease, error) {
	lease := &inventory.Lease{ID: cluster.RandomName(leaseIDLength), ClusterID: order.Owner, Node: order.Name, Distribution: order.Distribution, Since: time.Now().UTC()}
	for _, prefix := range order.Ranges {
		family, taken, found := "IPv6", &lease.IPv6, h.Report.Facts.IPv6
		if prefix.Addr().Is4() {
			family, taken, found = "IPv4", &lease.IPv4, h.Report.Facts.IPv4
		}
		if *taken = found; !found.IsValid() {
			return nil, &cloud.StuckError{
				Message: fmt.Sprintf("%s has no %s address for its node, which the range %s needs.", h.Name, family, prefix),
				Advice:  "Give the interface over which nodes reach it such an address, and retry.",
			}
		}
	}
	return lease, nil
}

// nodeAddresses are those of the host's lease, or else those that it would get.
func nodeAddresses(h *inventory.Host) (ipv4, ipv6 netip.Addr) {
	if h.Lease != nil {
		return h.Lease.IPv4, h.Lease.IPv6
	}
	return h.Report.Facts.IPv4, h.Report.Facts.IPv6
}

func addressClash(name string, lease *inventory.Lease, others []*inventory.Host) error {
	for _, other := range others {
		ipv4, ipv6 := nodeAddresses(other)
		for _, address := range []netip.Addr{ipv4, ipv6} {
			if address.IsValid() && (address == lease.IPv4 || address == lease.IPv6) {
				return &cloud.StuckError{
					Message: fmt.Sprintf("%s and %s have the same node address, %s.", name, other.Name, address),
					Advice:  "If they are one machine, take one of them out. Otherwise give each its own private address in the account's list of hosts. Then retry.",
				}
			}
		}
	}
	return nil
}

// stuck tells of every failed check, and of each fix once.
func stuck(host string, failures []inventory.Finding) error {
	var details, fixes []string
	for _, f := range failures {
		details = append(details, f.Detail)
		if !slices.Contains(fixes, f.Fix) {
			fixes = append(fixes, f.Fix)
		}
	}
	which := "the check "
	if len(failures) > 1 {
		which = "the checks "
	}
	return &cloud.StuckError{
		Message: host + " failed " + which + cluster.All(checkNames(failures)) + ". " + strings.Join(details, " "),
		Advice:  "k3yard has changed nothing there. " + strings.Join(fixes, " ") + " Then retry.",
	}
}
