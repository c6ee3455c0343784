// Package k3s simulates the k3s program, and RKE2, which is built on it: founding and joining clusters, etcd's
// membership and quorum, and the supervisor in front of the Kubernetes API.
package k3s

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/kubeapi"
	"github.com/k3yard/k3yard/internal/sandbox/machine/network"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// The assumed delays.
const (
	downloadTime = 8 * time.Second
	foundingTime = 15 * time.Second
	joiningTime  = 10 * time.Second
	resumingTime = 5 * time.Second
	agentTime    = 8 * time.Second
	retryPause   = 2 * time.Second
	snapshotTime = 2 * time.Second
	resetTime    = 15 * time.Second
	heartbeat    = 10 * time.Second
)

// Binary returns the file that stands for a release of k3s.
func Binary(version, arch string) []byte {
	return fmt.Appendf(nil, "\x7fELF simulated k3s %s %s\n", version, arch)
}

// Images returns the file that stands for a release's air-gap images.
func Images(version, arch string) []byte {
	return fmt.Appendf(nil, "\x28\xb5\x2f\xfd simulated images %s %s\n", version, arch)
}

var binaryFormat = regexp.MustCompile(`^\x7fELF simulated (k3s|rke2) (\S+) (\S+)\n$`)

// DownloadTime is how long a file takes to arrive: only a binary is large.
func DownloadTime(content []byte) time.Duration {
	if binaryFormat.Match(bytes.TrimPrefix(content, []byte(tarballMagic))) {
		return downloadTime
	}
	return 0
}

// Host is the machine that k3s runs on.
type Host struct {
	Name     string
	Arch     string // amd64 or arm64
	BootID   string
	Network  *network.Stack
	Hardware kubeapi.Hardware
	// System is what privileged pods find.
	System kubeapi.Host
	// Internet says why no image can be pulled, if none can.
	Internet func() error
	// Trouble says what is wrong with a release of k3s here at this moment.
	Trouble func(version string) Trouble
	// Spawn runs a task that belongs to no unit, until it ends or the machine loses power. It is false if the power is off.
	Spawn func(task func(ctx context.Context)) bool
}

// Trouble is what faults do to k3s on a machine.
type Trouble struct {
	// Fatal, if set, ends every start.
	Fatal          error
	NeverRegisters bool
	FailedSnapshot bool
}

// Program returns what a binary file does on a host, or nil if it cannot run there.
func (w *World) Program(host Host, content []byte) shell.Command {
	m := binaryFormat.FindStringSubmatch(string(content))
	if m == nil || m[3] != host.Arch {
		return nil
	}
	return func(ctx context.Context, p *shell.Process) error {
		if len(p.Args) == 2 && (p.Args[1] == "--version" || p.Args[1] == "-v") {
			return p.Printf("%s version %s (00000000)\ngo version go1.26\n", m[1], m[2])
		}
		if p.Disk.User() != "" {
			return p.Fail(1, "level=fatal msg=\"%s must run as root\"", m[1])
		}
		d := &daemon{world: w, host: host, process: p, product: k3sconfig.Product(m[1]), version: m[2]}
		err := d.dispatch(ctx, p.Args[1:])
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			d.log("fatal", "%v", err)
		}
		return shell.Exit(1)
	}
}

func (d *daemon) dispatch(ctx context.Context, args []string) error {
	switch {
	case len(args) > 0 && (args[0] == "server" || args[0] == "agent"):
		return d.run(ctx, k3sconfig.Launch{
			Product: d.product, Role: k3sconfig.Role(args[0]), Args: args[1:], Getenv: func(name string) string { return d.process.Env[name] },
		})
	case len(args) > 1 && args[0] == "etcd-snapshot":
		return d.snapshotCommand(ctx, d.process.Child(args...))
	case len(args) == 2 && args[0] == "certificate" && args[1] == "rotate":
		return d.rotateCertificates()
	case len(args) == 1 && args[0] == killPodsCommand && d.product == k3sconfig.RKE2:
		d.killPods()
		return nil
	}
	return errors.New("only server, agent, etcd-snapshot, certificate rotate and --version are simulated")
}
