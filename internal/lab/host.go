//go:build linux

package lab

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

//go:embed host.sh
var hostScript string

// Hosts take ids and public addresses from the far end, away from the cloud's.
const (
	siteNetwork = 1 << 30
	firstOctet  = 200
)

var siteRange = netip.MustParsePrefix("10.20.0.0/24")

// Sudo is the end of a user's line in sudoers.
type Sudo string

// A user without either may not use sudo.
const (
	SudoWithPassword    Sudo = "ALL"
	SudoWithoutPassword Sudo = "NOPASSWD: ALL"
)

// HostPlan describes a machine that belongs to no cloud, and whose cloud-init is off.
type HostPlan struct {
	Name string
	// Hidden leaves out the public interface: only other hosts can reach it.
	Hidden bool
	// Offline keeps it from opening connections to the mirror.
	Offline bool
	// DualStack adds an IPv6 address to the private interface.
	DualStack bool

	Port     int      // by default 22
	KeyTypes []string // of its host keys, by default all three

	User     string // by default root
	NoShell  bool
	Sudo     Sudo
	Password string
	// AuthorizedKey and UserCA are public keys, as in authorized_keys.
	AuthorizedKey, UserCA string
}

// Host is a machine of the lab's site. All of them share one private network.
type Host struct {
	HostPlan
	// Public is the zero value for a hidden host.
	Public, Private netip.Addr

	id int64
}

// AddHosts boots the hosts, and returns once each has started OpenSSH.
func (l *Lab) AddHosts(ctx context.Context, plans ...HostPlan) ([]Host, error) {
	var hosts []Host
	for _, plan := range plans {
		host := l.placeHost(plan)
		if err := l.installHost(host); err != nil {
			return nil, fmt.Errorf("boot %s: %w", host.Name, err)
		}
		hosts = append(hosts, host)
	}
	for _, host := range hosts {
		if err := l.setUpHost(ctx, host); err != nil {
			return nil, fmt.Errorf("set up %s: %w", host.Name, err)
		}
	}
	return hosts, nil
}

func (l *Lab) placeHost(plan HostPlan) Host {
	plan.Port, plan.User = cmp.Or(plan.Port, 22), cmp.Or(plan.User, "root")
	if plan.KeyTypes == nil {
		plan.KeyTypes = []string{"ed25519", "ecdsa", "rsa"}
	}
	number := l.hostsAdded.Add(1)
	within := func(p netip.Prefix) netip.Addr {
		octets := p.Addr().As4()
		octets[3] = byte(firstOctet + number)
		return netip.AddrFrom4(octets)
	}
	host := Host{HostPlan: plan, Private: within(siteRange), id: siteNetwork + number}
	if !plan.Hidden {
		host.Public = within(publicRange)
	}
	return host
}

func (h Host) hardware() compute.Machine {
	link := compute.Link{NetworkID: siteNetwork, Range: siteRange, IP: h.Private, MAC: fmt.Sprintf("86:00:00:20:00:%02x", h.Private.As4()[3])}
	return compute.Machine{ID: h.id, Name: h.Name, Arch: "x86", PublicIP: h.Public, Links: []compute.Link{link}}
}

func (l *Lab) installHost(h Host) error {
	m := machine{disk: l.fleet.diskOf(h.id)}
	err := m.makeDisk()
	for name, content := range map[string]string{
		"etc/hostname": h.Name + "\n", "etc/cloud/cloud-init.disabled": "", "etc/ssh/sshd_not_to_be_run": "",
	} {
		path := filepath.Join(m.disk, "upper", name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	if h.Offline {
		err = errors.Join(err, l.network.keepFromServices(h.id))
	}
	if err != nil {
		return err
	}
	l.fleet.adopt(h)
	return l.fleet.PowerOn(h.hardware())
}

func (l *Lab) awaitBoot(ctx context.Context, h Host) error {
	return scenario.Wait(ctx, 200*time.Millisecond, func() error {
		_, err := l.Shell(h.Name, "systemctl is-active multi-user.target")
		return err
	})
}

func (l *Lab) setUpHost(ctx context.Context, h Host) error {
	if err := l.awaitBoot(ctx, h); err != nil {
		return err
	}
	shell := "/bin/bash"
	if h.NoShell {
		shell = "/usr/sbin/nologin"
	}
	var script strings.Builder
	for name, value := range map[string]string{
		"port": fmt.Sprint(h.Port), "key_types": strings.Join(h.KeyTypes, " "), "user": h.User, "shell": shell,
		"sudo": string(h.Sudo), "password": h.Password, "authorized_key": h.AuthorizedKey, "user_ca": h.UserCA,
	} {
		fmt.Fprintf(&script, "%s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	_, err := l.Shell(h.Name, script.String()+hostScript)
	return err
}

// SwitchOff cuts a host's power.
func (l *Lab) SwitchOff(h Host) error { return l.fleet.PowerOff(h.id) }

// SwitchOn boots a host again from its disk.
func (l *Lab) SwitchOn(ctx context.Context, h Host) error {
	if err := l.fleet.PowerOn(h.hardware()); err != nil {
		return err
	}
	return l.awaitBoot(ctx, h)
}

func (l *Lab) namespaceOf(h Host) namespace {
	m := machine{Machine: h.hardware()}
	return namespace(l.record.name(m.label()))
}

// wireHost adds what a host's owner would have set up. A hidden host's default route,
// which k3s wants, ends at the site's router.
func (m *machine) wireHost() error {
	private := m.private[0].cable
	err := m.namespace.ip("link set %s mtu %d", private.device, private.mtu)
	if m.public == nil {
		err = errors.Join(err, m.namespace.ip("route add default via %s dev %s", private.gateway, private.device))
	}
	if m.host.DualStack {
		err = errors.Join(err, private.addIPv6(m.namespace))
	}
	return err
}
