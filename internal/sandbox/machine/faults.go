package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// FaultKind is something that can go wrong with a machine.
type FaultKind string

// The kinds of fault. Clearing one undoes it.
const (
	// NeverBoots keeps a new machine from ever answering.
	NeverBoots FaultKind = "never-boots"
	// Dies stops a running machine at once, and a new one when cloud-init ends.
	Dies FaultKind = "dies"
	// LateInterface hides a private interface for DelaySeconds.
	LateInterface FaultKind = "late-interface"
	// UnconfiguredInterface leaves a private interface down and without an
	// address until dhcpcd or networkctl is run for it.
	UnconfiguredInterface FaultKind = "unconfigured-interface"
	// WrongMTU leaves a private interface at 1500 until its MTU is set.
	WrongMTU FaultKind = "wrong-mtu"
	// FailedDownload answers every request of curl with 403.
	FailedDownload FaultKind = "failed-download"
	// WrongHostKey has sshd present a key that is not on the disk.
	WrongHostKey FaultKind = "wrong-host-key"
	// DegradedCloudInit has cloud-init report recoverable errors, with status 2.
	DegradedCloudInit FaultKind = "degraded-cloud-init"
)

var faultKinds = []FaultKind{
	NeverBoots, Dies, LateInterface, UnconfiguredInterface, WrongMTU, FailedDownload, WrongHostKey, DegradedCloudInit,
}

// Fault afflicts machines until it is cleared.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Match is a part of the machines' names. Empty matches all.
	Match string `json:"match,omitempty"`
	// Count limits the fault to the next so many new machines; Dies takes
	// running ones first. Zero means every match, present and future.
	Count int `json:"count,omitempty"`
	// DelaySeconds is how late a LateInterface is, in simulated time. Zero means 45.
	DelaySeconds int `json:"delaySeconds,omitempty"`
}

type activeFault struct {
	Fault
	// Machines are those that a fault with a Count has claimed.
	Machines []int64 `json:"machines,omitempty"`
}

func (f *activeFault) claim(i *instance) {
	if len(f.Machines) < f.Count && strings.Contains(i.name, f.Match) && !slices.Contains(f.Machines, i.id) {
		f.Machines = append(f.Machines, i.id)
	}
}

type faultList struct {
	file statefile.File

	mu     sync.Mutex
	active []*activeFault
}

func loadFaults(file statefile.File) (*faultList, error) {
	l := &faultList{file: file, active: []*activeFault{}}
	return l, file.Load(&l.active)
}

func (l *faultList) change(apply func()) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	return l.file.Save(l.active)
}

func (l *faultList) claim(i *instance) error {
	return l.change(func() {
		for _, f := range l.active {
			f.claim(i)
		}
	})
}

func (l *faultList) find(i *instance, kind FaultKind) (Fault, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.active {
		if f.Kind == kind && strings.Contains(i.name, f.Match) && (f.Count == 0 || slices.Contains(f.Machines, i.id)) {
			return f.Fault, true
		}
	}
	return Fault{}, false
}

func (i *instance) networkTrouble() network.Trouble {
	trouble := network.Trouble{Unconfigured: i.has(UnconfiguredInterface), WrongMTU: i.has(WrongMTU)}
	if f, late := i.fleet.faults.find(i, LateInterface); late {
		trouble.Late = i.fleet.speed.Real(time.Duration(cmp.Or(f.DelaySeconds, 45)) * time.Second)
	}
	return trouble
}

func (f Fault) validate() error {
	if !slices.Contains(faultKinds, f.Kind) {
		return fmt.Errorf("unknown fault %q: choose from %v", f.Kind, faultKinds)
	}
	if f.Count < 0 || f.DelaySeconds < 0 {
		return errors.New("count and delaySeconds cannot be negative")
	}
	return nil
}

// Inject adds a fault, which is in force when the call returns.
func (f *Fleet) Inject(fault Fault) error {
	if err := fault.validate(); err != nil {
		return err
	}
	added := &activeFault{Fault: fault}
	for _, i := range f.all() {
		if fault.Kind == Dies && i.running() != nil {
			added.claim(i)
		}
	}
	return f.changeFaults(func() { f.faults.active = append(f.faults.active, added) })
}

// ClearFaults removes the faults of some kinds, or all if none is named.
func (f *Fleet) ClearFaults(kinds ...FaultKind) error {
	return f.changeFaults(func() {
		f.faults.active = slices.DeleteFunc(f.faults.active, func(fault *activeFault) bool {
			return len(kinds) == 0 || slices.Contains(kinds, fault.Kind)
		})
	})
}

// Faults lists the faults in force.
func (f *Fleet) Faults() []Fault {
	f.faults.mu.Lock()
	defer f.faults.mu.Unlock()
	faults := []Fault{}
	for _, fault := range f.faults.active {
		faults = append(faults, fault.Fault)
	}
	return faults
}

func (f *Fleet) changeFaults(apply func()) error {
	err := f.faults.change(apply)
	for _, i := range f.all() {
		err = errors.Join(err, i.update(func() {}))
	}
	return err
}
