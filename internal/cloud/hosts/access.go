package hosts

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// handshakesAtOnce stays well below the ten unfinished sign-ins at which OpenSSH begins to drop connections.
const handshakesAtOnce = 4

// ErrEdited says that a host's record changed while the host was being looked at. Asking again is safe.
var ErrEdited = errors.New("the host's record changed meanwhile")

var errUntrusted = fmt.Errorf("%w, and none is trusted yet", remote.ErrHostKey)

// Access is the way into a lent host as its record has it now.
func (p *Provider) Access(machineID string, _ remote.Target) (remote.Target, error) {
	h, err := p.lentAs(machineID)
	switch {
	case err != nil:
		return remote.Target{}, err
	case h == nil:
		return remote.Target{}, errors.New("the cluster no longer holds that host")
	case h.HostKey == "":
		return remote.Target{}, errUntrusted
	}
	return p.target(h)
}

// target fails with ErrEdited rather than pair one revision's address with another's secret.
func (p *Provider) target(h *inventory.Host) (target remote.Target, err error) {
	target.Name = h.Name
	if target.Login, err = p.login(h); err != nil {
		return remote.Target{}, err
	}
	if h.Bastion != "" {
		if target.Bastion, err = p.bastionLogin(h.Bastion); err != nil {
			return remote.Target{}, err
		}
	}
	now, err := p.store.Host(p.account, h.Name)
	if err != nil {
		return remote.Target{}, err
	} else if !sameRevision(h, now) {
		return remote.Target{}, ErrEdited
	}
	return target, nil
}

func (p *Provider) login(h *inventory.Host) (remote.Login, error) {
	secret, err := p.store.HostSecret(p.account, h.Name)
	if err != nil {
		return remote.Login{}, err
	}
	login := remote.Login{Address: h.Endpoint(), User: h.User, Secret: *secret}
	if h.HostKey != "" {
		login.HostKeys = []string{h.HostKey}
	}
	return login, nil
}

func (p *Provider) bastionLogin(name string) (*remote.Login, error) {
	bastion, err := p.store.Host(p.account, name)
	if err != nil {
		return nil, err
	}
	if bastion.HostKey == "" {
		return nil, &remote.BastionError{Address: bastion.Endpoint(), Err: errUntrusted}
	}
	login, err := p.login(bastion)
	return &login, err
}

// sameRevision also tells a host from one that was removed and added again under its name.
func sameRevision(a, b *inventory.Host) bool {
	return a.Revision == b.Revision && a.AddedAt.Equal(b.AddedAt) && a.SameSettings(b)
}

// doors queues handshakes at each SSH server, since all hosts of a cluster look at each other at once.
type doors struct{ queues sync.Map }

// pass waits for a turn at the first server on the way to a target. That is a bastion for all hosts behind it.
func (d *doors) pass(ctx context.Context, target remote.Target) (done func(), err error) {
	address := target.Address
	if target.Bastion != nil {
		address = target.Bastion.Address
	}
	found, _ := d.queues.LoadOrStore(address, make(chan struct{}, handshakesAtOnce))
	queue := found.(chan struct{})
	select {
	case queue <- struct{}{}:
		return func() { <-queue }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
