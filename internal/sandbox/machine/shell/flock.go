package shell

import (
	"context"
	"errors"
	"strings"
	"sync"
)

// fileLocks has a slot for each file that was ever locked in this boot.
type fileLocks struct {
	mu    sync.Mutex
	slots map[string]chan struct{}
}

func (l *fileLocks) slot(name string) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.slots == nil {
		l.slots = map[string]chan struct{}{}
	}
	if l.slots[name] == nil {
		l.slots[name] = make(chan struct{}, 1)
	}
	return l.slots[name]
}

func flock(ctx context.Context, p *Process) error {
	flags, err := p.Parse("+ x|exclusive n|nonblock o|close", 2)
	if err != nil {
		return err
	}
	name, command := p.Path(flags.Operands[0]), flags.Operands[1:]
	if strings.HasPrefix(command[0], "-") {
		return errors.New("only FILE COMMAND ARGS is simulated")
	}
	if !p.Disk.Exists(name) {
		if err := p.Write(name, nil); err != nil {
			return p.Fail(66, "flock: cannot open lock file: %v", err)
		}
	}
	slot := p.locks.slot(name)
	select {
	case slot <- struct{}{}:
	default:
		if flags.Has("n") {
			return Exit(1)
		}
		select {
		case slot <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-slot }()
	return Exit(p.Child(command...).Run(ctx))
}
