package standin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// MachineKind is the Kind of a virtual machine. Each cloud names its other kinds as its API does.
const MachineKind = "machine"

// Resource is something that exists in a project.
type Resource struct {
	Kind   string            `json:"kind"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
}

// Faults are troubles for one project. They are not saved across a restart. Serve sees to Requests, and the cloud to the rest.
type Faults struct {
	SoldOut []SoldOut `json:"sold_out,omitempty"`
	// MostMachines is a quota.
	MostMachines *int `json:"most_machines,omitempty"`
	// NoQuota names the types whose family has a quota of zero.
	NoQuota []string `json:"no_quota,omitempty"`
	// ReadOnly takes away the right to change anything, and Revoked makes the secret and its tokens worthless.
	ReadOnly bool `json:"read_only,omitempty"`
	Revoked  bool `json:"revoked,omitempty"`
	// FailedCreates is how many of the next machines are accepted and then fail.
	FailedCreates int `json:"failed_creates,omitempty"`
	// PageSize cuts every listing into pages of at most so many.
	PageSize int               `json:"page_size,omitempty"`
	Requests []disturb.Request `json:"requests,omitempty"`
}

// SoldOut makes creating a machine fail. An empty type or location means all.
type SoldOut struct {
	Type     string `json:"type,omitempty"`
	Location string `json:"location,omitempty"`
}

// IsSoldOut takes no notice of case.
func (f Faults) IsSoldOut(machineType, location string) bool {
	return slices.ContainsFunc(f.SoldOut, func(s SoldOut) bool {
		return strings.EqualFold(cmp.Or(s.Type, machineType), machineType) && strings.EqualFold(cmp.Or(s.Location, location), location)
	})
}

// LacksQuota takes no notice of case. family names the quota that a type counts towards.
func (f Faults) LacksQuota(machineType string, family func(string) string) bool {
	return slices.ContainsFunc(f.NoQuota, func(named string) bool { return strings.EqualFold(family(named), family(machineType)) })
}

func (f Faults) check() error {
	if f.FailedCreates < 0 || f.PageSize < 0 || f.MostMachines != nil && *f.MostMachines < 0 {
		return errors.New("no number of a fault may be negative")
	}
	for _, request := range f.Requests {
		if request.Status != 0 && (request.Status < http.StatusBadRequest || http.StatusText(request.Status) == "") {
			return fmt.Errorf("cannot refuse with status %d", request.Status)
		}
		if err := request.Check(); err != nil {
			return err
		}
	}
	return nil
}

// Project lets a test disturb and inspect one project or subscription. It has a lock of its own, so that
// Faults and TakeFailedCreate can be called under the cloud's.
type Project struct {
	base *Base
	name string

	mu      sync.Mutex
	faults  Faults
	hooks   disturb.Hooks
	calls   []disturb.Call
	release chan struct{}
}

// Project returns the project of a name, whether or not the cloud knows it. The lock may be held.
func (b *Base) Project(name string) *Project {
	b.projectsMu.Lock()
	defer b.projectsMu.Unlock()
	if b.projects[name] == nil {
		b.projects[name] = &Project{base: b, name: name, release: make(chan struct{})}
	}
	return b.projects[name]
}

// Inject adds to the faults in force.
func (p *Project) Inject(added Faults) error {
	if err := added.check(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	f := &p.faults
	f.SoldOut, f.Requests = slices.Concat(f.SoldOut, added.SoldOut), slices.Concat(f.Requests, added.Requests)
	f.NoQuota = slices.Concat(f.NoQuota, added.NoQuota)
	f.ReadOnly, f.Revoked = f.ReadOnly || added.ReadOnly, f.Revoked || added.Revoked
	f.MostMachines, f.PageSize = cmp.Or(added.MostMachines, f.MostMachines), cmp.Or(added.PageSize, f.PageSize)
	f.FailedCreates += added.FailedCreates
	return nil
}

// Faults returns those in force.
func (p *Project) Faults() Faults {
	p.mu.Lock()
	defer p.mu.Unlock()
	faults := p.faults
	faults.Requests = slices.Clone(faults.Requests)
	return faults
}

// TakeFailedCreate reports whether the next machine is to fail, and uses that up.
func (p *Project) TakeFailedCreate() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	fails := p.faults.FailedCreates > 0
	p.faults.FailedCreates = max(p.faults.FailedCreates-1, 0)
	return fails
}

// Clear ends all faults and releases held requests.
func (p *Project) Clear() {
	p.mu.Lock()
	p.faults = Faults{}
	p.mu.Unlock()
	p.Release()
}

// Release lets the requests and replies that are held right now go on.
func (p *Project) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.release)
	p.release = make(chan struct{})
}

// SetHooks replaces the project's hooks.
func (p *Project) SetHooks(hooks disturb.Hooks) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hooks = hooks
}

// Calls lists the latest requests since the cloud started, oldest first.
func (p *Project) Calls() []disturb.Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]disturb.Call{}, p.calls...)
}

// Resources lists what exists of the given kinds, or of all kinds.
func (p *Project) Resources(kinds ...string) []Resource {
	found := []Resource{}
	p.base.View(func() {
		for _, r := range p.base.model.Resources(p.name) {
			if len(kinds) == 0 || slices.Contains(kinds, r.Kind) {
				r.Labels = maps.Clone(r.Labels)
				found = append(found, r)
			}
		}
	})
	return found
}
