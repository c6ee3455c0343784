//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/lab/relay"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// balancers runs the cloud's load balancers. It is not safe for concurrent use.
type balancers struct {
	network *network
	running map[int64]*balancer
}

// set keeps a balancer's connections open if only its targets change.
func (all *balancers) set(wanted []hetzner.Balancer) error {
	var err error
	for id, b := range all.running {
		if !slices.ContainsFunc(wanted, b.serves) {
			delete(all.running, id)
			err = errors.Join(err, b.stop())
		}
	}
	for _, spec := range wanted {
		if b := all.running[spec.ID]; b != nil {
			b.targets.Store(&spec.Targets)
			continue
		}
		b := &balancer{spec: spec, network: all.network}
		b.targets.Store(&spec.Targets)
		all.running[spec.ID] = b
		err = errors.Join(err, b.start())
	}
	return err
}

// balancer has its addresses on the routers, and relays from there.
type balancer struct {
	spec    hetzner.Balancer
	network *network
	targets atomic.Pointer[[]hetzner.Target]

	public, private *frontend
	cancel          context.CancelFunc
	relays          errgroup.Group
}

type frontend struct {
	router  namespace
	address netip.Addr
}

func (b *balancer) serves(spec hetzner.Balancer) bool {
	spec.Targets = b.spec.Targets
	return reflect.DeepEqual(spec, b.spec)
}

func (b *balancer) frontends() []*frontend {
	return slices.DeleteFunc([]*frontend{b.public, b.private}, func(f *frontend) bool { return f == nil })
}

func (b *balancer) start() error {
	var ctx context.Context
	ctx, b.cancel = context.WithCancel(context.Background())
	if b.spec.PublicIP.IsValid() {
		b.public = &frontend{b.network.internet, b.spec.PublicIP}
	}
	if link := b.spec.Link; link != nil {
		router, err := b.network.join(link.NetworkID)
		if err != nil {
			return err
		}
		b.private = &frontend{router, link.IP}
	}
	var err error
	for _, f := range b.frontends() {
		err = errors.Join(err, f.router.ip("address add %s/32 dev lo", f.address))
		for _, service := range b.spec.Services {
			err = errors.Join(err, b.serve(ctx, f, service))
		}
	}
	return err
}

func (b *balancer) serve(ctx context.Context, f *frontend, service hetzner.Service) error {
	if service.ProxyProtocol {
		return fmt.Errorf("balancer %d: the lab does not speak the PROXY protocol", b.spec.ID)
	}
	listener, err := f.router.listen(netip.AddrPortFrom(f.address, service.ListenPort))
	if err != nil {
		return err
	}
	r := relay.Relay{
		Targets: func() (targets []netip.AddrPort) {
			for _, target := range *b.targets.Load() {
				targets = append(targets, netip.AddrPortFrom(target.IP, service.DestinationPort))
			}
			return targets
		},
		Dial: func(ctx context.Context, target netip.AddrPort) (net.Conn, error) {
			return b.dialHealthy(ctx, target, service.HealthPort)
		},
	}
	b.relays.Go(func() error { return r.Serve(ctx, listener) })
	return nil
}

// dialHealthy makes a TCP health check for each connection, not on a timer.
func (b *balancer) dialHealthy(ctx context.Context, target netip.AddrPort, healthPort uint16) (net.Conn, error) {
	from := b.private
	if publicRange.Contains(target.Addr()) {
		from = b.public
	}
	if from == nil {
		return nil, fmt.Errorf("no interface leads to %s", target)
	}
	if healthPort != target.Port() {
		check, err := from.router.dial(ctx, from.address, netip.AddrPortFrom(target.Addr(), healthPort))
		if err != nil {
			return nil, err
		}
		_ = check.Close()
	}
	return from.router.dial(ctx, from.address, target)
}

func (b *balancer) stop() error {
	b.cancel()
	err := b.relays.Wait()
	for _, f := range b.frontends() {
		err = errors.Join(err, f.router.ip("address delete %s/32 dev lo", f.address))
	}
	if b.private != nil {
		err = errors.Join(err, b.network.leave(b.spec.Link.NetworkID))
	}
	return err
}
