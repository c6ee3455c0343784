//go:build linux

package lab

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/compute"
)

//go:embed boot.sh
var bootScript string

// enterCgroups joins the cgroups named before "--" and becomes the command after it.
const enterCgroups = `while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"`

// maxLinks is how many private networks a Hetzner server can be in.
const maxLinks = 3

// machine is one server that is switched on. Its disk outlasts it.
type machine struct {
	compute.Machine

	host      *Host // nil for a cloud's server
	disk      string
	network   *network
	namespace namespace
	public    *cable
	private   [maxLinks]*attachment
	cgroups   []string
	process   *scenario.Process
}

type attachment struct {
	link  compute.Link
	cable cable
}

func (m *machine) label() string { return fmt.Sprint("machine", m.ID) }

func (m *machine) makeDisk() error {
	for _, dir := range []string{"upper", "work", "root", "seed", "containerd", "journal"} {
		if err := os.MkdirAll(filepath.Join(m.disk, dir), 0o755); err != nil { // "upper" lends its mode to the machine's /
			return err
		}
	}
	return nil
}

// prepareDisk makes an empty disk and cloud-init's seed, unless the disk exists.
func (m *machine) prepareDisk() error {
	if exists(m.disk) {
		return nil
	}
	if err := m.makeDisk(); err != nil {
		return err
	}
	if strings.HasPrefix(m.Image, "ubuntu") {
		if err := m.enableResolved(); err != nil {
			return err
		}
	}
	metadata, err := json.Marshal(struct {
		InstanceID string   `json:"instance-id"`
		Hostname   string   `json:"local-hostname"`
		PublicKeys []string `json:"public-keys,omitempty"`
	}{m.label(), m.Name, m.SSHKeys})
	return errors.Join(err,
		os.WriteFile(filepath.Join(m.disk, "seed", "meta-data"), metadata, 0o600),
		os.WriteFile(filepath.Join(m.disk, "seed", "user-data"), []byte(m.UserData), 0o600))
}

// enableResolved makes the machine look up names as Ubuntu does.
func (m *machine) enableResolved() error {
	etc := filepath.Join(m.disk, "upper", "etc")
	wants := filepath.Join(etc, "systemd/system/sysinit.target.wants")
	return errors.Join(os.MkdirAll(wants, 0o755),
		os.Symlink("/lib/systemd/system/systemd-resolved.service", filepath.Join(wants, "systemd-resolved.service")),
		os.Symlink("../run/systemd/resolve/stub-resolv.conf", filepath.Join(etc, "resolv.conf")))
}

func (m *machine) connect() (err error) {
	if m.namespace, err = makeNamespace(m.network.record, m.label()); err != nil {
		return err
	}
	// A new namespace has the host's setting.
	if err := m.namespace.set("ipv4/ip_forward", "0"); err != nil {
		return err
	}
	if m.PublicIP.IsValid() {
		public := m.network.publicCable(m.Machine)
		if err := public.plug(m.namespace); err != nil {
			return err
		}
		m.public = &public
	}
	if err := m.setLinks(m.Links); err != nil || m.host == nil {
		return err
	}
	return m.wireHost()
}

// setLinks leaves alone the interfaces that stay.
func (m *machine) setLinks(links []compute.Link) error {
	for slot, attached := range m.private {
		if attached != nil && !slices.Contains(links, attached.link) {
			m.private[slot] = nil
			id := attached.link.NetworkID
			if err := errors.Join(m.network.closePort(id, attached.cable), attached.cable.unplug(), m.network.leave(id)); err != nil {
				return err
			}
		}
	}
	for _, link := range links {
		if !slices.ContainsFunc(m.private[:], func(a *attachment) bool { return a != nil && a.link == link }) {
			if err := m.attach(link); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *machine) attach(link compute.Link) error {
	slot := slices.Index(m.private[:], nil)
	if slot < 0 {
		return fmt.Errorf("%s is already in %d networks", m.Name, maxLinks)
	}
	router, err := m.network.join(link.NetworkID)
	if err != nil {
		return err
	}
	private := privateCable(router, m.ID, slot, link)
	m.private[slot] = &attachment{link, private}
	if err := private.plug(m.namespace); err != nil {
		return err
	}
	return m.network.openPort(link.NetworkID, private)
}

func (m *machine) boot(layers, kubernetes string) (err error) {
	if m.cgroups, err = makeCgroups(m.network.record, m.label()); err != nil {
		return err
	}
	console, err := os.Create(filepath.Join(m.disk, "console.log"))
	if err != nil {
		return err
	}
	defer console.Close()
	args := slices.Concat([]string{"-ec", enterCgroups, "sh"}, m.cgroups, []string{
		"--", "unshare", "--mount", "--pid", "--mount-proc", "--kill-child",
		"sh", "-c", bootScript, "boot.sh", m.label(), layers, m.namespace.path(), kubernetes,
	})
	cmd := exec.CommandContext(context.Background(), "sh", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = m.disk, console, console
	m.process, err = scenario.StartProcess(cmd)
	return err
}

// cutPower undoes as much of connect and boot as was done.
func (m *machine) cutPower() error {
	if m.process != nil {
		_ = m.process.End(syscall.SIGKILL) // reports only that it was killed
	}
	var err error
	for _, cgroup := range m.cgroups {
		err = errors.Join(err, removeCgroup(cgroup))
	}
	if m.public != nil {
		err = errors.Join(err, m.public.unplug())
	}
	err = errors.Join(err, m.setLinks(nil))
	if m.namespace != "" {
		err = errors.Join(err, m.namespace.remove())
	}
	return err
}
