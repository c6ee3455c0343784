// Package windows is a simulated Windows Server. It has no SSH, and runs the scripts that its cloud's agent brings.
// Drive C is the machine's disk, so that RKE2 finds its files where it does on Linux.
package windows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/powershell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

// The assumed delays.
const (
	bootTime    = 30 * time.Second
	featureTime = 20 * time.Second
)

const registryFile = "/Windows/registry.json"

// registry is what Windows keeps of itself across boots.
type registry struct {
	Boots int
	// ContainersBoot is the boot in which the feature was switched on, or zero.
	ContainersBoot int
	Path           string
	// Service is the program of the service rke2, or empty while there is none.
	Service string
	Rules   []firewallRule
}

type firewallRule struct{ Group, Protocol, Port string }

// Machine is what the fleet lends one boot.
type Machine struct {
	System *shell.System
	// Curl takes the paths of Linux.
	Curl shell.Command
	// RKE2 is a release's program.
	RKE2 func(version string) shell.Command
	// Spawn runs a task until the power goes.
	Spawn func(task func(ctx context.Context))
}

// System is one boot of Windows.
type System struct {
	Machine
	disk *disk.Disk
	up   chan struct{}

	mu       sync.Mutex
	registry registry
	service  *service
	events   []string
}

// Boot counts a boot, which Run carries out.
func Boot(d *disk.Disk) (*System, error) {
	s := &System{disk: d, up: make(chan struct{}), registry: registry{Path: `C:\Windows\system32;C:\Windows`}}
	saved, err := d.Read(registryFile)
	if err == nil {
		err = json.Unmarshal(saved, &s.registry)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, s.change(func(r *registry) { r.Boots++ })
}

// BootID counts the boots.
func (s *System) BootID() string { return strconv.Itoa(s.read().Boots) }

// Run returns once the system is up.
func (s *System) Run(ctx context.Context, m Machine) error {
	s.Machine = m
	if err := s.System.Speed.Sleep(ctx, bootTime); err != nil {
		return err
	}
	defer close(s.up)
	if s.read().Service != "" {
		s.startService()
	}
	return nil
}

// RunScript waits for the system to be up.
func (s *System) RunScript(ctx context.Context, script compute.Script) compute.ScriptResult {
	select {
	case <-s.up:
	case <-ctx.Done():
		return compute.ScriptResult{Status: 1}
	}
	var stdout, stderr strings.Builder
	session := powershell.Session{Cmdlets: s.cmdlets(), Methods: s.methods(), Program: s.program, Stdout: &stdout, Stderr: &stderr}
	status := session.Run(ctx, script.Text, script.Parameters)
	return compute.ScriptResult{Stdout: stdout.String(), Stderr: stderr.String(), Status: status}
}

func (s *System) read() registry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.registry
}

func (s *System) change(apply func(*registry)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply(&s.registry)
	saved, err := json.Marshal(s.registry)
	if err != nil {
		return err
	}
	return s.disk.Put(map[string]disk.File{registryFile: {Mode: 0o600, Data: saved}})
}

// hasContainers is true from the first boot after the feature was switched on.
func (s *System) hasContainers() bool {
	r := s.read()
	return r.ContainersBoot > 0 && r.ContainersBoot < r.Boots
}

// onDisk takes absolute paths on drive C only, and minds their case.
func onDisk(name string) (string, error) {
	rest, found := strings.CutPrefix(strings.ReplaceAll(name, `\`, "/"), "C:/")
	if !found || strings.ContainsAny(rest, `*?:"<>|`) {
		return "", fmt.Errorf("the path %s %w", name, powershell.ErrNotSimulated)
	}
	return path.Clean("/" + rest), nil
}
