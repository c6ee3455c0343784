// Package k3s simulates the k3s program: founding and joining clusters, etcd's
// membership and quorum, and the supervisor in front of the Kubernetes API.
package k3s

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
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
)

// Binary returns the file that stands for a release of k3s.
func Binary(version, arch string) []byte {
	return fmt.Appendf(nil, "\x7fELF simulated k3s %s %s\n", version, arch)
}

var binaryFormat = regexp.MustCompile(`^\x7fELF simulated k3s (\S+) (\S+)\n$`)

// DownloadTime is how long a file takes to arrive: only a binary is large.
func DownloadTime(content []byte) time.Duration {
	if binaryFormat.Match(content) {
		return downloadTime
	}
	return 0
}

// Host is the machine that k3s runs on.
type Host struct {
	Name    string
	Arch    string // amd64 or arm64
	Network *network.Stack
}

// Program returns what a binary file does on a host, or nil if it cannot run there.
func (w *World) Program(host Host, content []byte) shell.Command {
	m := binaryFormat.FindStringSubmatch(string(content))
	if m == nil || m[2] != host.Arch {
		return nil
	}
	return func(ctx context.Context, p *shell.Process) error {
		switch {
		case len(p.Args) == 2 && (p.Args[1] == "--version" || p.Args[1] == "-v"):
			return p.Printf("k3s version %s (00000000)\ngo version go1.26\n", m[1])
		case len(p.Args) < 2 || (p.Args[1] != "server" && p.Args[1] != "agent"):
			return p.Fail(3, "k3s: only server, agent and --version are simulated")
		}
		d := &daemon{world: w, host: host, process: p, version: m[1]}
		err := d.run(ctx, k3sconfig.Launch{
			Role:   k3sconfig.Role(p.Args[1]),
			Args:   p.Args[2:],
			Getenv: func(name string) string { return p.Env[name] },
		})
		if ctx.Err() == nil {
			d.log("fatal", "%v", err)
		}
		return shell.Exit(1)
	}
}
