//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// rebootStatus is how systemd-nspawn ends when its machine reboots.
const rebootStatus = 133

var errClosed = errors.New("the lab is closed")

// fleet runs the simulated cloud's servers, and the hosts, as real machines.
type fleet struct {
	network    *network
	layers     string // the read-only part of every disk, as an overlay's lowerdir
	kubernetes string

	mu        sync.Mutex
	running   map[int64]*machine
	hosts     map[int64]*Host
	closed    bool
	rebootErr error // has no caller to tell, until close
}

var _ compute.Backend = (*fleet)(nil)

func (f *fleet) disks() string { return filepath.Join(f.network.record.dir, "disks") }

func (f *fleet) diskOf(id int64) string { return filepath.Join(f.disks(), fmt.Sprint(id)) }

// adopt makes the machine with the host's id boot as that host.
func (f *fleet) adopt(h Host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts[h.id] = &h
}

// PowerOn boots Debian 12, whatever image was asked for. For Ubuntu, it has systemd-resolved on.
func (f *fleet) PowerOn(server compute.Machine) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.powerOn(server)
}

func (f *fleet) powerOn(server compute.Machine) error {
	switch {
	case f.closed:
		return errClosed
	case server.Arch != "x86":
		return fmt.Errorf("the lab has no %s machines", server.Arch)
	case f.running[server.ID] != nil:
		return nil
	}
	m := &machine{Machine: server, host: f.hosts[server.ID], disk: f.diskOf(server.ID), network: f.network}
	err := m.prepareDisk()
	if err == nil {
		err = m.connect()
	}
	if err == nil {
		err = m.boot(f.layers, f.kubernetes)
	}
	if err != nil {
		return errors.Join(err, m.cutPower())
	}
	f.running[m.ID] = m
	go f.bringBack(m)
	return nil
}

// bringBack boots a machine again when it reboots itself. Only its disk carries over.
func (f *fleet) bringBack(m *machine) {
	if exit, ok := errors.AsType[*exec.ExitError](m.process.Wait()); !ok || exit.ExitCode() != rebootStatus {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running[m.ID] == m {
		delete(f.running, m.ID)
		f.rebootErr = errors.Join(f.rebootErr, m.cutPower(), f.powerOn(m.Machine))
	}
}

// SetLinks plugs and unplugs private interfaces.
func (f *fleet) SetLinks(id int64, links []compute.Link) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.running[id]; m != nil {
		m.Links = links
		return m.setLinks(links)
	}
	return fmt.Errorf("machine %d is not on", id)
}

// PowerOff kills every process of a machine.
func (f *fleet) PowerOff(id int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.running[id]
	if m == nil {
		return nil
	}
	delete(f.running, id)
	return m.cutPower()
}

// Destroy also removes the disk.
func (f *fleet) Destroy(id int64) error {
	if err := f.PowerOff(id); err != nil {
		return err
	}
	return os.RemoveAll(f.diskOf(id))
}

// Dial connects from inside the machine, so no firewall is in the way.
func (f *fleet) Dial(ctx context.Context, id int64, _ netip.Addr, to netip.AddrPort) (net.Conn, error) {
	f.mu.Lock()
	m := f.running[id]
	f.mu.Unlock()
	if m == nil {
		return nil, fmt.Errorf("machine %d is not on", id)
	}
	return m.namespace.dial(ctx, netip.Addr{}, to)
}

func (f *fleet) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	err := f.rebootErr
	for id, m := range f.running {
		delete(f.running, id)
		err = errors.Join(err, m.cutPower())
	}
	return err
}
