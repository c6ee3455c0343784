package machine

import (
	"sync"
	"sync/atomic"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
)

// instance is one machine, on or off.
type instance struct {
	fleet  *Fleet
	id     int64
	name   string
	disk   *disk.Disk
	counts sshd.Counts
	// sudoFailures counts wrong passwords.
	sudoFailures atomic.Int64
	// host is nil for a cloud's machine.
	host *Host
	boot atomic.Pointer[boot]

	// power is held while a boot starts or ends, so nothing in a boot may take it.
	power            sync.Mutex
	spec             compute.Machine
	powered, retired bool
	// warm makes the next boot take no time, as if the machine had been on all along.
	warm bool
}

// running returns the present boot, or nil. The instance may be nil too.
func (i *instance) running() *boot {
	if i == nil {
		return nil
	}
	if b := i.boot.Load(); b != nil && b.alive() {
		return b
	}
	return nil
}

// isNew reports whether the machine has yet to boot for the first time.
func (i *instance) isNew() bool { return !i.disk.Exists(hostnameFile) }

func (i *instance) has(kind FaultKind) bool {
	_, found := i.fleet.faults.find(i, kind)
	return found
}

// update applies a change, then starts or ends the boot as power and faults demand.
func (i *instance) update(change func()) error {
	i.power.Lock()
	defer i.power.Unlock()
	change()
	broken := i.has(Dies) || i.has(Hangs)
	if i.isNew() {
		broken = i.has(NeverBoots)
	}
	wanted := i.powered && !i.retired && !broken
	if b := i.running(); b != nil && wanted {
		b.network.SetLinks(i.spec.Links)
		return nil
	}
	if b := i.boot.Swap(nil); b != nil {
		b.end()
	}
	if !wanted {
		return nil
	}
	b, err := startBoot(i, i.spec)
	i.boot.Store(b)
	i.warm = false
	return err
}

func (i *instance) retire() error {
	return i.update(func() { i.retired = true })
}
