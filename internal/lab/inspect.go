//go:build linux

package lab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// reportScript prints what usually explains a machine that misbehaves.
const reportScript = `
systemctl --failed --no-legend
ip route show
grep -v ^ci-info /var/log/cloud-init-output.log | tail -n 8
journalctl --no-pager --quiet --lines=20 --unit=k3s --unit=k3s-agent --unit=kubelet --unit=containerd --unit='k3yard-*' | cut -c 1-400
tail -n 3 /var/lib/rancher/k3s/logs/*.log 2>/dev/null | cut -c 1-300`

// Shell runs a script as root on the named server, as someone at its console would.
func (l *Lab) Shell(server, script string) (string, error) {
	for _, m := range l.fleet.machines() {
		if m.Name == server {
			return m.shell(script)
		}
	}
	return "", fmt.Errorf("no machine named %s is on", server)
}

// Report returns the end of each running machine's logs.
func (l *Lab) Report() string {
	var report strings.Builder
	if err := l.networkErrors(); err != nil {
		fmt.Fprintln(&report, err)
	}
	for _, m := range l.fleet.machines() {
		console, readErr := os.ReadFile(filepath.Join(m.disk, "console.log"))
		logs, err := m.shell(reportScript)
		fmt.Fprintf(&report, "=== %s\n%s%s", m.Name, console, logs)
		if err := errors.Join(readErr, err); err != nil {
			fmt.Fprintln(&report, err)
		}
	}
	return report.String()
}

// Leftovers lists the disks, cgroups and namespaces that exist for servers and
// private networks. It asks the kernel, not the lab's memory.
func (l *Lab) Leftovers() ([]string, error) {
	paths, err := filepath.Glob(filepath.Join(l.fleet.disks(), "*"))
	resources, recordErr := l.record.resources()
	for _, resource := range resources {
		if resource.path != l.network.internet.path() && exists(resource.path) {
			paths = append(paths, resource.path)
		}
	}
	return paths, errors.Join(err, recordErr)
}

func (f *fleet) machines() []*machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.running), func(a, b *machine) int { return cmp.Compare(a.ID, b.ID) })
}

func (m *machine) shell(script string) (string, error) {
	pid, err := m.initProcess()
	if err != nil {
		return "", err
	}
	return run(script, "nsenter", "--target="+pid, "--mount", "--uts", "--ipc", "--net", "--pid", "--root", "--wd",
		"env", "-i", "HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "sh", "-s")
}

// initProcess finds the machine's systemd among the processes in its network namespace.
func (m *machine) initProcess() (string, error) {
	members, err := run("", "ip", "netns", "pids", string(m.namespace))
	for pid := range strings.FieldsSeq(members) {
		if name, _ := os.ReadFile("/proc/" + pid + "/comm"); string(name) == "systemd\n" {
			if status, _ := os.ReadFile("/proc/" + pid + "/status"); isFirstProcess(string(status)) {
				return pid, nil
			}
		}
	}
	return "", errors.Join(fmt.Errorf("%s has not booted", m.Name), err)
}

func isFirstProcess(status string) bool {
	for line := range strings.Lines(status) {
		if strings.HasPrefix(line, "NSpid:") {
			return strings.HasSuffix(line, "\t1\n")
		}
	}
	return false
}
