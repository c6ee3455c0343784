package machine

import (
	"context"
	"errors"
	"fmt"

	"github.com/k3yard/k3yard/internal/sandbox/compute"
	"github.com/k3yard/k3yard/internal/sandbox/machine/k3s"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
	"github.com/k3yard/k3yard/internal/sandbox/machine/windows"
)

var _ compute.Scripter = (*Fleet)(nil)

// RKE2ForWindows returns the file that a mirror serves as a release of RKE2 for Windows.
func RKE2ForWindows(version string) []byte { return windows.Archive(version) }

// beginWindows comes before the boot's programs, which are told its id.
func (b *boot) beginWindows() (err error) {
	if b.windows, err = windows.Boot(b.system.Disk); err == nil {
		b.id = b.windows.BootID()
	}
	return err
}

// runWindows starts neither cloud-init nor SSH.
func (b *boot) runWindows(ctx context.Context) error {
	err := b.windows.Run(ctx, windows.Machine{
		System: b.system, Curl: b.system.Commands["/usr/bin/curl"], Spawn: b.spawn,
		RKE2: func(version string) shell.Command { return b.system.Load(k3s.RKE2Binary(version, "amd64")) },
	})
	if b.instance.has(Dies) {
		b.cutPower()
	}
	return err
}

// RunScript implements compute.Scripter.
func (f *Fleet) RunScript(ctx context.Context, id int64, script compute.Script) (compute.ScriptResult, error) {
	b := f.instance(id).running()
	if b == nil || b.windows == nil {
		return compute.ScriptResult{}, fmt.Errorf("the agent of machine %d does not answer", id)
	}
	ended := make(chan compute.ScriptResult)
	b.spawn(func(powered context.Context) {
		running, cancel := context.WithCancel(powered)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		ended <- b.windows.RunScript(running, script)
	})
	result := <-ended
	if !b.alive() {
		return result, errors.New("the machine has lost its power")
	}
	return result, ctx.Err()
}
