// Package machine runs the sandbox's simulated machines. Each is an Ubuntu in
// memory that answers SSH and can run a simulated k3s. A cloud's machine is set
// up from its user data alone, and a host from its options.
package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/machine/clock"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/k3s"
	"github.com/k3yard/k3yard/internal/sandbox/machine/memnet"
	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// Installer is the script that a mirror serves as k3s's install.sh.
const Installer = k3s.Installer

// Binary returns the file that a mirror serves as a release of k3s. It runs
// only on machines of its architecture, "amd64" or "arm64".
func Binary(version, arch string) []byte { return k3s.Binary(version, arch) }

// Images returns the file that a mirror serves as a release's air-gap images.
func Images(version, arch string) []byte { return k3s.Images(version, arch) }

// Config describes a fleet.
type Config struct {
	// Speed divides every delay. Zero means 1.
	Speed float64
	// StateDir, if set, keeps disks, clusters and faults across restarts.
	StateDir string
	// Web answers the machines' requests for URLs under BaseURL.
	BaseURL string
	Web     http.Handler
}

// Fleet is a compute.Backend.
type Fleet struct {
	config Config
	speed  clock.Speed
	world  *k3s.World
	faults *faultList
	hosts  *Hosts
	gate   disturb.Gate

	mu        sync.Mutex
	cloud     compute.Cloud
	instances map[int64]*instance
	closed    bool
}

var _ compute.Backend = (*Fleet)(nil)

// NewFleet returns a fleet in which every machine is off.
func NewFleet(config Config) (*Fleet, error) {
	if config.Speed < 0 {
		return nil, fmt.Errorf("speed %v is negative", config.Speed)
	}
	if config.StateDir != "" {
		if err := os.MkdirAll(config.StateDir, 0o700); err != nil {
			return nil, err
		}
	}
	f := &Fleet{config: config, speed: clock.Speed(cmp.Or(config.Speed, 1)), instances: map[int64]*instance{}}
	var err error
	if f.faults, err = loadFaults(statefile.In(config.StateDir, "machine-faults.json")); err != nil {
		return nil, err
	}
	f.world, err = k3s.NewWorld(k3s.Config{Speed: f.speed, StateDir: config.StateDir, BaseURL: config.BaseURL, Web: config.Web, Gate: &f.gate})
	if err != nil {
		return nil, err
	}
	f.hosts, err = loadHosts(f)
	return f, err
}

// Hosts returns the machines that belong to no cloud.
func (f *Fleet) Hosts() *Hosts { return f.hosts }

// Gate sees every SSH command, and every write to a Kubernetes API.
func (f *Fleet) Gate() *disturb.Gate { return &f.gate }

// Connect gives the machines their cloud. Call it before the cloud routes anything.
func (f *Fleet) Connect(cloud compute.Cloud) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cloud = cloud
}

// connected looks the cloud up at each use, since a restarted cloud may power
// machines on before Connect.
type connected struct{ fleet *Fleet }

func (c connected) cloud() compute.Cloud {
	c.fleet.mu.Lock()
	defer c.fleet.mu.Unlock()
	return c.fleet.cloud
}

func (c connected) Route(from int64, to netip.AddrPort) (int64, netip.AddrPort, error) {
	if cloud := c.cloud(); cloud != nil {
		return cloud.Route(from, to)
	}
	return 0, to, syscall.ENETUNREACH
}

func (c connected) Reach(from int64, to netip.Addr) (int64, bool) {
	if cloud := c.cloud(); cloud != nil {
		return cloud.Reach(from, to)
	}
	return 0, false
}

func (c connected) DefaultGateway(from int64, source netip.Addr) (int64, bool) {
	if cloud := c.cloud(); cloud != nil {
		return cloud.DefaultGateway(from, source)
	}
	return 0, false
}

func (f *Fleet) diskFile(id int64) statefile.File {
	return statefile.In(f.config.StateDir, fmt.Sprintf("disk-%d.json", id))
}

func (f *Fleet) instance(id int64) *instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.instances[id]
}

func (f *Fleet) all() []*instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.instances), func(a, b *instance) int { return cmp.Compare(a.id, b.id) })
}

// stack returns the network of a machine that is running, or nil.
func (f *Fleet) stack(id int64) *network.Stack {
	if b := f.instance(id).running(); b != nil {
		return b.network
	}
	return nil
}

// PowerOn implements compute.Backend.
func (f *Fleet) PowerOn(m compute.Machine) error {
	if _, known := architectures[m.Arch]; !known {
		return fmt.Errorf("machine %d: unknown architecture %q", m.ID, m.Arch)
	}
	i, err := f.adopt(m.ID, m.Name, nil)
	if err != nil {
		return err
	}
	if i.isNew() {
		if err := f.faults.claim(i); err != nil {
			return err
		}
	}
	return i.update(func() { i.spec, i.powered = m, true })
}

func (f *Fleet) adopt(id int64, name string, host *Host) (*instance, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, errors.New("the fleet is closed")
	}
	if f.instances[id] == nil {
		d, err := disk.Open(f.diskFile(id))
		if err != nil {
			return nil, err
		}
		f.instances[id] = &instance{fleet: f, id: id, name: name, disk: d, host: host}
	}
	return f.instances[id], nil
}

// SetLinks implements compute.Backend.
func (f *Fleet) SetLinks(id int64, links []compute.Link) error {
	i := f.instance(id)
	if i == nil {
		return fmt.Errorf("machine %d is not on", id)
	}
	return i.update(func() { i.spec.Links = slices.Clone(links) })
}

// PowerOff implements compute.Backend.
func (f *Fleet) PowerOff(id int64) error {
	i := f.instance(id)
	if i == nil {
		return nil
	}
	return errors.Join(i.update(func() { i.powered = false }), f.faults.release(i))
}

// Destroy implements compute.Backend.
func (f *Fleet) Destroy(id int64) error {
	f.mu.Lock()
	i := f.instances[id]
	delete(f.instances, id)
	f.mu.Unlock()
	var err error
	if i != nil {
		err = i.retire()
	}
	return errors.Join(err, f.world.Forget(id), f.diskFile(id).Remove())
}

// Dial implements compute.Backend.
func (f *Fleet) Dial(ctx context.Context, id int64, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	if stack := f.stack(id); stack != nil {
		if _, held := stack.Holding(to.Addr()); held {
			return stack.Ports.DialFrom(ctx, netip.AddrPortFrom(cmp.Or(from, netip.IPv4Unspecified()), memnet.ClientPort), to)
		}
	}
	return nil, memnet.DialError(to, syscall.EHOSTUNREACH)
}

// Close cuts every machine's power and keeps the state folder.
func (f *Fleet) Close() error {
	f.mu.Lock()
	wasClosed := f.closed
	f.closed = true
	f.mu.Unlock()
	if wasClosed {
		return nil
	}
	f.world.BeginClose()
	var errs []error
	for _, i := range f.all() {
		errs = append(errs, i.retire())
	}
	f.world.Close()
	return errors.Join(errs...)
}
