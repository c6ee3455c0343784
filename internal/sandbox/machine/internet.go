package machine

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const (
	forwardingFile = "/proc/sys/net/ipv4/ip_forward"
	resolvConf     = "/etc/resolv.conf"
	stubResolver   = "127.0.0.53"
	resolvedBinary = "/usr/lib/systemd/systemd-resolved"
	// upstreamsFile is where systemd-resolved says whom it asks.
	upstreamsFile = "/run/systemd/resolve/resolv.conf"
)

var (
	// resolvers are Hetzner's and two open ones.
	resolvers   = []string{"185.12.64.1", "185.12.64.2", "1.1.1.1", "8.8.8.8"}
	errNoLookup = errors.New("temporary failure in name resolution")
)

// resolverFiles are an image's. Ubuntu asks systemd-resolved, and Debian reads resolv.conf alone.
func resolverFiles(image string) map[string]disk.File {
	if strings.HasPrefix(image, "debian") {
		return map[string]disk.File{resolvConf: textFile("")}
	}
	return map[string]disk.File{
		resolvConf: textFile("nameserver " + stubResolver + "\n"),
		"/usr/lib/systemd/system/systemd-resolved.service":                     textFile("[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=" + resolvedBinary + "\n"),
		"/etc/systemd/system/multi-user.target.wants/systemd-resolved.service": {Mode: 0o777},
	}
}

// resolved reads its drop-ins when it starts, and only then.
func resolved(_ context.Context, p *shell.Process) error {
	const folder = "/etc/systemd/resolved.conf.d"
	var upstreams strings.Builder
	entries, _ := p.Disk.ReadDir(folder) // no image has it
	for _, entry := range entries {
		text, _ := p.Disk.Read(path.Join(folder, entry.Name()))
		_, section, _ := strings.Cut(string(text), "[Resolve]\n")
		for line := range strings.Lines(section) {
			if servers, found := strings.CutPrefix(line, "DNS="); found && path.Ext(entry.Name()) == ".conf" {
				for server := range strings.FieldsSeq(servers) {
					fmt.Fprintln(&upstreams, "nameserver", server)
				}
			}
		}
	}
	return p.Disk.Put(map[string]disk.File{upstreamsFile: textFile(upstreams.String())})
}

func (b *boot) nameservers(file string) (servers []string) {
	text, _ := b.system.Disk.Read(file) // a missing file names none
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) == 2 && words[0] == "nameserver" {
			servers = append(servers, words[1])
		}
	}
	return servers
}

// internet says why the machine cannot reach a host on the internet by its name, if it cannot.
func (b *boot) internet() error {
	host := b.instance.host
	switch {
	case host != nil && host.NoInternet:
		return errNoLookup
	case host != nil || b.network.PublicIP.IsValid():
		return nil // Their DHCP names resolvers, and a private network's does not.
	}
	servers := b.nameservers(resolvConf)
	if slices.Contains(servers, stubResolver) {
		servers = b.nameservers(upstreamsFile)
	}
	if !slices.ContainsFunc(servers, func(server string) bool { return slices.Contains(resolvers, server) }) {
		return errNoLookup
	}
	if err := b.network.Internet(); err != nil {
		return fmt.Errorf("%w: %w", errNoLookup, err)
	}
	return nil
}

func (b *boot) forwards() bool {
	value, _ := b.system.Disk.Read(forwardingFile) // a missing file is no 1
	return strings.TrimSpace(string(value)) == "1"
}

// Internet says why a running machine cannot reach the internet, if it cannot.
func (f *Fleet) Internet(name string) error {
	b, err := f.bootOf(name)
	if err != nil {
		return err
	}
	return b.internet()
}
