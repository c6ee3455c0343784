//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// namespace is a named network namespace.
type namespace string

func makeNamespace(r *record, suffix string) (namespace, error) {
	n := namespace(r.name(suffix))
	if err := r.add(kindNamespace, n.path()); err != nil {
		return "", err
	}
	if _, err := run("", "ip", "netns", "add", string(n)); err != nil {
		return "", err
	}
	err := n.enter(func() error {
		// Kernels without IPv6 lack the file, and need nothing.
		const noIPv6 = "/proc/sys/net/ipv6/conf/default/disable_ipv6"
		if !exists(noIPv6) {
			return nil
		}
		return os.WriteFile(noIPv6, []byte("1"), 0o600)
	})
	return n, errors.Join(err, n.ip("link set lo up"))
}

// makeRouter makes a namespace that forwards between the machines plugged into it.
func makeRouter(r *record, suffix string) (namespace, error) {
	n, err := makeNamespace(r, suffix)
	if err != nil {
		return "", err
	}
	return n, n.set("ipv4/ip_forward", "1")
}

func (n namespace) path() string { return "/run/netns/" + string(n) }

// remove also kills what still runs inside, which would keep it alive.
func (n namespace) remove() error {
	if !exists(n.path()) {
		return nil
	}
	members, err := run("", "ip", "netns", "pids", string(n))
	if err != nil {
		return err
	}
	killAll(members)
	_, err = run("", "ip", "netns", "delete", string(n))
	return err
}

// ip runs a script of ip(8) commands inside.
func (n namespace) ip(format string, args ...any) error {
	_, err := run(fmt.Sprintf(format, args...)+"\n", "ip", "-netns", string(n), "-batch", "-")
	return err
}

// prefix makes a command run inside.
func (n namespace) prefix() []string { return []string{"nsenter", "--net=" + n.path()} }

func (n namespace) place() scenario.Place {
	return scenario.Place{
		Prefix: n.prefix(),
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			to, err := netip.ParseAddrPort(address)
			if err != nil {
				return nil, fmt.Errorf("the lab has no names: %w", err)
			}
			return n.dial(ctx, netip.Addr{}, to)
		},
	}
}

// set changes one of the namespace's settings under /proc/sys/net.
func (n namespace) set(setting, value string) error {
	return n.enter(func() error { return os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0o600) })
}

// enter calls f on a thread that is inside. Sockets that f opens stay inside.
func (n namespace) enter(f func() error) error {
	inside, err := os.Open(n.path())
	if err != nil {
		return err
	}
	defer inside.Close()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("enter %s: %w", n, err)
	}
	defer func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Sprintf("a thread is stuck in %s: %v", n, err))
		}
	}()
	return f()
}

// dial takes no host name: Go would resolve it on other threads, outside.
func (n namespace) dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (net.Conn, error) {
	var dialer net.Dialer
	if from.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
	}
	var conn net.Conn
	err := n.enter(func() (err error) {
		conn, err = dialer.DialContext(ctx, "tcp4", to.String())
		return err
	})
	return conn, err
}

func (n namespace) listen(address netip.AddrPort) (net.Listener, error) {
	var listener net.Listener
	err := n.enter(func() (err error) {
		listener, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
		return err
	})
	return listener, err
}

// run takes no context and ignores Ctrl-C: a half-made change is harder to undo
// than a whole one, and clearing up has to work after everything was cancelled.
func run(input string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stdin = strings.NewReader(input)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s%s", strings.Join(command, " "), err, &stderr, input)
	}
	return string(output), err
}
