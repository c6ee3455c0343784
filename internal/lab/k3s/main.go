//go:build linux

// Command k3s stands in for k3s on the lab's machines. It reads the real
// configuration, speaks a join protocol with the same checks, and launches the
// real etcd, containerd and Kubernetes programs.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// The lab sets these when it builds a release.
var (
	version       string // such as v1.33.4+k3s1
	cloudEndpoint string // takes the place of Hetzner's API
)

var errStopped = errors.New("stopped by a signal")

func main() {
	args := os.Args[1:]
	if link := filepath.Base(os.Args[0]); link == "kubectl" || link == "crictl" {
		args = append([]string{link}, args...)
	}
	if err := run(args); err != nil {
		say("fatal", err.Error())
		os.Exit(1)
	}
}

// say prints a line as k3s's logger does.
func say(level, message string) {
	fmt.Fprintf(os.Stderr, "time=%q level=%s msg=%q\n", time.Now().Format(time.RFC3339), level, message)
}

func run(args []string) error {
	switch {
	case len(args) == 0:
		return errors.New("usage: k3s server|agent|kubectl|etcd-snapshot|certificate|--version")
	case args[0] == "--version" || args[0] == "-v":
		_, err := fmt.Fprintf(os.Stdout, "k3s version %s (00000000)\ngo version %s\n", version, runtime.Version())
		return err
	case args[0] == "kubectl":
		return syscall.Exec(kubernetesProgram("kubectl"), args, append(os.Environ(), "KUBECONFIG="+adminKubeconfig))
	case args[0] == "etcd-snapshot":
		return runSnapshotCommand(context.Background(), args[1:])
	case args[0] == "certificate":
		return runCertificateCommand(args[1:])
	}
	r, flags := cutReset(args[1:])
	n, err := loadNode(k3sconfig.Launch{Role: k3sconfig.Role(args[0]), Args: flags, Getenv: os.Getenv})
	if err != nil {
		return err
	}
	return n.run(r)
}

// node is this machine as k3s sees it.
type node struct {
	config *k3sconfig.Config
	name   string
	ip     netip.Addr
	// fail ends k3s, as the failure of any of its parts does.
	fail context.CancelCauseFunc
}

func loadNode(launch k3sconfig.Launch) (*node, error) {
	config, err := k3sconfig.Load(os.DirFS("/"), launch)
	if err != nil {
		return nil, err
	}
	if len(config.NodeIPs) == 0 {
		return nil, errors.New("no default route to take an address from: set node-ip")
	}
	n := &node{config: config, name: config.NodeName, ip: config.NodeIPs[0]}
	if n.name == "" {
		if n.name, err = os.Hostname(); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (n *node) run(r reset) error {
	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	n.fail = fail
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() { <-signals; fail(errStopped) }()

	slog.Info("Starting k3s", "version", version, "role", n.config.Role, "node", n.name)
	if r != (reset{}) {
		return n.resetCluster(ctx, r)
	}
	start := n.startAgent
	if n.config.Role == k3sconfig.Server {
		start = n.startServer
	}
	if err := start(ctx); err != nil {
		fail(err)
	}
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

func kubernetesProgram(name string) string {
	release, _, _ := strings.Cut(version, "+")
	return filepath.Join("/opt/kubernetes", release, name)
}

func notifySystemd() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1\n"))
	return err
}
