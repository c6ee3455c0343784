package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/packages"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
)

const osRelease = `PRETTY_NAME="Ubuntu 24.04.3 LTS"
NAME="Ubuntu"
VERSION_ID="24.04"
ID=ubuntu
ID_LIKE=debian
`

// traces are the files of an installation that somebody else made.
var traces = map[Installation][]string{
	InstalledK3s: {
		"/usr/local/bin/k3s", "/usr/local/bin/k3s-killall.sh", "/usr/local/bin/k3s-uninstall.sh", "/etc/systemd/system/k3s.service",
		"/etc/rancher/k3s/config.yaml", "/etc/rancher/node/password", "/var/lib/rancher/k3s/server/db/state.db", "/var/lib/kubelet/cpu_manager_state",
	},
	InstalledKubeadm: {
		"/usr/bin/kubeadm", "/usr/bin/kubelet", "/usr/lib/systemd/system/kubelet.service", "/etc/kubernetes/kubelet.conf",
		"/etc/kubernetes/admin.conf", "/etc/kubernetes/manifests/kube-apiserver.yaml", "/var/lib/kubelet/config.yaml", "/var/lib/etcd/member/snap/db",
	},
}

func textFile(text string) disk.File { return disk.File{Mode: 0o644, Data: []byte(text)} }

func (h *Host) newHostKeys() (map[string]disk.File, error) {
	files := map[string]disk.File{}
	for _, keyType := range h.HostKeyTypes {
		pair, err := sshd.NewKeyFiles(keyType, sshd.HostKeyFileOf(keyType), "root@"+h.Hostname)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, pair)
	}
	return files, nil
}

// installSystem lays an operating system down on an empty disk.
func (h *Host) installSystem(d *disk.Disk, with Installation) error {
	files, err := h.newHostKeys()
	if err != nil {
		return err
	}
	machineID := make([]byte, 16)
	_, _ = rand.Read(machineID) // it never fails
	files["/etc/machine-id"], files["/etc/os-release"] = textFile(fmt.Sprintf("%x\n", machineID)), textFile(osRelease)
	owner := ""
	if h.User != "root" {
		owner = h.User
	}
	home := disk.File{Mode: fs.ModeDir | 0o700, Owner: owner}
	files[shell.Home(h.User)], files[shell.Home(h.User)+"/.ssh"] = home, home
	if h.SignIn == ByKey {
		files[sshd.AuthorizedKeys(h.User)] = disk.File{Mode: 0o600, Owner: owner, Data: []byte(h.AuthorizedKey + "\n")}
	}
	for _, name := range traces[with] {
		trace := textFile("# part of an earlier installation of " + string(with) + "\n")
		if strings.Contains(name, "/bin/") {
			trace.Mode = 0o755
		}
		files[name] = trace
	}
	return errors.Join(prepareDisk(d, h.Hostname, "", ""), d.Put(files))
}

// kernelFiles are what a boot shows under /proc, /sys and /run.
func (h *Host) kernelFiles() map[string]disk.File {
	folder := disk.File{Mode: fs.ModeDir | 0o755}
	total := h.MemoryMiB * 1024 * 96 / 100 // the kernel keeps some for itself
	files := map[string]disk.File{
		"/proc/meminfo": textFile(fmt.Sprintf("MemTotal:       %8d kB\nMemFree:        %8d kB\nMemAvailable:   %8d kB\n"+
			"SwapTotal:             0 kB\nSwapFree:              0 kB\n", total, total*3/4, total*9/10)),
	}
	controllers, hierarchy, enabled := "cpuset cpu io memory hugetlb pids rdma misc\n", 0, 1
	switch h.Cgroups {
	case CgroupsV1:
		files["/sys/fs/cgroup/memory"], files["/sys/fs/cgroup/cpu"], hierarchy = folder, folder, 1
	case CgroupsNoMemory:
		controllers, enabled = strings.Replace(controllers, "memory ", "", 1), 0
		fallthrough
	case CgroupsV2:
		files["/sys/fs/cgroup/cgroup.controllers"] = textFile(controllers)
	}
	files["/proc/cgroups"] = textFile(fmt.Sprintf("#subsys_name\thierarchy\tnum_cgroups\tenabled\n"+
		"cpuset\t%d\t90\t1\ncpu\t%d\t90\t1\nmemory\t%d\t90\t%d\npids\t%d\t90\t1\n", 2*hierarchy, 3*hierarchy, 4*hierarchy, enabled, 5*hierarchy))
	mounts := "/dev/sda2 / ext4 rw,relatime 0 0\n"
	if h.LocalMounted {
		mounts += "/dev/sda3 /usr/local ext4 rw,relatime 0 0\n"
	}
	files["/proc/mounts"] = textFile(mounts)
	if !h.NoSystemd {
		files["/run/systemd/system"] = folder
	}
	return files
}

// becomeHost turns the makings of a cloud machine's boot into a host's.
func (b *boot) becomeHost(h *Host) (err error) {
	hosts := b.instance.fleet.hosts
	b.network.Cloud, b.network.LAN, b.network.BusyUDP = lans{hosts}, hosts.lanOf(h), h.BusyUDPPorts
	for _, port := range h.heldPorts() {
		if _, err := b.network.Ports.Hold(port); err != nil {
			return err
		}
	}
	b.ssh.Access = sshd.Access{User: h.User, Interactive: h.SignIn == ByKeyboardInteractive, NoForwarding: h.NoForwarding}
	if h.signsInByPassword() {
		b.ssh.Access.Password = h.Password
	}
	if h.SignIn == ByCertificate {
		b.ssh.Access.TrustedCA, err = parsePublicKey(h.TrustedCA)
	}
	b.fitHostPrograms(h)
	return errors.Join(err, b.system.Disk.Put(h.kernelFiles()))
}

func (b *boot) fitHostPrograms(h *Host) {
	programs := b.system.Commands
	maps.Copy(programs, map[string]shell.Command{
		"/usr/bin/nproc": fixedAnswers(map[string]string{"": strconv.Itoa(h.Cores)}),
		"/usr/bin/date":  h.date,
		"/usr/bin/df":    h.diskFree,
		"/usr/bin/ss":    b.network.Sockets,
	})
	if h.Sudo != SudoNotInstalled {
		programs["/usr/bin/sudo"] = shell.Sudo{
			Listed: h.Sudo != SudoNone, NoPassword: h.Sudo == SudoNoPassword, Password: h.Password,
			Refused: func() { b.instance.sudoFailures.Add(1) },
		}.Run
	}
	absent := []string{"/usr/bin/cloud-init", "/usr/sbin/dhcpcd", "/usr/bin/networkctl"}
	if h.DNF {
		manager := packages.Manager{Internet: b.internet}
		maps.Copy(programs, manager.DNF())
		absent = slices.AppendSeq(absent, maps.Keys(manager.Apt()))
	}
	if h.NoSystemd {
		absent = append(absent, "/usr/bin/systemctl", "/usr/bin/journalctl")
	}
	for _, name := range absent {
		delete(programs, name)
	}
}

func (b *boot) runHost(ctx context.Context, h *Host, warm bool) error {
	if !warm {
		if err := b.system.Speed.Sleep(ctx, bootTime); err != nil {
			return err
		}
	}
	// With bad host keys these fail, and the port drops every connection.
	if h.NoSystemd {
		_ = b.ssh.LoadKeys()
	} else {
		b.system.Command("/usr/bin/systemctl", "start", "ssh").Run(ctx)
		if h.LocalMounted {
			b.services.Overlook("/usr/local")
		}
		b.services.StartEnabled()
	}
	if err := b.serveSSH(h.Port); err != nil {
		return err
	}
	close(b.up)
	return nil
}

func (h *Host) date(ctx context.Context, p *shell.Process) error {
	seconds := strconv.FormatInt(time.Now().Unix()+int64(h.ClockSkewSeconds), 10)
	return fixedAnswers(map[string]string{"+%s": seconds, "-u +%s": seconds})(ctx, p)
}

// diskFree is df. A host has one file system, which never fills.
func (h *Host) diskFree(_ context.Context, p *shell.Process) error {
	flags, err := p.Parse("P|portability k", 1)
	if err != nil {
		return err
	}
	if !flags.Has("P") || !flags.Has("k") || len(flags.Operands) > 1 {
		return errors.New("only -Pk DIR is simulated")
	}
	if !p.Disk.Exists(p.Path(flags.Operands[0])) {
		return p.Fail(1, "df: %s: No such file or directory", flags.Operands[0])
	}
	const used = 3 << 20
	free := h.FreeDiskGiB << 20
	return p.Printf("Filesystem     1024-blocks    Used Available Capacity Mounted on\n/dev/sda2      %11d %7d %9d %7d%% /\n",
		used+free, used, free, 100*used/(used+free)+1)
}
