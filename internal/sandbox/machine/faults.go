package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/k3s"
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
	// Hangs silences the machines that are running now, each until its power is
	// cut, as a reset does.
	Hangs FaultKind = "hangs"
	// BrokenK3s ends k3s, and fails every start of it, even after a reboot.
	BrokenK3s FaultKind = "broken-k3s"
	// BadRelease fails every start of the k3s release named by Version.
	BadRelease FaultKind = "bad-release"
	// NeverRegisters keeps a starting kubelet from its Node. A server still joins etcd.
	NeverRegisters FaultKind = "never-registers"
	// FailedSnapshot fails every etcd snapshot, as a full disk does.
	FailedSnapshot FaultKind = "failed-snapshot"
)

var faultKinds = []FaultKind{
	NeverBoots, Dies, LateInterface, UnconfiguredInterface, WrongMTU, FailedDownload, WrongHostKey, DegradedCloudInit,
	Hangs, BrokenK3s, BadRelease, NeverRegisters, FailedSnapshot,
}

// Fault afflicts machines until it is cleared.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Match is a part of the machines' names. Empty matches all.
	Match string `json:"match,omitempty"`
	// Count limits the fault to the next so many new machines; Dies and BrokenK3s
	// take running ones first. Zero means every match, present and future.
	Count int `json:"count,omitempty"`
	// DelaySeconds is how late a LateInterface is, in simulated time. Zero means 45.
	DelaySeconds int `json:"delaySeconds,omitempty"`
	// Version is the release that a BadRelease spoils, such as v1.36.6+k3s1.
	Version string `json:"version,omitempty"`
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
			if f.Kind != Hangs {
				f.claim(i)
			}
		}
	})
}

// release ends a machine's hang.
func (l *faultList) release(i *instance) error {
	return l.change(func() {
		l.active = slices.DeleteFunc(l.active, func(f *activeFault) bool {
			if f.Kind != Hangs {
				return false
			}
			f.Machines = slices.DeleteFunc(f.Machines, func(id int64) bool { return id == i.id })
			return len(f.Machines) == 0
		})
	})
}

func (l *faultList) find(i *instance, kind FaultKind) (Fault, bool) {
	return l.findFunc(i, func(f Fault) bool { return f.Kind == kind })
}

func (l *faultList) findFunc(i *instance, wanted func(Fault) bool) (Fault, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.active {
		if wanted(f.Fault) && strings.Contains(i.name, f.Match) && (f.Count == 0 || slices.Contains(f.Machines, i.id)) {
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

var (
	errBrokenK3s  = errors.New("failed to start containerd: exit status 1")
	errBadRelease = errors.New("kubelet exited: failed to run Kubelet: invalid kernel flag")
)

func (i *instance) k3sTrouble(version string) k3s.Trouble {
	trouble := k3s.Trouble{NeverRegisters: i.has(NeverRegisters), FailedSnapshot: i.has(FailedSnapshot)}
	if _, bad := i.fleet.faults.findFunc(i, func(f Fault) bool { return f.Kind == BadRelease && f.Version == version }); bad {
		trouble.Fatal = errBadRelease
	}
	if i.has(BrokenK3s) {
		trouble.Fatal = errBrokenK3s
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
	if (fault.Kind == BadRelease) != (fault.Version != "") {
		return fmt.Errorf("%s needs a version, and no other fault takes one", BadRelease)
	}
	added := &activeFault{Fault: fault}
	all := f.all()
	if fault.Kind == Hangs {
		added.Count = cmp.Or(fault.Count, len(all))
	}
	for _, i := range all {
		if slices.Contains([]FaultKind{Dies, Hangs, BrokenK3s}, fault.Kind) && i.running() != nil {
			added.claim(i)
		}
	}
	if fault.Kind == Hangs && added.Machines == nil {
		return fmt.Errorf("%w is running that matches %q", ErrUnknownMachine, fault.Match)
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
		if i.has(BrokenK3s) {
			f.world.Crash(i.id, errBrokenK3s)
		}
	}
	return err
}
