package systemd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/machine/disk"
	"github.com/k3yard/k3yard/internal/sandbox/machine/shell"
)

func unitName(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return name + ".service"
}

// Active reports whether a service is running.
func (m *Manager) Active(name string) bool {
	return request{Manager: m}.status(unitName(name)).state == active
}

// request is one call of systemctl.
type request struct {
	*Manager
	p     *shell.Process
	flags shell.Flags
}

// Systemctl controls the services.
func (m *Manager) Systemctl(ctx context.Context, p *shell.Process) error {
	flags, err := p.Parse("now no-block q|quiet no-pager p|property= value", 1)
	if err != nil {
		return err
	}
	verb, units := flags.Operands[0], flags.Operands[1:]
	if p.Disk.User() != "" && !slices.Contains([]string{"is-active", "is-enabled", "show"}, verb) {
		return p.Fail(1, "Failed to %s: Interactive authentication required.", verb)
	}
	if do := map[string]func(){"daemon-reload": m.reload, "reboot": m.reboot}[verb]; do != nil {
		do()
		return nil
	}
	if flags.Has("q") {
		p = p.Child(p.Args...)
		p.Stdout = io.Discard
	}
	r := request{Manager: m, p: p, flags: flags}
	do := map[string]func(context.Context, string) error{
		"start": r.startUnit, "stop": r.stopUnit, "restart": r.restart, "try-restart": r.tryRestart,
		"reload": r.reloadUnit, "reload-or-restart": r.reloadOrRestart, "try-reload-or-restart": r.tryReloadOrRestart,
		"enable": r.enable, "disable": r.disable, "is-active": r.isActive, "is-enabled": r.isEnabled, "show": r.show,
		"reset-failed": r.resetFailed,
	}[verb]
	switch {
	case do == nil:
		return p.Fail(1, "Unknown command verb '%s'.", verb)
	case len(units) == 0:
		return p.Fail(1, "Too few arguments.")
	}
	for _, unit := range units {
		if err := do(ctx, unitName(unit)); err != nil {
			return err
		}
	}
	return nil
}

func (r request) refuse(verb, name string, err error) error {
	status := 1
	if errors.Is(err, errNotFound) {
		status = 5
	}
	return r.p.Fail(status, "Failed to %s %s: %v.", verb, name, err)
}

func (r request) startUnit(ctx context.Context, name string) error {
	attempt, err := r.start(name)
	if err != nil {
		return r.refuse("start", name, err)
	}
	if r.flags.Has("no-block") {
		return nil
	}
	select {
	case <-attempt.settled:
	case <-ctx.Done():
		return ctx.Err()
	}
	if attempt.err != nil {
		return r.p.Fail(1, "Job for %s %v.\nSee \"journalctl -xeu %[1]s\" for details.", name, attempt.err)
	}
	return nil
}

func (r request) stopUnit(ctx context.Context, name string) error {
	if _, err := r.definition(name); errors.Is(err, errNotFound) {
		return r.refuse("stop", name, err)
	}
	return r.stop(ctx, name)
}

// restart is one job of the manager's, so it outlives its caller.
func (r request) restart(ctx context.Context, name string) error {
	if err := r.stop(context.WithoutCancel(ctx), name); err != nil {
		return err
	}
	return r.startUnit(ctx, name)
}

func (r request) status(name string) (snapshot service) {
	s := r.service(name)
	r.locked(func() { snapshot = *s })
	return snapshot
}

func (r request) tryRestart(ctx context.Context, name string) error {
	if r.status(name).running == nil {
		return r.stopUnit(ctx, name)
	}
	return r.restart(ctx, name)
}

func (r request) reloadUnit(_ context.Context, name string) error {
	if _, err := r.definition(name); err != nil {
		return r.refuse("reload", name, err)
	}
	s := r.status(name)
	if s.state != active || s.onReload == nil {
		return r.refuse("reload", name, errors.New("the unit is not active or cannot reload"))
	}
	s.onReload()
	return nil
}

func (r request) reloadOrRestart(ctx context.Context, name string) error {
	if s := r.status(name); s.state == active && s.onReload != nil {
		return r.reloadUnit(ctx, name)
	}
	return r.restart(ctx, name)
}

func (r request) tryReloadOrRestart(ctx context.Context, name string) error {
	if r.status(name).running == nil {
		return r.stopUnit(ctx, name)
	}
	return r.reloadOrRestart(ctx, name)
}

// enable and disable also reload the unit files, as the real ones do.
func (r request) enable(ctx context.Context, name string) error {
	r.reload()
	def, err := r.definition(name)
	if err != nil {
		return r.p.Fail(1, "Failed to enable unit: %v.", err)
	}
	if def.last("WantedBy") == "multi-user.target" {
		if err := r.system.Disk.Put(map[string]disk.File{wantsFolder + name: {Mode: 0o777}}); err != nil {
			return err
		}
	}
	if r.flags.Has("now") {
		return r.startUnit(ctx, name)
	}
	return nil
}

func (r request) disable(ctx context.Context, name string) error {
	r.reload()
	if _, err := r.definition(name); errors.Is(err, errNotFound) {
		return r.p.Fail(1, "Failed to disable unit: %v.", err)
	}
	if err := r.system.Disk.RemoveAll(wantsFolder + name); err != nil || !r.flags.Has("now") {
		return err
	}
	return r.stop(ctx, name)
}

func (r request) resetFailed(_ context.Context, name string) error {
	if _, err := r.definition(name); errors.Is(err, errNotFound) {
		return r.p.Fail(1, "Failed to reset failed state of unit %s: Unit %[1]s not loaded.", name)
	}
	s := r.service(name)
	r.locked(func() {
		if s.restarts = 0; s.state == failed {
			s.state = inactive
		}
	})
	return nil
}

func (r request) answer(text string, status int) error {
	if err := r.p.Printf("%s\n", text); err != nil {
		return err
	}
	return shell.Exit(status)
}

func (r request) isActive(_ context.Context, name string) error {
	state := r.status(name).state
	if state == active {
		return r.answer(state, 0)
	}
	if _, err := r.definition(name); errors.Is(err, errNotFound) {
		return r.answer(state, 4)
	}
	return r.answer(state, 3)
}

func (r request) isEnabled(_ context.Context, name string) error {
	switch {
	case findFiles(r.system.Disk, "", ".service")[name] == "":
		return r.answer("not-found", 4)
	case r.system.Disk.Exists(wantsFolder + name):
		return r.answer("enabled", 0)
	}
	return r.answer("disabled", 1)
}

func (r request) show(_ context.Context, name string) error {
	s := r.status(name)
	properties := map[string]string{"ActiveState": s.state, "NRestarts": strconv.Itoa(s.restarts)}
	for property := range strings.SplitSeq(r.flags.Value("p", ""), ",") {
		line, known := properties[property]
		if !known {
			return fmt.Errorf("the property %q is not simulated", property)
		}
		if !r.flags.Has("value") {
			line = property + "=" + line
		}
		if err := r.answer(line, 0); err != nil {
			return err
		}
	}
	return nil
}
