package standin

import (
	"errors"
	"fmt"
	"hash/fnv"
	"net/netip"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

// Machine is a virtual machine with a single interface.
type Machine struct {
	// ID is from Site.MachineID.
	ID int64
	// Name is the host name, by which tests find it.
	Name string
	// Arch is "x86" or "arm".
	Arch             string
	Cores, MemoryGiB int
	// Image is such as ubuntu-24.04 or windows-2022.
	Image    string
	Location string
	UserData string
	// User has sudo, and gets cloud-init's keys and SSHKeys, which are the cloud's own.
	User    string
	SSHKeys []string

	// Network is the same for machines that reach each other, and differs between projects.
	Network string
	// Subnet holds PrivateIP, and its first address is the gateway.
	Subnet    netip.Prefix
	PrivateIP netip.Addr
	MAC       string
	MTU       int
	// PublicIP is on no interface. Without one a machine cannot reach the internet.
	PublicIP netip.Addr

	On bool
	// Resets is counted up to cut the power of a machine that stays On.
	Resets int
}

func (s Site) hardware(m Machine) compute.Machine {
	network := fnv.New32a()
	_, _ = network.Write([]byte(m.Network)) // a hash never fails
	return compute.Machine{
		ID: m.ID, Name: m.Name, Arch: m.Arch, Cores: m.Cores, MemoryGiB: m.MemoryGiB, Image: m.Image, Location: m.Location,
		UserData: m.UserData, User: m.User, SSHKeys: m.SSHKeys, PublicIP: m.PublicIP, Translated: true,
		Links: []compute.Link{{NetworkID: int64(network.Sum32()), Range: m.Subnet, IP: m.PrivateIP, MAC: m.MAC, Name: s.Interface, MTU: m.MTU}},
	}
}

// Power brings the backend to what the model says. Change does that too, so call it only after loading saved state.
func (b *Base) Power() error {
	b.powering.Lock()
	defer b.powering.Unlock()
	var wanted []Machine
	b.View(func() { wanted = b.model.Machines() })
	var errs []error
	before := b.applied
	b.applied = make(map[int64]Machine, len(wanted))
	for _, m := range wanted {
		was := before[m.ID]
		delete(before, m.ID)
		b.applied[m.ID] = m
		if err := b.switchTo(was, m); err != nil {
			errs = append(errs, fmt.Errorf("power %s: %w", m.Name, err))
		}
	}
	for id := range before {
		errs = append(errs, b.backend.Destroy(id))
	}
	return errors.Join(errs...)
}

func (b *Base) switchTo(was, now Machine) error {
	reset := was.Resets != now.Resets
	if was.On && (!now.On || reset) {
		if err := b.backend.PowerOff(now.ID); err != nil {
			return err
		}
	}
	if now.On && (!was.On || reset) {
		return b.backend.PowerOn(b.Site.hardware(now))
	}
	return nil
}
