// Package cloudinit sets a simulated machine up from its user data. It is
// stricter than cloud-init, which only warns about an unknown key.
package cloudinit

import (
	"context"
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

const (
	outputFile = "/var/log/cloud-init-output.log"
	scriptFile = "/var/lib/cloud/instance/scripts/runcmd"
	// resultFile holds the error, or nothing, once cloud-init has finished.
	resultFile = "/var/lib/cloud/data/result"
)

// Run is cloud-init during one boot. Each stage leaves its mark on the disk,
// so a later boot does only what is left.
type Run struct {
	system   *shell.System
	degraded func() bool
	finished chan struct{}
}

// New returns a run that reports recoverable errors while degraded is true.
func New(system *shell.System, degraded func() bool) *Run {
	return &Run{system: system, degraded: degraded, finished: make(chan struct{})}
}

// Configure writes the keys and files. After bad user data only the cloud's
// own keys work, and Status reports the problem. user is the image's own, if it has one.
func (r *Run) Configure(userData, user string, cloudKeys []string) error {
	if r.system.Disk.Exists(scriptFile) {
		return nil
	}
	c, problem := parse(userData)
	if problem == nil {
		var files map[string]disk.File
		if files, problem = c.files(user, cloudKeys); problem == nil {
			problem = r.system.Disk.Put(files)
		}
	}
	if problem == nil {
		return nil
	}
	files, err := config{}.files(user, cloudKeys)
	if err != nil {
		return err
	}
	files[resultFile] = disk.File{Mode: 0o644, Data: []byte(problem.Error())}
	files[outputFile] = disk.File{Mode: 0o640, Data: []byte(problem.Error() + "\n")}
	return r.system.Disk.Put(files)
}

// Finish runs the commands, unless an earlier boot saw them end.
func (r *Run) Finish(ctx context.Context) error {
	if !r.system.Disk.Exists(resultFile) {
		p := r.system.Command(scriptFile)
		p.Dir, p.Stdout, p.Stderr = "/", p.AppendTo(outputFile), p.AppendTo(outputFile)
		p.Warnf("Cloud-init running 'modules:final'.")
		problem := ""
		if status := p.Run(ctx); ctx.Err() != nil {
			return ctx.Err()
		} else if status != 0 {
			problem = "('scripts_user', RuntimeError('Runparts: 1 failures (runcmd) in 1 attempted commands'))"
			p.Warnf("cc_scripts_user.py[WARNING]: Failed to run module scripts_user (scripts in /var/lib/cloud/instance/scripts)")
		}
		p.Warnf("Cloud-init finished.")
		if err := r.system.Disk.Put(map[string]disk.File{
			resultFile:                              {Mode: 0o644, Data: []byte(problem)},
			"/var/lib/cloud/instance/boot-finished": {Mode: 0o644},
		}); err != nil {
			return err
		}
	}
	close(r.finished)
	return nil
}

// Status is the cloud-init program. It exits with 1 after an error and with 2
// after a recoverable one.
func (r *Run) Status(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("w|wait l|long", 1)
	if err != nil {
		return err
	}
	if strings.Join(flags.Operands, " ") != "status" {
		return p.Fail(2, "cloud-init: only the subcommand status is simulated")
	}
	if flags.Has("w") {
		select {
		case <-r.finished:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	status, prefix, errs, warnings, exit := "done", "", " []", " {}", 0
	switch problem, err := p.Disk.Read(resultFile); {
	case err != nil:
		status = "running"
	case len(problem) > 0:
		status, errs, exit = "error", "\n\t- "+string(problem), 1
	case r.degraded():
		prefix, warnings, exit = "degraded ", "\nDEPRECATED:\n\t- The vendor data uses a deprecated key.", 2
	}
	report := "status: " + status + "\n"
	if flags.Has("l") {
		report += fmt.Sprintf("extended_status: %s%s\nerrors:%s\nrecoverable_errors:%s\n", prefix, status, errs, warnings)
	}
	if err := p.Printf("%s", report); err != nil {
		return err
	}
	return shell.Exit(exit)
}
