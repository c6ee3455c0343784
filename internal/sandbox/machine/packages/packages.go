// Package packages is a simulated machine's package manager and kernel modules.
// Its repository holds a few real names, and any other fails.
package packages

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// Iptables is the content of the program that the package of that name brings.
const Iptables = "\x7fELFiptables"

const (
	installedDir = "/var/lib/packages/"
	aptLists     = "/var/lib/apt/lists/Packages"
	installTime  = 5 * time.Second
	// version is the only one of every package.
	version = "1.0-1"
)

var (
	common = strings.Fields("ca-certificates ceph-common chrony cryptsetup curl git htop iptables jq lvm2 nftables socat tcpdump unzip wireguard-tools xfsprogs")
	debs   = append(strings.Fields("dmsetup fail2ban nfs-common open-iscsi"), common...)
	rpms   = append(strings.Fields("device-mapper iscsi-initiator-utils nfs-utils"), common...)

	iscsid = map[string]disk.File{"/usr/lib/systemd/system/iscsid.service": {Mode: 0o644, Data: []byte(
		"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/usr/bin/true\n[Install]\nWantedBy=multi-user.target\n")}}
	contents = map[string]map[string]disk.File{
		"iptables":   {"/usr/sbin/iptables": {Mode: 0o755, Data: []byte(Iptables)}},
		"open-iscsi": iscsid, "iscsi-initiator-utils": iscsid,
	}
)

// Installed reports whether a disk has a package.
func Installed(d *disk.Disk, name string) bool { return d.Exists(installedDir + name) }

// Manager installs from the distribution's servers.
type Manager struct {
	// Internet says why those cannot be reached, if they cannot.
	Internet func() error
}

// Apt are the programs of Debian and Ubuntu.
func (m Manager) Apt() map[string]shell.Command {
	return map[string]shell.Command{
		"/usr/bin/apt-get":    shell.RootOnly("E: Unable to acquire the dpkg frontend lock, are you root?", m.aptGet),
		"/usr/bin/dpkg":       dpkg,
		"/usr/bin/dpkg-query": dpkgQuery,
	}
}

// DNF are the programs of Red Hat's family.
func (m Manager) DNF() map[string]shell.Command {
	return map[string]shell.Command{
		"/usr/bin/dnf": shell.RootOnly("Error: This command has to be run with superuser privileges", m.dnf),
		"/usr/bin/rpm": rpm,
	}
}

// aptGet knows no package until it has fetched the lists, which a new machine lacks.
func (m Manager) aptGet(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("q|quiet y|yes o|option= no-install-recommends", 1)
	if err != nil {
		return err
	}
	switch verb, names := flags.Operands[0], flags.Operands[1:]; {
	case verb == "update":
		if err := m.Internet(); err != nil {
			p.Warnf("W: Some index files failed to download (%v). They have been ignored, or old ones used instead.", err)
			return nil
		}
		return p.Disk.Put(map[string]disk.File{aptLists: {Mode: 0o644}})
	case verb != "install":
		return p.Fail(100, "E: %s is not simulated", verb)
	case !flags.Has("y"):
		return p.Fail(1, "Do you want to continue? [Y/n] Abort.")
	default:
		for i, written := range names {
			name, wanted, pinned := strings.Cut(written, "=")
			if !slices.Contains(debs, name) || !p.Disk.Exists(aptLists) {
				return p.Fail(100, "E: Unable to locate package %s", name)
			} else if pinned && wanted != version {
				return p.Fail(100, "E: Version '%s' for '%s' was not found", wanted, name)
			}
			names[i] = name
		}
		return m.install(ctx, p, names)
	}
}

func (m Manager) dnf(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("q|quiet y|assumeyes", 2)
	if err != nil {
		return err
	}
	if flags.Operands[0] != "install" || !flags.Has("y") {
		return p.Fail(1, "dnf: only -y install is simulated")
	}
	for _, name := range flags.Operands[1:] {
		if !slices.Contains(rpms, name) {
			return p.Fail(1, "Error: Unable to find a match: %s", name)
		}
	}
	return m.install(ctx, p, flags.Operands[1:])
}

func (m Manager) install(ctx context.Context, p *shell.Process, names []string) error {
	if err := m.Internet(); err != nil {
		return fmt.Errorf("failed to fetch %s: %w", strings.Join(names, ", "), err)
	}
	if err := p.Speed.Sleep(ctx, installTime); err != nil {
		return err
	}
	files := map[string]disk.File{}
	for _, name := range names {
		if err := p.Printf("Setting up %s ...\n", name); err != nil {
			return err
		}
		files[installedDir+name] = disk.File{Mode: 0o644}
		maps.Copy(files, contents[name])
	}
	return p.Disk.Put(files)
}

// dpkg never has anything to finish, since a simulated installation is all or nothing.
func dpkg(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("configure a|pending force-confold", 0)
	if err == nil && (!flags.Has("configure") || !flags.Has("a")) {
		return p.Fail(2, "dpkg: only --configure -a is simulated")
	}
	return err
}

func dpkgQuery(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("W|show f|showformat=", 1)
	if err != nil {
		return err
	}
	name := flags.Operands[0]
	switch {
	case !flags.Has("W") || len(flags.Operands) > 1:
		return p.Fail(2, "dpkg-query: only -W PACKAGE is simulated")
	case !Installed(p.Disk, name):
		return p.Fail(1, "dpkg-query: no packages found matching %s", name)
	}
	fields := strings.NewReplacer("${Package}", name, "${db:Status-Status}", "installed", "${Status}", "install ok installed", "${Version}", version, `\n`, "\n")
	return p.Printf("%s", fields.Replace(flags.Value("f", `${Package}\n`)))
}

func rpm(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("q|query whatprovides", 1)
	switch {
	case err != nil:
		return err
	case !flags.Has("q") || len(flags.Operands) > 1:
		return p.Fail(1, "rpm: only -q PACKAGE is simulated")
	case !Installed(p.Disk, flags.Operands[0]):
		return p.Fail(1, "package %s is not installed", flags.Operands[0])
	}
	return p.Printf("%s\n", flags.Operands[0])
}
