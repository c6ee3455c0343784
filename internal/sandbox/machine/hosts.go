package machine

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
	"github.com/k3yard/k3yard/internal/sandbox/machine/statefile"
)

// firstHostID is far above the ids that a cloud gives out.
const firstHostID = 1 << 40

// Host is a machine that belongs to no cloud and has no cloud-init.
type Host struct {
	HostOptions
	ID int64 `json:"id"`
	// Address is IPv4 if the host has that, and else IPv6.
	Address        netip.Addr `json:"address"`
	IPv4           netip.Addr `json:"ipv4,omitzero"`
	IPv6           netip.Addr `json:"ipv6,omitzero"`
	PrivateAddress netip.Addr `json:"privateAddress,omitzero"`
	DNSName        string     `json:"dnsName"`
	// PrivateKey and Certificate are set if the sandbox made them.
	PrivateKey  string `json:"privateKey,omitempty"`
	Certificate string `json:"certificate,omitempty"`
}

// HostStatus is a host as it is now.
type HostStatus struct {
	Host
	Running bool `json:"running"`
	// HostKey is the public key of the first of the HostKeyTypes.
	HostKey     string `json:"hostKey"`
	Fingerprint string `json:"fingerprint"`
	// These count since the sandbox started. An attempt is any key or password that SSH was offered.
	AuthAttempts int64 `json:"authAttempts"`
	Logins       int64 `json:"logins"`
	SudoFailures int64 `json:"sudoFailures"`
}

// Hosts holds a fleet's hosts and their LANs. A Host in it never changes.
type Hosts struct {
	fleet *Fleet
	file  statefile.File
	// adding keeps two new hosts from one name or address.
	adding sync.Mutex

	mu    sync.Mutex
	state struct {
		Hosts  []*Host  `json:"hosts"`
		LANs   []string `json:"lans"`
		Off    []string `json:"off"`
		Blocks []Block  `json:"blocks"`
	}
}

func loadHosts(f *Fleet) (*Hosts, error) {
	hs := &Hosts{fleet: f, file: statefile.In(f.config.StateDir, "hosts.json")}
	return hs, hs.file.Load(&hs.state)
}

func (hs *Hosts) change(apply func()) error {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	apply()
	return hs.file.Save(&hs.state)
}

func (hs *Hosts) all() []*Host {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return slices.Clone(hs.state.Hosts)
}

func (hs *Hosts) find(wanted func(*Host) bool) *Host {
	all := hs.all()
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		return all[i]
	}
	return nil
}

func (hs *Hosts) named(name string) (*instance, error) {
	if h := hs.find(func(h *Host) bool { return h.Name == name }); h != nil {
		if i := hs.fleet.instance(h.ID); i != nil {
			return i, nil
		}
	}
	return nil, fmt.Errorf("%w: %s", ErrUnknownMachine, name)
}

// Resume starts the hosts that were on in the state folder.
func (hs *Hosts) Resume() error {
	hs.mu.Lock()
	off := slices.Clone(hs.state.Off)
	hs.mu.Unlock()
	for _, h := range hs.all() {
		i, err := hs.fleet.adopt(h.ID, h.Name, h)
		if err == nil && !slices.Contains(off, h.Name) {
			err = i.startWarm()
		}
		if err != nil {
			return fmt.Errorf("start the host %s: %w", h.Name, err)
		}
	}
	return nil
}

// Add makes a host, which answers SSH when the call returns.
func (hs *Hosts) Add(options HostOptions) (HostStatus, error) {
	options.fillDefaults()
	if err := options.validate(); err != nil {
		return HostStatus{}, err
	}
	h := &Host{HostOptions: options}
	if err := h.makeCredentials(); err != nil {
		return HostStatus{}, err
	}
	i, err := hs.enrol(h)
	if err == nil {
		err = errors.Join(hs.fleet.faults.claim(i), i.startWarm())
	}
	if err != nil {
		return HostStatus{}, err
	}
	return i.hostStatus(), nil
}

// enrol saves the disk before the host, so that a crash between the two is harmless.
func (hs *Hosts) enrol(h *Host) (*instance, error) {
	hs.adding.Lock()
	defer hs.adding.Unlock()
	if _, err := hs.fleet.named(h.Name); err == nil {
		return nil, fmt.Errorf("a machine named %s exists already", h.Name)
	}
	all, lans := hs.all(), slices.Clone(hs.state.LANs) // only the holder of adding changes them
	if !slices.Contains(lans, h.LAN) {
		lans = append(lans, h.LAN)
	}
	h.ID = firstHostID + int64(len(all))
	neighbours := len(slices.DeleteFunc(all, func(other *Host) bool { return other.LAN != h.LAN }))
	if len(lans) > maxLANs || neighbours == maxLANHosts {
		return nil, fmt.Errorf("the sandbox holds %d LANs of %d hosts", maxLANs, maxLANHosts)
	}
	h.giveAddresses(slices.Index(lans, h.LAN), neighbours)
	if err := hs.fleet.Destroy(h.ID); err != nil {
		return nil, err
	}
	i, err := hs.fleet.adopt(h.ID, h.Name, h)
	if err == nil {
		err = h.installSystem(i.disk, h.Installed)
	}
	if err != nil {
		return nil, err
	}
	return i, hs.change(func() { hs.state.Hosts, hs.state.LANs = append(hs.state.Hosts, h), lans })
}

func (h *Host) hardware() compute.Machine {
	return compute.Machine{ID: h.ID, Name: h.Hostname, Arch: h.Arch, Cores: h.Cores, MemoryGiB: max(h.MemoryMiB/1024, 1)}
}

// startWarm powers a host on, and waits until it answers or a fault has stopped it.
func (i *instance) startWarm() error {
	err := i.update(func() { i.spec, i.powered, i.warm = i.host.hardware(), true, true })
	if b := i.running(); b != nil {
		select {
		case <-b.up:
		case <-b.powered.Done():
		}
	}
	return err
}

func (i *instance) hostStatus() HostStatus {
	status := HostStatus{
		Host: *i.host, Running: i.running() != nil,
		AuthAttempts: i.counts.Attempts.Load(), Logins: i.counts.Logins.Load(), SudoFailures: i.sudoFailures.Load(),
	}
	line, _ := i.disk.Read(sshd.HostKeyFileOf(i.host.HostKeyTypes[0]) + ".pub") // a script may have removed it
	if key, err := parsePublicKey(string(line)); err == nil {
		status.HostKey, status.Fingerprint = publicKeyLine(key), ssh.FingerprintSHA256(key)
	}
	return status
}

// Get describes a host.
func (hs *Hosts) Get(name string) (HostStatus, error) {
	i, err := hs.named(name)
	if err != nil {
		return HostStatus{}, err
	}
	return i.hostStatus(), nil
}

// List describes the hosts of a LAN, or of all for the empty name, oldest first.
func (hs *Hosts) List(lan string) []HostStatus {
	list := []HostStatus{}
	for _, i := range hs.fleet.all() {
		if i.host != nil && (lan == "" || i.host.LAN == lan) {
			list = append(list, i.hostStatus())
		}
	}
	return list
}
