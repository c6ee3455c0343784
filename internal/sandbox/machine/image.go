package machine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/packages"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/sshd"
)

const (
	hostnameFile = "/etc/hostname"
	bootIDFile   = "/proc/sys/kernel/random/boot_id"
)

type architecture struct{ golang, kernel string }

// architectures maps the cloud's names to Go's and the kernel's.
var architectures = map[string]architecture{
	"x86": {"amd64", "x86_64"},
	"arm": {"arm64", "aarch64"},
}

// architectureOf also takes a kernel's name. No k3s runs on one that the cloud lacks.
func architectureOf(name string) architecture {
	for inCloud, arch := range architectures {
		if name == inCloud || name == arch.kernel {
			return arch
		}
	}
	return architecture{kernel: name}
}

// prepareDisk lays the image down on a new disk, and empties the folders that
// no boot keeps.
func prepareDisk(d *disk.Disk, hostname, image, bootID string) error {
	folder := disk.File{Mode: fs.ModeDir | 0o755}
	files := map[string]disk.File{"/run": folder, "/run/lock": folder, "/tmp": {Mode: fs.ModeDir | 0o777}}
	files[bootIDFile] = disk.File{Mode: 0o444, Data: []byte(bootID + "\n")}
	files[forwardingFile] = textFile("0\n")
	if !d.Exists(hostnameFile) {
		maps.Copy(files, resolverFiles(image))
		for name := range strings.FieldsSeq(`/etc/default /etc/modules-load.d /etc/netplan /etc/ssh/sshd_config.d
			/etc/sysctl.d /etc/systemd/network /etc/systemd/system /opt /usr/local/bin /usr/local/lib
			/usr/local/sbin /var/lib /var/log /var/tmp`) {
			files[name] = folder
		}
		files["/root"] = disk.File{Mode: fs.ModeDir | 0o700}
		files["/root/.ssh"] = files["/root"]
		files["/dev/null"] = disk.File{Mode: fs.ModeDevice | fs.ModeCharDevice | 0o666}
		files["/usr/lib/systemd/system/ssh.service"] = disk.File{Mode: 0o644, Data: []byte(sshd.Unit)}
		files[hostnameFile] = disk.File{Mode: 0o644, Data: []byte(hostname + "\n")}
	}
	return errors.Join(d.RemoveAll("/run"), d.RemoveAll("/tmp"), d.Put(files), packages.LoadAtBoot(d))
}

// fixedAnswers is a program that prints one line for each command line it knows.
func fixedAnswers(answers map[string]string) shell.Command {
	return func(_ context.Context, p *shell.Process) error {
		args := strings.Join(p.Args[1:], " ")
		answer, known := answers[args]
		if !known {
			return p.Fail(1, "%s: %q is not simulated", p.Name(), args)
		}
		return p.Printf("%s\n", answer)
	}
}

func identify(ctx context.Context, p *shell.Process) error {
	return fixedAnswers(map[string]string{"-u": p.UID(), "-un": cmp.Or(p.Disk.User(), "root")})(ctx, p)
}
