//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
)

// logDir has a file for each launched program, which keeps k3s's own journal readable.
const logDir = k3sconfig.DataDir + "/logs"

// reasonLength cuts short the API server's long list of its checks.
const reasonLength = 240

// launch starts a program that lives exactly as long as k3s does.
func (n *node) launch(ctx context.Context, program string, args ...string) error {
	return n.launchThen(ctx, func([]byte) error { return nil }, program, args...)
}

// launchThen also shows the program's output to `ended`, before its exit ends k3s.
func (n *node) launchThen(ctx context.Context, ended func(output []byte) error, program string, args ...string) error {
	name := filepath.Base(program)
	if err := os.MkdirAll(logDir, 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(logDir, name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	earlier, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	slog.Info("Running " + name)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		err := cmd.Wait()
		output, readErr := os.ReadFile(log.Name())
		output = output[min(int(earlier), len(output)):]
		n.fail(errors.Join(fmt.Errorf("%s exited, see %s", name, log.Name()), err, readErr, ended(output)))
	}()
	return nil
}

func runToEnd(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

// extraFlags turns the values of a key such as kubelet-arg into flags.
func (n *node) extraFlags(key string) []string {
	flags := n.config.Values(key)
	for i, flag := range flags {
		if flag != "" && flag[0] != '-' {
			flags[i] = "--" + flag
		}
	}
	return flags
}

func commaList[T fmt.Stringer](values []T) string {
	var words []string
	for _, value := range values {
		words = append(words, value.String())
	}
	return strings.Join(words, ",")
}

// until repeats try until it succeeds or k3s ends.
func until(ctx context.Context, goal string, interval time.Duration, try func(context.Context) error) error {
	var last string
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if reason := fmt.Sprintf("%.*s", reasonLength, err); reason != last {
			last = reason
			slog.Info("Waiting "+goal, "reason", last)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(interval):
		}
	}
}

// keep runs a controller until k3s ends.
func keep(ctx context.Context, goal string, interval time.Duration, reconcile func(context.Context) error) {
	for until(ctx, goal, interval, reconcile) == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

func writeFiles(files map[string][]byte) error {
	for path, content := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
